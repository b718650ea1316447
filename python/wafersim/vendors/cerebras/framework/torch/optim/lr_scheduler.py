"""`cbtorch.optim.lr_scheduler`."""

from wafersim.pytorch.schedules import (
    Constant,
    CosineDecay,
    Exponential,
    LRScheduler,
    MultiStep,
    Polynomial,
    Step,
)

__all__ = [
    "Constant",
    "CosineDecay",
    "Exponential",
    "LRScheduler",
    "MultiStep",
    "Polynomial",
    "Step",
]
