"""Training with eager TensorFlow."""

from wafersim.vendors.npu_device.train import optimizer

__all__ = ["optimizer"]
