"""Traces one call of a module, and leaves its tensors as they were."""

import inspect
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import nn
from torch.distributions import Distribution
from torch.nn.modules import module as hooks
from torch.nn.modules import transformer

from wafersim.errors import bad_input
from wafersim.places import caller
from wafersim.pytorch.nests import leaves, map_nest
from wafersim.pytorch.tracing.placeholder import Placeholder
from wafersim.pytorch.tracing.recorder import Recorder
from wafersim.pytorch.tracing.trace import Trace

STATISTICS = ("running_mean", "running_var")
COUNTER = "num_batches_tracked"

_state = threading.local()


def is_tracing() -> bool:
    return getattr(_state, "is_tracing", False)


def trace_module(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace:
    with torch.inference_mode(False), torch._C.DisableTorchFunctionSubclass():
        recorder = Recorder(leaves((args, kwargs)))
        args, kwargs = _with_placeholders(recorder, module, args, kwargs)
        _add_weights(recorder, module)
        with _plain_paths(), _noting_modules(recorder, module), _undoing_counts(recorder, module):
            with torch.enable_grad(), torch._C._AutoDispatchBelowAutograd(), recorder:
                result = module.forward(*args, **kwargs)
            recorder.trace.result = map_nest(recorder.aliases.read, result)
            _note_state(recorder, module)
    return recorder.trace


def _with_placeholders(
    recorder: Recorder, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    def replaced(name: str, argument: Any) -> Any:
        def placeholder(tensor: torch.Tensor) -> Placeholder:
            taken = recorder.trace.inputs.values()
            return recorder.add_input(f"{name}_{len(taken)}" if name in taken else name, tensor)

        return map_nest(placeholder, argument)

    names = [*inspect.signature(module.forward).parameters, *["input"] * len(args)]
    return tuple(map(replaced, names, args)), {k: replaced(k, v) for k, v in kwargs.items()}


def _add_weights(recorder: Recorder, module: nn.Module) -> None:
    buffers = [each for each in module.named_buffers() if each[0].endswith(STATISTICS)]
    for name, tensor in [*module.named_parameters(), *buffers]:
        if nn.parameter.is_lazy(tensor):
            cause = f"{caller()}: {name} belongs to a lazy module, and has no shape yet"
            raise bad_input(cause, "call the model once before you wrap it")
        if tensor.is_floating_point():
            recorder.add_weight(name, tensor)


def _note_state(recorder: Recorder, module: nn.Module) -> None:
    """What `forward` has left in attributes is an output. A buffer cannot be one."""
    for path, each in module.named_modules():
        for name, value in vars(each).items():
            if isinstance(value, Placeholder) and value in recorder.aliases:
                recorder.trace.kept.append((each, name, recorder.aliases.read(value)))
        for name, buffer in each.named_buffers(path, recurse=False):
            symbol = recorder.aliases.root_symbol(buffer)
            if symbol is not None and symbol not in recorder.trace.weights:
                recorder.refuse(f"the buffer {name}, which `forward` sets from the data")


@contextmanager
def _plain_paths() -> Iterator[None]:
    """Keeps PyTorch and the libraries on it from fused kernels, and from peeking at values."""
    was_fast = torch.backends.mha.get_fastpath_enabled()
    with ExitStack() as stack:
        stack.callback(torch.backends.mha.set_fastpath_enabled, was_fast)
        torch.backends.mha.set_fastpath_enabled(False)
        stack.callback(torch._C._set_mkldnn_enabled, torch._C._get_mkldnn_enabled())
        torch._C._set_mkldnn_enabled(False)
        stack.enter_context(torch.autocast("cpu", enabled=False))
        stack.enter_context(patch.object(torch.compiler, "_is_compiling_flag", True))
        stack.enter_context(patch.object(transformer, "_detect_is_causal_mask", _is_causal))
        stack.enter_context(patch.object(Distribution, "_validate_args", False))
        stack.enter_context(patch.object(_state, "is_tracing", True, create=True))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "None of the inputs have requires_grad")
        yield


def _is_causal(mask: Any, is_causal: bool | None = None, size: Any = None) -> bool:
    return bool(is_causal)


@contextmanager
def _noting_modules(recorder: Recorder, root: nn.Module) -> Iterator[None]:
    paths = {id(module): path for path, module in root.named_modules()}

    def enter(module: nn.Module, *_: Any) -> None:
        if id(module) in paths:
            recorder.modules.append(paths[id(module)])

    def leave(module: nn.Module, *_: Any) -> None:
        if id(module) in paths:
            recorder.modules.pop()

    with hooks.register_module_forward_pre_hook(enter), hooks.register_module_forward_hook(leave):
        yield


@contextmanager
def _undoing_counts(recorder: Recorder, module: nn.Module) -> Iterator[None]:
    """Batch normalization counts its batches, which only a real step may do."""
    counts = [(each, int(each)) for name, each in module.named_buffers() if name.endswith(COUNTER)]
    yield
    for counter, before in counts:
        recorder.trace.counters += [counter] * (int(counter) - before)
        counter.fill_(before)
