"""Recognizes a loss that the script takes of a module's output, where the chip has the same."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

# As a workload names them.
CROSS_ENTROPY = "softmax_cross_entropy"
BINARY_OF_LOGITS = "binary_crossentropy of logits"
_ELEMENTWISE = {
    functional.mse_loss: "mean_squared_error",
    functional.l1_loss: "mean_absolute_error",
    functional.binary_cross_entropy: "binary_crossentropy",
    functional.binary_cross_entropy_with_logits: BINARY_OF_LOGITS,
}
LOSS_FUNCTIONS = {functional.cross_entropy, functional.nll_loss, *_ELEMENTWISE}
_OTHER_FORMS = ("weight", "pos_weight", "size_average", "reduce")
_KEY = "wafersim.loss"


@dataclass(eq=False)
class KnownLoss:
    output: int
    name: str
    labels: torch.Tensor
    value: float
    terms: int  # If it is their sum. For a mean, 1.
    factor: float = 0  # The gradient of its mean, once the backward pass has come by.

    def suits(self, last_op: Any) -> bool:
        """The chip's binary cross entropy looks behind a last sigmoid or softmax, like Keras."""
        if last_op == torch.ops.aten.sigmoid.default:
            return self.name != BINARY_OF_LOGITS
        return last_op != torch.ops.aten._softmax.default or not self.name.startswith("binary")


def workload_loss(name: str) -> str | dict[str, Any]:
    is_of_logits = name == BINARY_OF_LOGITS
    return {"type": "binary_crossentropy", "from_logits": True} if is_of_logits else name


def name_of_loss(
    function: Callable[..., Any],
    scores: torch.Tensor,
    labels: torch.Tensor,
    options: Mapping[str, Any],
    are_logs: bool,
) -> str | None:
    """`are_logs` says that the scores come from a `log_softmax`."""
    is_plain = all(options.get(each) is None for each in _OTHER_FORMS)
    if not is_plain or options["reduction"] == "none" or labels.requires_grad:
        return None
    if function in _ELEMENTWISE:
        return _ELEMENTWISE[function] if scores.shape == labels.shape else None
    if scores.dim() != 2 or labels.dim() != 1 or options.get("label_smoothing"):
        return None
    # A loss that leaves out its padding may meet some in any batch.
    leaves_out = options["ignore_index"] != -100 or bool((labels < 0).any())
    fits = are_logs or function is functional.cross_entropy
    return CROSS_ENTROPY if fits and not leaves_out else None


def mark(loss: torch.Tensor, known: KnownLoss, step: object) -> None:
    """In autograd's graph, where `only_loss` finds it."""

    def note_gradient(gradients: tuple[torch.Tensor, ...]) -> None:
        known.factor = float(gradients[0]) * known.terms

    loss.grad_fn.metadata[_KEY] = step, known
    loss.grad_fn.register_prehook(note_gradient)


def only_loss(roots: list[torch.Tensor], module_node: Any, step: object) -> KnownLoss | None:
    """The one known loss through which all gradients flow from the roots to a module's call."""
    found, seen, waiting = [], set(), [root.grad_fn for root in roots]
    while waiting:
        node = waiting.pop()
        if node is module_node:
            return None
        if node is None or node in seen:
            continue
        seen.add(node)
        its_step, known = node.metadata.get(_KEY, (None, None))
        if its_step is step:
            found.append(known)
        else:
            waiting += [each for each, _ in node.next_functions]
    return found[0] if len(found) == 1 else None
