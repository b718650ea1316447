"""A tensor that has a shape and no elements."""

from typing import Any

import torch
from torch.utils._mode_utils import no_dispatch

from wafersim.errors import bad_input
from wafersim.places import caller

aten = torch.ops.aten


class Placeholder(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def like(shape: Any, strides: Any, dtype: torch.dtype) -> "Placeholder":
        made: Placeholder = torch.Tensor._make_wrapper_subclass(
            Placeholder, shape, strides=strides, dtype=dtype, device="cpu"
        )
        return made

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        raise left_over()

    def take_shape_of(self, other: torch.Tensor) -> None:
        with no_dispatch():
            self.as_strided_(other.shape, other.stride())

    def __repr__(self) -> str:
        return f"tensor(<on the device>, size={tuple(self.shape)}, dtype={self.dtype})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def numpy(self, force: bool = False) -> Any:
        return aten._to_cpu([self])[0].numpy()


def left_over() -> Exception:
    return bad_input(
        f"{caller()}: this tensor was made inside `forward`, and has stayed on the device",
        "return it from `forward`, or keep it as an attribute of a module",
    )
