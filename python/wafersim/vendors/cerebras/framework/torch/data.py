"""`cbtorch.data`."""

from wafersim.pytorch.session import Loader as DataLoader

__all__ = ["DataLoader"]
