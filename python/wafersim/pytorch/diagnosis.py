"""`wafersim.diagnose` of a `torch.nn.Module` on one batch."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from wafersim.commands import answer
from wafersim.errors import bad_input
from wafersim.faults import diagnose_recording
from wafersim.flags import apply_flags, floats, threads_of
from wafersim.pytorch.advice import advise
from wafersim.pytorch.losses import KnownLoss
from wafersim.pytorch.nests import leaves, map_nest
from wafersim.pytorch.plan import STAND_IN_LOSS, WEIGHTED_SUM, Plan, Seed
from wafersim.pytorch.step import Binding, Step, take_step
from wafersim.pytorch.tracing.capture import trace_module
from wafersim.pytorch.tracing.cut import cut_trace
from wafersim.pytorch.tracing.lowering import array_of
from wafersim.pytorch.tracing.trace import evaluate
from wafersim.recording import Recording
from wafersim.result import Floats, Result

Loss = Callable[[Any, Any], torch.Tensor]

_LOSSES: dict[str, Loss] = {
    "softmax_cross_entropy": nn.functional.cross_entropy,
    "cross_entropy": nn.functional.cross_entropy,
    "mean_squared_error": nn.functional.mse_loss,
    "mean_absolute_error": nn.functional.l1_loss,
    "binary_crossentropy": nn.functional.binary_cross_entropy,
}
_USUAL_TYPES = {torch.float64: torch.float32, torch.int32: torch.int64}  # For NumPy's arrays.


def diagnose(
    module: nn.Module, batch: Any, loss: Loss | str | None = None, labels: Any = None, **flags: Any
) -> Result:
    """Without labels or a loss of the module's own, only the forward pass is examined.

    The module stays as it is.
    """
    inputs, labels = map_nest(_tensor_of, (batch, labels), np.ndarray)
    if not leaves(inputs):
        fix = "give a tensor or an array, or a tuple or dict of the module's inputs"
        raise bad_input("the batch holds no tensor", fix)
    if labels is None and (loss is not None or _has_labels(module, inputs)):
        inputs, labels = _inputs_and_labels(inputs)
    assumptions = []
    if labels is not None and loss is None:
        loss = "mean_squared_error" if labels.is_floating_point() else "cross_entropy"
        assumptions.append(f"the loss {loss}, as no `loss=` was given")
    args, kwargs = _arguments_of(inputs)
    kept = {each: dict(vars(each)) for each in module.modules()}
    try:
        binding = _bind(module, args, kwargs)
        host = _Host(binding, leaves((args, kwargs)))
        host.take(_function_of(loss), labels)
    finally:
        for each, attributes in kept.items():
            vars(each).update(attributes)

    seed = host.seed or (_NO_GRADIENT if binding.cut.has_batch_statistics else None)
    if host.seed is None and flags.get("mode") in ("train", "eval"):
        cause = f"the mode {flags['mode']} needs a loss that depends on the module's parameters"
        raise bad_input(cause, "give the batch as (inputs, labels), and `loss=`")
    plan = Plan.serving([seed], () if seed.gradients else [0]) if seed else Plan()
    if seed and plan.loss == WEIGHTED_SUM:
        assumptions.append(STAND_IN_LOSS)
    keys = {"run.on_rule_error": "continue"}
    model = plan.model(binding.cut, "train" if seed else "predict", keys)
    apply_flags(model.job, flags)
    recording = Recording(binding.cut.graph.batch)
    for _ in range(flags.get("steps") or 1):
        targets = plan.labels(model, seed, binding.rows)[0] if seed else []
        recording.add(model.rows_of(host.fed), targets)
    found = diagnose_recording(model, recording, threads_of(flags), advise)
    for assumption in (*assumptions, *model.assumptions):
        found.assume(assumption)
    return answer(found)


# Only a step of training takes the batch's statistics.
_NO_GRADIENT = Seed({}, None, 1, None)


class _Host:
    """An `Engine` that computes in PyTorch, to learn the loss and the gradients of the outputs."""

    loss_scale = 1.0

    def __init__(self, binding: Binding, inputs: list[torch.Tensor]) -> None:
        self._binding = binding
        self._inputs = inputs
        self.fed: list[Floats] = []
        self.seed: Seed | None = None

    def take(self, loss: Loss | None, labels: Any) -> None:
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            result = take_step(self._binding, self, self._inputs)
            losses = [loss(result, labels)] if loss else [x for x in leaves(result) if x.dim() == 0]
            parameters = [each.tensor for each in self._binding.parameters]
            if losses and losses[0].requires_grad and parameters:
                torch.autograd.grad(losses[0].mean(), parameters, allow_unused=True)

    def forward(self, step: Step) -> Sequence[Floats]:
        self.fed = step.inputs
        values = map_nest(torch.clone, self._binding.trace.given(self._inputs))
        evaluate(self._binding.cut.on_chip, values)
        return [floats(array_of(values[each])) for each in self._binding.outputs]

    def backward(self, step: Step, seed: Seed) -> Mapping[str, Floats]:
        self.seed = seed.for_diagnosis()
        return {}

    def note_loss(self, step: Step, value: float, known: KnownLoss | None) -> None:
        """The backward pass shows it."""


def _bind(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Binding:
    """Where the forward pass branches on the data, it is this batch's branch that is examined."""
    trace = trace_module(module, args, kwargs)
    return Binding(trace, cut_trace(trace, None))


def _tensor_of(array: Any) -> torch.Tensor:
    tensor = torch.tensor(array)
    return tensor.to(_USUAL_TYPES.get(tensor.dtype, tensor.dtype))


def _has_labels(module: nn.Module, batch: Any) -> bool:
    """Whether it is a pair, as a loader gives it, that cannot be the module's arguments."""
    if not isinstance(batch, tuple | list) or len(batch) != 2 or not torch.is_tensor(batch[1]):
        return False
    try:
        inspect.signature(module.forward).bind(*batch)
    except TypeError:
        return True
    return False


def _inputs_and_labels(batch: Any) -> tuple[Any, Any]:
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        raise bad_input("there is a loss, but no labels", "give the batch as (inputs, labels)")
    return batch[0], batch[1]


def _arguments_of(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    inputs = map_nest(torch.Tensor.detach, inputs)
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    return (tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)), {}


def _function_of(loss: Loss | str | None) -> Loss | None:
    if isinstance(loss, str) and loss not in _LOSSES:
        fix = f"give a function of the outputs and the labels, or one of {', '.join(_LOSSES)}"
        raise bad_input(f"unknown loss '{loss}'", fix)
    return _LOSSES[loss] if isinstance(loss, str) else loss
