"""`cbtorch.core`."""

from collections.abc import Iterator
from contextlib import contextmanager

from wafersim.vendors.cerebras.framework.torch.core import cb_model, modes

__all__ = ["cb_model", "modes", "name_scope"]


@contextmanager
def name_scope(name: str) -> Iterator[None]:
    """Layers are named after their modules instead."""
    yield
