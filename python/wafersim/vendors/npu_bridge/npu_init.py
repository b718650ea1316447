"""What scripts import with a star."""

from wafersim.vendors.npu_device.compat.v1.npu_init import *  # noqa: F403
