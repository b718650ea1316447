"""Huawei's adapter for TensorFlow 2. A script that imports it runs Keras on the Ascend."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import tensorflow  # noqa: F401  It is prepared as it loads, which must come first.

from wafersim.places import caller
from wafersim.tf.ascend.port import GlobalOptions, port
from wafersim.tf.ascend.rules import select_ascend
from wafersim.vendors.npu_device import compat, distribute, train

__all__ = ["compat", "distribute", "global_options", "open", "set_npu_loop_size", "train"]


class NpuDeviceHandle:
    workers_num, worker_id = 1, 0

    def name(self) -> str:
        return "/job:localhost/replica:0/task:0/device:NPU:0"

    def as_default(self) -> "NpuDeviceHandle":
        return self

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext()


def open(device_id: Any = None) -> NpuDeviceHandle:
    """For eager TensorFlow, which needs no session."""
    port.is_opened, port.opened_at = True, caller()
    return NpuDeviceHandle()


def global_options() -> GlobalOptions:
    return port.options


def set_npu_loop_size(loop_size: int) -> None:
    """Changes no result."""


select_ascend()
