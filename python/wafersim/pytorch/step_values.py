"""The tensors that a step gives the script. They tell what the script does with them."""

import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from wafersim.native import PACKAGE
from wafersim.pytorch.losses import CROSS_ENTROPY, LOSS_FUNCTIONS, KnownLoss, name_of_loss
from wafersim.pytorch.nests import leaves, map_nest

_NUMBERS = {Tensor.item, Tensor.__float__}
_READS = {
    *(*_NUMBERS, Tensor.__int__, Tensor.__bool__, Tensor.__index__, Tensor.tolist),
    *(Tensor.numpy, Tensor.__array__, Tensor.__repr__, Tensor.__format__),
}
_BACKWARDS = {Tensor.backward, torch.autograd.backward, torch.autograd.grad}
_KEEP_ORDER = {
    *(Tensor.view, Tensor.reshape, Tensor.flatten, Tensor.squeeze, Tensor.unsqueeze),
    *(Tensor.view_as, Tensor.contiguous, Tensor.float, torch.reshape, torch.flatten, torch.squeeze),
}
_LOG_SOFTMAX = {functional.log_softmax, torch.log_softmax, Tensor.log_softmax}
_TORCH = os.path.dirname(torch.__file__) + os.sep
_RELAYS = (__file__, f"{_TORCH}_tensor.py", f"{_TORCH}overrides.py")


class Origin(Protocol):
    def note_loss(self, known: KnownLoss, loss: Tensor) -> None: ...


@dataclass(frozen=True)
class Source:
    """A tensor has the elements of this output of a module's call, or else their `log_softmax`."""

    step: Origin
    output: int
    classes: int  # The output's last extent.
    are_logs: bool
    is_output: bool = True
    version: int = 0  # Of the tensor, which a write changes.


@dataclass
class Watch:
    on_read: Callable[[], None] = lambda: None
    on_backward: Callable[[list[Tensor]], None] = lambda _: None
    are_void: bool = False  # Nothing has been executed, so there are no values.
    roots: list[Tensor] | None = None  # Of the backward pass that is under way.


watch = Watch()


class StepValue(Tensor):
    source: Source | None = None

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in _READS:
            return _read(function, args, kwargs)
        if function in _BACKWARDS:
            return _go_back(function, args, kwargs)
        source = getattr(args[0], "source", None) if args else None
        if source is None:
            return super().__torch_function__(function, types, args, kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            result = super().__torch_function__(function, types, args, kwargs)
            if isinstance(result, StepValue) and source.version == _version_of(args[0]):
                _follow(source, function, result, args, kwargs)
        return result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return plain(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return plain(self).clone()


def step_value(tensor: Tensor, source: Source | None) -> StepValue:
    value: StepValue = tensor.as_subclass(StepValue)
    value.source = source and replace(source, version=_version_of(tensor))
    return value


def plain(nest: Any) -> Any:
    """With ordinary tensors, which have no gradient, for its step values."""
    with torch._C.DisableTorchFunctionSubclass():
        return map_nest(Tensor.detach, nest, StepValue)


def _version_of(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def _read(function: Any, args: Any, kwargs: Any) -> Any:
    if _is_the_scripts(sys._getframe()):
        watch.on_read()
    value = plain(args[0])
    if watch.are_void and value.is_floating_point():
        value = torch.full_like(value, math.nan)
    return function(value, *args[1:], **kwargs)


def _is_the_scripts(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code.co_filename in _RELAYS:
        frame = frame.f_back
    file = frame.f_code.co_filename if frame else ""
    return "tensorboard" in file or not file.startswith((_TORCH, str(PACKAGE) + os.sep))


def _go_back(function: Any, args: Any, kwargs: Any) -> Any:
    outer, watch.roots = watch.roots, leaves(args[0])
    try:
        with torch._C.DisableTorchFunctionSubclass():
            if function is not torch.autograd.grad:
                watch.on_backward(watch.roots)
            return function(*args, **kwargs)
    finally:
        watch.roots = outer


def _follow(source: Source, function: Any, result: StepValue, args: Any, kwargs: Any) -> None:
    scores = args[0]
    has_classes_last = scores.shape[-1:] == (source.classes,)
    if function in _KEEP_ORDER:
        result.source = replace(source, version=_version_of(result))
    elif function in _LOG_SOFTMAX and has_classes_last:
        if kwargs.get("dim", args[-1]) in (-1, scores.dim() - 1):
            result.source = replace(source, are_logs=True, is_output=False, version=0)
    elif function in LOSS_FUNCTIONS:
        name = name_of_loss(function, scores, args[1], kwargs, source.are_logs)
        if name is not None and (has_classes_last if name == CROSS_ENTROPY else source.is_output):
            terms = args[1].numel() if kwargs["reduction"] == "sum" else 1
            known = KnownLoss(source.output, name, args[1], result.item() / terms, terms)
            source.step.note_loss(known, result)
