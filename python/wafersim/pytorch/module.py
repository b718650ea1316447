"""A wrapped module: the script's own, except that `forward` runs on the chip."""

import functools
from typing import Any

import torch
from torch import nn

from wafersim.errors import InputError, bad_input
from wafersim.places import caller
from wafersim.pytorch import rules
from wafersim.pytorch.backend import backend
from wafersim.pytorch.nests import leaves, outline
from wafersim.pytorch.program import Program
from wafersim.pytorch.step import Binding, take_step
from wafersim.pytorch.tracing.capture import COUNTER, STATISTICS, is_tracing, trace_module
from wafersim.pytorch.tracing.comparison import first_difference, is_shortened
from wafersim.pytorch.tracing.cut import cut_trace
from wafersim.pytorch.tracing.trace import Trace
from wafersim.script.run import current

# A forward may depend on what no attribute shows, so it is traced again now and then.
_CALLS_ALL_TRACED = 8
_CALLS_BETWEEN_TRACES = 16
_MOST_PROGRAMS = 16
_SCALARS = (int, float, str, type(None))
_COLLECTIONS = (dict, list, set)


class Wrapped:
    """Marks the classes that `wrap` makes."""


def wrap(module: nn.Module) -> nn.Module:
    """The two share all attributes, so the parameters, the mode and the hooks are the same."""
    if isinstance(module, Wrapped):
        return module
    kind = type(module)
    forward = functools.wraps(module.forward)(functools.partial(_Forward(module)))
    members = {
        "__module__": kind.__module__,
        "forward": property(lambda _: forward),
        # A copy, a slice or a pickle is of the plain class.
        "__class__": property(lambda _: kind),
        "__reduce_ex__": lambda _, protocol: module.__reduce_ex__(protocol),
    }
    wrapped: nn.Module = object.__new__(type(kind.__name__, (kind, Wrapped), members))
    object.__setattr__(wrapped, "__dict__", vars(module))
    return wrapped


class _Forward:
    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._programs: list[Program] = []
        self._latest: tuple[Binding, Program] | None = None
        self._circumstances: Any = None  # Before the latest trace.
        self._calls = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not backend.is_on_device or is_tracing():
            return self._module.forward(*args, **kwargs)
        backend.before_call()
        self._calls += 1
        with torch._C.DisableTorchFunctionSubclass():
            inputs = leaves((args, kwargs))
            _refuse_gradients_of(inputs)
            binding, program = self._bound(args, kwargs)
            program.prepare()
            return take_step(binding, program, inputs)

    def _bound(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Binding, Program]:
        kept = {name for _, name, _ in self._latest[0].trace.kept} if self._latest else set()
        circumstances = outline((args, kwargs)), _state_of(self._module, kept), backend.epochs
        is_due = self._calls <= _CALLS_ALL_TRACED or self._calls % _CALLS_BETWEEN_TRACES == 0
        is_static = not backend.has_reported(rules.GRAPH_CHANGES)
        if self._latest is None or is_due or not is_static or circumstances != self._circumstances:
            trace = trace_module(self._module, args, kwargs)
            for name, place in trace.reads:
                backend.report(rules.GRAPH_READS_DATA, place, name=name)
            program = self._program_for(trace) or self._new_program(trace)
            self._latest, self._circumstances = (
                (Binding(trace, program.cut), program),
                circumstances,
            )
        return self._latest

    def _program_for(self, trace: Trace) -> Program | None:
        for program in self._programs:
            if first_difference(program.cut.trace, trace) is None:
                return program
        if not self._programs:
            return None
        cut = self._programs[0].cut
        if cut.has_fewer_samples(trace) and backend.admits_short_batch():
            fits = not cut.has_batch_statistics and is_shortened(cut.trace, trace, cut.on_chip)
            return self._programs[0] if fits else None
        if backend.mode == "train" and not self._module.training and not torch.is_grad_enabled():
            cause = 'a Session of the mode "train" evaluates, which takes another program'
            backend.report(rules.SESSION_MODE, cause=cause)
        elif not backend.has_reported(rules.SESSION_MODE):
            difference = first_difference(cut.trace, trace)
            assert difference is not None
            fields = {"call": self._calls, "difference": difference.what}
            backend.report(rules.GRAPH_CHANGES, difference.place, **fields)
        return None

    def _new_program(self, trace: Trace) -> Program:
        if len(self._programs) == _MOST_PROGRAMS:
            backend.end_rehearsal()
            cause = f"{caller()}: the module has had {_MOST_PROGRAMS} graphs, and now has another"
            raise bad_input(cause, rules.GRAPH_CHANGES.fix)
        try:
            cut = cut_trace(trace, backend.batch_size)
        except InputError:
            if trace.reads:
                current().enforce()
            raise
        self._programs.append(program := Program(Binding(trace, cut)))
        backend.programs.append(program)
        return program


def _refuse_gradients_of(inputs: list[torch.Tensor]) -> None:
    if backend.mode != "eval" and torch.is_grad_enabled() and any(x.requires_grad for x in inputs):
        raise bad_input(
            f"{caller()}: an input of the module requires a gradient, and the chip sends back only "
            "those of parameters",
            "wrap one module that holds all that trains, or pass the input's `detach()`",
        )


def _state_of(root: nn.Module, kept: set[str]) -> list[Any]:
    """What a forward is likely to depend on, besides its arguments and its weights' values."""
    state: list[Any] = []
    for module in root.modules():
        for name, value in vars(module).items():
            if isinstance(value, _SCALARS):
                state.append(value)
            elif isinstance(value, _COLLECTIONS):
                state.append(len(value))
            elif isinstance(value, torch.Tensor) and name not in kept:
                state.append(_stamp(value))
        state += [(id(p), p.requires_grad) for p in module._parameters.values() if p is not None]
        for name, buffer in module._buffers.items():
            if buffer is not None and name not in (*STATISTICS, COUNTER):
                state.append(_stamp(buffer))
    return state


def _stamp(tensor: torch.Tensor) -> tuple[int, int]:
    return id(tensor), 0 if tensor.is_inference() else tensor._version
