"""Records the ops of a forward pass in place of running them.

Whatever follows from constants alone is computed at once, by PyTorch. Everything else gives a
placeholder, whose shape comes from PyTorch's meta kernels.
"""

import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from types import FrameType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import CheckpointFunction

from wafersim.places import caller
from wafersim.pytorch.nests import leaves, map_nest
from wafersim.pytorch.tracing import ops
from wafersim.pytorch.tracing.aliases import Aliases, Unwritable
from wafersim.pytorch.tracing.placeholder import Placeholder, left_over
from wafersim.pytorch.tracing.rewrites import REWRITES
from wafersim.pytorch.tracing.trace import Call, Symbol, Trace, Weight, evaluate

aten = torch.ops.aten
Args = tuple[Any, ...]
Keywords = dict[str, Any]


class Recorder(TorchDispatchMode):
    """Must run below autograd, where ops such as `linear` still arrive whole."""

    def __init__(self, inputs: list[torch.Tensor]) -> None:
        super().__init__()
        self.trace = Trace()
        self.modules = [""]  # The paths of those that are running.
        self.aliases = Aliases(self._emit_one, self._constant)
        self._inputs = inputs
        self._numbers = count()
        self._running: list[Any] = []  # The script's op, and those that it is decomposed into.

    def add_input(self, name: str, tensor: torch.Tensor) -> Placeholder:
        placeholder = Placeholder.like(tensor.shape, tensor.stride(), tensor.dtype)
        symbol = self._symbol(tensor)
        self.trace.inputs[symbol] = name
        self.aliases.add(placeholder, symbol)
        return placeholder

    def add_weight(self, name: str, tensor: torch.Tensor) -> None:
        symbol = self._symbol(tensor)
        self.trace.weights[symbol] = Weight(name, tensor, tensor.requires_grad)
        self.aliases.add(tensor, symbol)

    def refuse(self, what: str) -> None:
        self.trace.refusals.append((what, caller(self.modules[-1])))

    def __torch_dispatch__(self, op: Any, _: Any, args: Args = (), kwargs: Any = None) -> Any:
        if op.namespace == "profiler":
            return op(*args, **(kwargs or {}))
        if not op._schema.returns and not ops.is_in_place(op):  # An assertion.
            return None
        self._running.append(op)
        try:
            return self._dispatch(op, args, kwargs or {})
        finally:
            self._running.pop()

    def _dispatch(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        is_traced = sum(map(self._is_traced, leaves((args, kwargs)))) > 0  # Each must be seen.
        is_rewritten = op in REWRITES and (is_traced or ops.is_view(op) or ops.is_random(op))
        result = self._within(REWRITES[op], args, kwargs) if is_rewritten else NotImplemented
        if result is not NotImplemented:
            return result
        if op in ops.RESHAPES:
            op, args, kwargs = aten.reshape.default, (args[0], ops.new_shape(op, args, kwargs)), {}
        if not is_traced and not ops.is_random(op):
            return self._compute(op, args, kwargs)
        if ops.is_in_place(op):
            return self._write(op, args, kwargs)
        if not ops.is_kept_whole(op) and self._running.count(op) == 1:
            for decomposition in ops.decompositions(op):
                if (result := self._within(decomposition, args, kwargs)) is not NotImplemented:
                    return result
        if ops.reads_values(op, args, self._is_traced):
            return self._read_values(op, args, kwargs)
        return self._record(op, args, kwargs)

    def _within(self, function: Callable[..., Any], args: Args, kwargs: Keywords) -> Any:
        with self:
            return function(*args, **kwargs)

    def _is_traced(self, tensor: torch.Tensor) -> bool:
        if tensor not in self.aliases:
            if isinstance(tensor, Placeholder):
                raise left_over()
            if tensor.requires_grad and not tensor.is_leaf:
                self.refuse("a tensor with a gradient that was computed outside `forward`")
            elif tensor.requires_grad:
                self.add_weight(f"tensor_{len(self.trace.weights)}", tensor)
        return self.aliases.root_symbol(tensor) is not None

    def _compute(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        result = op(*args, **kwargs)
        if op.overloadpacket in ops.UNINITIALIZED:
            result.zero_()  # Or no two traces would be equal.
        elif (
            ops.is_view(op) and ops.shares_elements(result, args[0]) and result not in self.aliases
        ):
            self.aliases.add_view(result, None, op, args)
        return result

    def _record(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        template, is_view = ops.results_of(op, args, kwargs)
        result = map_nest(lambda meta: Placeholder.like(*meta), template, ops.Meta)
        tensors = leaves(result)
        if op == aten.clone.default:
            symbols = [self.aliases.read(args[0])]
        else:
            operands, options = map_nest(self.aliases.read, (args, kwargs))
            symbols = self._emit(op, operands, options, tensors)
        stops_gradient = not torch.is_grad_enabled() and self._stops_gradient()
        for tensor, symbol in zip(tensors, symbols, strict=True):
            if stops_gradient and symbol.dtype.is_floating_point:
                symbol = self._emit_one(aten.detach.default, (symbol,), tensor)
            if is_view:
                self.aliases.add_view(tensor, symbol, op, args)
            else:
                self.aliases.add(tensor, symbol)
        return result

    def _stops_gradient(self) -> bool:
        """Whether it is the script that has turned gradients off, and not an autograd function."""
        function = _running_function(sys._getframe())
        if function is not None and not issubclass(function, CheckpointFunction):
            self.refuse(f"{function.__name__}, which has a `backward` of its own")
        return function is None

    def _write(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        target, functional = args[0], ops.functional_of(op)
        if functional is None:
            return self._write_by_decomposition(op, args, kwargs)
        value = self._within(functional, ops.with_defaults(op, args), kwargs)
        if torch.Tag.inplace_view in op.tags:
            return self._reshape_in_place(target, value)
        if self.aliases.root_symbol(target) in self.trace.weights:
            self.refuse(f"{ops.name_of(op)}, which changes a parameter or a statistic")
        elif value is not target:
            value = self._within(aten.to.dtype, (value, target.dtype), {})
            try:
                self.aliases.write(target, self._written(target, value))
            except Unwritable as view:
                self.refuse(f"{ops.name_of(op)} on the result of {view}")
        return target

    def _written(self, target: torch.Tensor, value: torch.Tensor) -> Symbol:
        """Autograd does not see a write under `no_grad`, so the old value's gradient stays."""
        new = self.aliases.read(value)
        if torch.is_grad_enabled() or not self.trace.trained_by([old := self.aliases.read(target)]):
            return new
        fixed = self._emit_one(aten.detach.default, (old,), target)
        nothing = self._emit_one(aten.sub.Tensor, (old, fixed), target)
        return self._emit_one(aten.add.Tensor, (new, nothing), target)

    def _write_by_decomposition(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        result = self._within(op.decompose, args, kwargs)
        if result is not NotImplemented:
            return result
        self.refuse(f"{ops.name_of(op)}, in the form that writes into a given tensor")
        return kwargs.get("out", args[0])

    def _reshape_in_place(self, target: Placeholder, view: Placeholder) -> Placeholder:
        before = Placeholder.like(target.shape, target.stride(), target.dtype)
        target.take_shape_of(view)
        view.take_shape_of(before)
        self.aliases.swap(target, view)
        return target

    def _read_values(self, op: Any, args: Args, kwargs: Keywords) -> Any:
        """That breaks a rule. The host gives the answer, so that the rest can be checked too."""
        name = ops.name_of(self._running[0])
        self.trace.reads.append((name, caller(self.modules[-1])))
        args, kwargs = map_nest(self.aliases.read, (args, kwargs))
        with torch.random.fork_rng(devices=[]):
            values = map_nest(torch.clone, self.trace.given(self._inputs))
            evaluate(self.trace.calls_for(leaves((args, kwargs), Symbol)), values)
        args, kwargs = map_nest(values.__getitem__, (args, kwargs), Symbol)
        result = op(*args, **kwargs)
        if leaves(result) and op != aten._to_cpu.default:
            self.refuse(f"{name}, whose shape depends on the data")
        return result

    def _emit(
        self, op: Any, args: Args, kwargs: Keywords, like: list[torch.Tensor]
    ) -> list[Symbol]:
        results = [self._symbol(each) for each in like]
        name = ops.name_of(self._running[0] if self._running else op)
        call = Call(op, args, kwargs, tuple(results), name, caller(self.modules[-1]))
        is_draw = ops.is_random(op) and self.trace.constants.keys() >= set(call.operands)
        (self.trace.draws if is_draw else self.trace.calls).append(call)
        return results

    def _emit_one(self, op: Any, args: Args, like: torch.Tensor) -> Symbol:
        return self._emit(op, args, {}, [like])[0]

    def _constant(self, tensor: torch.Tensor) -> Symbol:
        symbol = self._symbol(tensor)
        self.trace.constants[symbol] = tensor.detach().clone()
        return symbol

    def _symbol(self, like: torch.Tensor) -> Symbol:
        return Symbol(next(self._numbers), tuple(like.shape), like.dtype)


@cache
def _code_of_apply() -> Any:
    return torch.autograd.Function.apply.__func__.__code__


def _running_function(frame: FrameType | None) -> type | None:
    while frame is not None and frame.f_code is not _code_of_apply():
        frame = frame.f_back
    return frame and frame.f_locals["cls"]
