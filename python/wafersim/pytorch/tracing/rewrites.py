"""Ops written with other ops, where PyTorch's own decomposition would not suit the chip.

One that answers NotImplemented is recorded as it is, or left to PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from wafersim.pytorch.tracing.placeholder import Placeholder

aten = torch.ops.aten
Rewrite = TypeVar("Rewrite", bound=Callable[..., Any])
REWRITES: dict[Any, Callable[..., Any]] = {}
_NO_REDUCTION, _MEAN = 0, 1


def rewrites(*ops: Any) -> Callable[[Rewrite], Rewrite]:
    def register(rewrite: Rewrite) -> Rewrite:
        REWRITES.update(dict.fromkeys(ops, rewrite))
        return rewrite

    return register


# Views. All of them come down to reshape, permute, expand, slice and select.


@rewrites(aten.transpose.int, aten.t.default)
def _transpose(x: Tensor, a: int = 0, b: int = -1) -> Tensor:
    order = list(range(x.dim()))
    if order:
        order[a], order[b] = order[b], order[a]
    return x.permute(order)


@rewrites(aten.split_with_sizes.default, aten.split.sizes)
def _split_with_sizes(x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    if sum(sizes) != x.size(dim):
        raise RuntimeError(f"split expects sizes that add up to {x.size(dim)}, but got {sizes}")
    return [x.narrow(dim, sum(sizes[:place]), size) for place, size in enumerate(sizes)]


@rewrites(aten.split.Tensor)
def _split(x: Tensor, size: int, dim: int = 0) -> list[Tensor]:
    extent = x.size(dim)
    return [x.narrow(dim, start, min(size, extent - start)) for start in range(0, extent, size)]


@rewrites(aten.unsafe_split.Tensor)
def _split_apart(x: Tensor, size: int, dim: int = 0) -> list[Tensor]:
    """The cells of recurrent networks write into these, and never read the whole again."""
    return [part.clone() for part in x.split(size, dim)]


@rewrites(aten.unbind.int)
def _unbind(x: Tensor, dim: int = 0) -> list[Tensor]:
    return [x.select(dim, place) for place in range(x.size(dim))]


def _decompose(op: Any) -> None:
    REWRITES[op] = op.decompose


# Also for a constant, into which the script may go on to write.
for _view in (aten.chunk.default, aten.narrow.default, aten.numpy_T.default, aten.mT.default):
    _decompose(_view)


# Ops that need only the shape of their first argument.


def _of_shape_alone(op: Any) -> None:
    def rewrite(x: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(x, Placeholder | torch.nn.Parameter):
            return NotImplemented
        return op(torch.zeros((), dtype=x.dtype).expand(x.shape), *args, **kwargs)

    REWRITES[op] = rewrite


for _name in ("zeros", "ones", "full", "empty"):
    _of_shape_alone(getattr(aten, f"{_name}_like").default)
    _of_shape_alone(getattr(aten, f"new_{_name}").default)
for _name in ("rand_like", "randn_like", "randint_like", "uniform", "normal_functional"):
    _of_shape_alone(getattr(aten, _name).default)


@rewrites(aten.fill.Scalar, aten.zero.default)
def _fill(x: Tensor, value: float = 0) -> Tensor:
    return torch.full_like(x, value)


@rewrites(aten.copy.default, aten.fill.Tensor)
def _copy(x: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    return source.to(x.dtype).expand(x.shape).clone()


@rewrites(aten.bernoulli.default)
def _bernoulli(chances: Tensor, generator: Any = None) -> Any:
    if not isinstance(chances, Placeholder):
        return NotImplemented
    return (torch.rand_like(chances) < chances).to(chances.dtype)


@rewrites(aten.dropout.default, aten.feature_dropout.default)
def _dropout(x: Tensor, rate: float, train: bool) -> Any:
    return x if not train or rate == 0 else x * 0 if rate == 1 else NotImplemented


@rewrites(aten.avg_pool3d.default)
def _pool_in_depth(x: Tensor, size: Sequence[int], stride: Sequence[int] = (), *rest: Any) -> Any:
    """As local response normalization calls it."""
    if list(size[1:]) != [1, 1] or set(stride) != {1} or rest:
        return NotImplemented
    return functional.avg_pool2d(x.flatten(-2), (size[0], 1), 1).unflatten(-1, x.shape[-2:])


# Indices.


@rewrites(aten.one_hot.default)
def _one_hot(x: Tensor, num_classes: int = -1) -> Tensor:
    classes = int(x.max()) + 1 if num_classes < 0 else num_classes
    return (x.unsqueeze(-1) == torch.arange(classes)).long()


@rewrites(aten.index.Tensor)
def _index(x: Tensor, indices: Sequence[Any]) -> Any:
    """A mask that is constant has known places."""
    if not any(_is_mask(each) and not isinstance(each, Placeholder) for each in indices):
        return NotImplemented
    places = [each.nonzero().unbind(1) if _is_mask(each) else [each] for each in indices]
    return aten.index(x, [each for some in places for each in some])


@rewrites(aten.index_put.default)
def _index_put(x: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool = False) -> Any:
    *skipped, mask = indices
    if values.numel() != 1 or not _is_mask(mask) or any(each is not None for each in skipped):
        return NotImplemented
    mask = mask.reshape(*mask.shape, *[1] * (x.dim() - len(skipped) - mask.dim()))
    return torch.where(mask, x + values if accumulate else values.to(x.dtype), x)


@rewrites(aten.scatter.value, aten.scatter.src)
def _scatter(x: Tensor, dim: int, index: Tensor, source: Any) -> Any:
    """With one index for each row, as for a smoothed label."""
    row = [1 if axis == dim % x.dim() else extent for axis, extent in enumerate(x.shape)]
    if list(index.shape) != row or list(getattr(source, "shape", row)) != row:
        return NotImplemented
    places = torch.arange(x.size(dim)).reshape(-1, *[1] * (x.dim() - 1 - dim % x.dim()))
    return torch.where(index == places, source, x).to(x.dtype)


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype == torch.bool


# Losses and attention.


def _by_its_terms(op: Any) -> None:
    """The terms are one op on the chip. What joins them works across the batch."""

    def rewrite(
        scores: Tensor,
        labels: Tensor,
        weight: Tensor | None = None,
        reduction: int = _MEAN,
        ignore_index: int = -100,
        label_smoothing: float = 0,
    ) -> Any:
        if labels.is_floating_point():
            return op.decompose(scores, labels, weight, reduction, ignore_index, label_smoothing)
        if scores.dim() == 1:
            lone = (scores[None], labels.reshape(1), weight, reduction, ignore_index)
            return rewrite(*lone, label_smoothing).reshape(())
        if reduction == _NO_REDUCTION and label_smoothing == 0:
            return NotImplemented
        terms = op(scores, labels, weight, _NO_REDUCTION, ignore_index)
        counted = labels != ignore_index
        if label_smoothing > 0:
            logs = scores.log_softmax(1).movedim(1, -1)
            spread = -(logs if weight is None else logs * weight).mean(-1) * counted
            terms = (1 - label_smoothing) * terms + label_smoothing * spread
        if reduction != _MEAN:
            return terms if reduction == _NO_REDUCTION else terms.sum()
        shares = counted if weight is None else weight[labels * counted] * counted
        return terms.sum() / shares.sum()

    REWRITES[op] = rewrite


_by_its_terms(aten.cross_entropy_loss.default)
_by_its_terms(aten.nll_loss_nd.default)


@rewrites(aten.scaled_dot_product_attention.default)
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """The operator wants four axes and a key for each query, and has no dropout."""
    is_blind = attn_mask is not None and _blind_queries(_bias_of(attn_mask)) is not None
    if dropout_p == 0 and not is_blind and query.dim() == 4 and len(query) == len(key):
        return NotImplemented
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = query * (query.size(-1) ** -0.5 if scale is None else scale) @ key.transpose(-2, -1)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    shares = scores.softmax(-1) if attn_mask is None else _masked_softmax(scores, attn_mask)
    return functional.dropout(shares, dropout_p) @ value


def _masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A query that sees no key gets no share of any."""
    bias = _bias_of(mask)
    if (blind := _blind_queries(bias)) is None:
        return (scores + bias).softmax(-1)
    return (scores + torch.where(blind, 0.0, bias)).softmax(-1) * ~blind


def _bias_of(mask: Tensor) -> Tensor:
    return torch.where(mask, 0.0, -math.inf) if _is_mask(mask) else mask


def _blind_queries(bias: Tensor) -> Tensor | None:
    """None if it is certain that there are none."""
    blind = (bias == -math.inf).all(-1, keepdim=True)
    return blind if isinstance(blind, Placeholder) or blind.any() else None


# Functions that PyTorch does not decompose.

REWRITES[aten.sinh.default] = lambda x: (x.expm1() - (-x).expm1()) / 2
REWRITES[aten.cosh.default] = lambda x: (x.exp() + (-x).exp()) / 2
REWRITES[aten.erfc.default] = lambda x: 1 - x.erf()
REWRITES[aten.exp2.default] = lambda x: (x * math.log(2)).exp()
REWRITES[aten.log2.default] = lambda x: x.log() / math.log(2)
REWRITES[aten.log10.default] = lambda x: x.log() / math.log(10)
