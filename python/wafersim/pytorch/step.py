"""One call of a wrapped module, as a node of autograd's graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

import torch

from wafersim.errors import bad_input
from wafersim.flags import floats
from wafersim.places import caller
from wafersim.pytorch import losses
from wafersim.pytorch.losses import KnownLoss
from wafersim.pytorch.nests import leaves, map_nest
from wafersim.pytorch.plan import Seed
from wafersim.pytorch.step_values import Source, step_value, watch
from wafersim.pytorch.tracing.cut import Cut
from wafersim.pytorch.tracing.graph import fed_symbols
from wafersim.pytorch.tracing.lowering import array_of
from wafersim.pytorch.tracing.trace import Symbol, Trace, Weight, evaluate
from wafersim.result import Floats

_draws = count()


class Engine(Protocol):
    """What computes the part of a step that lies before the cut."""

    @property
    def loss_scale(self) -> float: ...
    def forward(self, step: "Step") -> Sequence[Floats]: ...
    def backward(self, step: "Step", seed: Seed) -> Mapping[str, Floats]: ...
    def note_loss(self, step: "Step", value: float, known: KnownLoss | None) -> None: ...


class Binding:
    """A trace with the cut of an equal one, or of one that has more samples."""

    def __init__(self, trace: Trace, cut: Cut) -> None:
        self.trace = trace
        self.cut = cut
        made = {symbol.number: symbol for symbol in trace.makers}
        self.outputs = [made[symbol.number] for symbol in cut.outputs]
        self.fed = fed_symbols(trace)
        self.on_host = trace.calls_for(trace.outputs, set(self.outputs).__contains__)
        self.parameters = trace.trained_by(self.outputs)
        self.trained_by = [{each.name for each in trace.trained_by([s])} for s in self.outputs]
        self.are_logs = [cut.logits_of(number) is not None for number in range(len(self.outputs))]
        axes = [each.batch_axis for each in cut.graph.inputs]
        extents = (
            s.shape[axis] for s, axis in zip(self.fed, axes, strict=True) if axis is not None
        )
        self.rows = next(extents, 1)
        scalars = [each for each in leaves(trace.result, Symbol) if each.rank == 0]
        self.own_loss = next((each for each in scalars if trace.trained_by([each])), None)

    @property
    def weights(self) -> list[Weight]:
        return list(self.trace.weights.values())


@dataclass(eq=False)
class Step:
    binding: Binding
    engine: Engine
    inputs: list[Floats]
    draw: int = field(default_factory=lambda: next(_draws))
    has_known_loss: bool = False

    def note_loss(self, known: KnownLoss, loss: torch.Tensor) -> None:
        cut = self.binding.cut
        if not cut.batched[known.output] or not known.suits(cut.last_call_of(known.output).op):
            return
        self.engine.note_loss(self, known.value, known)
        if loss.grad_fn is not None:
            self.has_known_loss = True
            losses.mark(loss, known, self)


def take_step(binding: Binding, engine: Engine, inputs: list[torch.Tensor]) -> Any:
    """Gives what the module returns."""
    trace = binding.trace
    values = trace.given(inputs)
    step = Step(binding, engine, [floats(array_of(values[each])) for each in binding.fed])
    outputs = _OnChip.apply(step, *(each.tensor for each in binding.parameters))
    values.update(zip(binding.outputs, outputs, strict=True))
    evaluate(binding.on_host, values)
    if binding.own_loss is not None:
        engine.note_loss(step, values[binding.own_loss].item(), None)

    sources = {
        symbol: Source(step, number, symbol.shape[-1], binding.are_logs[number])
        for number, symbol in enumerate(binding.outputs)
        if symbol.rank > 0
    }

    def given(symbol: Symbol) -> torch.Tensor:
        value = values[symbol].clone() if symbol in trace.constants else values[symbol]
        return step_value(value, sources.get(symbol))

    for module, name, symbol in trace.kept:
        setattr(module, name, given(symbol))
    return map_nest(given, trace.result, Symbol)


class _OnChip(torch.autograd.Function):
    @staticmethod
    def forward(node: Any, step: Step, *parameters: torch.Tensor) -> tuple[torch.Tensor, ...]:
        node.step = step
        node.set_materialize_grads(False)
        node.save_for_backward(*parameters)
        binding = step.binding
        outputs = [
            torch.from_numpy(array.reshape(symbol.shape)).to(symbol.dtype)
            for symbol, array in zip(binding.outputs, step.engine.forward(step), strict=False)
        ]
        pairs = zip(outputs, binding.trained_by, strict=True)
        node.mark_non_differentiable(*(output for output, trained in pairs if not trained))
        return tuple(outputs)

    @staticmethod
    def backward(node: Any, *gradients: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        step: Step = node.step
        if torch.is_grad_enabled():
            cause = f"{caller()}: the chip's backward pass has no gradient of its own"
            raise bad_input(cause, "leave out `create_graph=True`")
        _ = node.saved_tensors  # Raises if a parameter has changed since the forward pass.
        seed = _seed(node, gradients)
        found = step.engine.backward(step, seed) if seed.gradients else {}
        reached = set().union(*(step.binding.trained_by[number] for number in seed.gradients))
        return None, *(
            _gradient_of(each, found.get(each.name)) if each.name in reached else None
            for each in step.binding.parameters
        )


def _seed(node: Any, gradients: Sequence[torch.Tensor | None]) -> Seed:
    step: Step = node.step
    arrays = {n: floats(array_of(each)) for n, each in enumerate(gradients) if each is not None}
    roots, scale = watch.roots or [], step.engine.loss_scale
    known = losses.only_loss(roots, node, step) if step.has_known_loss else None
    if known is not None:
        return Seed(arrays, known, scale, known.value)
    is_scalar = len(roots) == 1 and roots[0].numel() == 1
    return Seed(arrays, None, scale, roots[0].item() / scale if is_scalar else None)


def _gradient_of(weight: Weight, found: Floats | None) -> torch.Tensor:
    if found is None:
        return torch.zeros_like(weight.tensor)
    return torch.from_numpy(found).to(weight.tensor.dtype)
