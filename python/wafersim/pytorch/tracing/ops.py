"""What the recorder has to know of ATen's ops."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table

from wafersim.errors import bad_input
from wafersim.places import caller
from wafersim.pytorch.nests import leaves, map_nest
from wafersim.pytorch.tracing.families import lowering_of

aten = torch.ops.aten

# These all become `reshape`.
RESHAPES = {
    *(aten.view.default, aten._unsafe_view.default, aten.view_as.default, aten.alias.default),
    *(aten.reshape.default, aten.reshape_as.default, aten._reshape_alias.default),
    *(aten.flatten.using_ints, aten.unflatten.int, aten.unsqueeze.default),
    *(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims),
}
UNINITIALIZED = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty}
_DRAWS = {
    *(aten.rand, aten.rand_like, aten.randn, aten.randn_like, aten.randint, aten.randint_like),
    *(aten.randperm, aten.bernoulli, aten.bernoulli_, aten.normal, aten.normal_, aten.uniform),
    *(aten.normal_functional, aten.uniform_, aten.exponential, aten.exponential_, aten.multinomial),
}
_READS = (aten._to_cpu.default, aten._pack_padded_sequence.default)  # They lack the tags.
_NAMES = {"_local_scalar_dense": "item", "is_nonzero": "bool", "_to_cpu": "numpy"}
_MOST_REMEMBERED = 1 << 14


@dataclass(frozen=True)
class Meta:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype

    def __iter__(self) -> Any:
        return iter((self.shape, self.strides, self.dtype))

    @staticmethod
    def of(tensor: torch.Tensor) -> "Meta":
        return Meta(tuple(tensor.shape), tensor.stride(), tensor.dtype)

    def tensor(self) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device="meta")


def name_of(op: Any) -> str:
    name: str = op.overloadpacket.__name__
    return _NAMES.get(name, name)


def is_random(op: Any) -> bool:
    return op.overloadpacket in _DRAWS


def is_in_place(op: Any) -> bool:
    return bool(op._schema.is_mutable)


def is_view(op: Any) -> bool:
    return bool(op.is_view)


def is_kept_whole(op: Any) -> bool:
    return is_random(op) or op == aten.clone.default or lowering_of(op) is not None


def shares_elements(a: Any, b: Any) -> bool:
    are_tensors = isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor)
    return are_tensors and a.untyped_storage()._cdata == b.untyped_storage()._cdata


def reads_values(op: Any, args: tuple[Any, ...], is_traced: Callable[[torch.Tensor], bool]) -> bool:
    """Whether its result is a Python value, or has a shape that depends on the elements."""
    if op == aten.index.Tensor:
        return any(each.dtype == torch.bool and is_traced(each) for each in leaves(args[1]))
    tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return op in _READS or not tags.isdisjoint(op.tags)


def with_defaults(op: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The dispatcher leaves out the last arguments where they have their defaults."""
    left_out = op._schema.arguments[len(args) :]
    return *args, *(each.default_value for each in left_out if not each.kwarg_only)


@cache
def functional_of(op: Any) -> Any:
    """The op that returns what this one writes into its first argument."""
    name = name_of(op)
    if not name.endswith("_") or name.endswith("__"):
        return None
    arguments = [(each.name, str(each.type)) for each in op._schema.arguments][1:]
    for stem in (f"{name}functional", name[:-1]):
        packet = getattr(aten, stem, None)
        for other in (getattr(packet, each) for each in packet.overloads()) if packet else ():
            if [(each.name, str(each.type)) for each in other._schema.arguments][1:] == arguments:
                return other
    return getattr(aten, name[:-1], None)


@cache
def _core_decompositions() -> dict[Any, Callable[..., Any]]:
    return dict(core_aten_decompositions().items())


@cache
def decompositions(op: Any) -> list[Callable[..., Any]]:
    """PyTorch's own, the best first. Each may answer NotImplemented."""
    if op in _READS:
        return []
    found = [op.decompose, _core_decompositions().get(op), decomposition_table.get(op)]
    return [each for each in (*found, getattr(op, "impl_aten", None)) if each is not None]


_results: dict[str, tuple[Any, bool]] = {}


def results_of(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, bool]:
    """Its result with a `Meta` for each tensor, and whether that is a view of its operand."""
    described = map_nest(Meta.of, (args, kwargs))
    key = f"{op}{described}"
    if key not in _results:
        if len(_results) == _MOST_REMEMBERED:
            _results.clear()
        args, kwargs = map_nest(Meta.tensor, described, Meta)
        if any(each.name == "device" and each.kwarg_only for each in op._schema.arguments):
            kwargs["device"] = "meta"
        try:
            result = op(*args, **kwargs)
        except NotImplementedError:
            cause = f"{caller()}: torch.{name_of(op)} cannot be traced, as it has no meta kernel"
            raise bad_input(cause, "write that line with other operations") from None
        _results[key] = map_nest(Meta.of, result), is_view(op) and shares_elements(result, args[0])
    return _results[key]


def new_shape(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[int]:
    """Of one of the `RESHAPES`. A `view` always succeeds, as a meta kernel's strides may be off."""
    op = {
        aten.view.default: aten.reshape.default,
        aten.view_as.default: aten.reshape_as.default,
    }.get(op, op)
    return list(results_of(op, args, kwargs)[0].shape)
