"""Huawei's adapter for TensorFlow 1, where there was no version 2 behaviour to turn off."""

from wafersim.vendors.npu_device.compat import enable_v1

enable_v1()
