"""`cbtorch.amp`. The functions are of the newest `GradScaler`."""

from collections.abc import Mapping
from typing import Any

from wafersim.pytorch.scaler import GradScaler

__all__ = ["GradScaler", "get_init_params", "load_state_dict", "state_dict"]


def get_init_params() -> dict[str, Any]:
    return {"max_gradient_norm": GradScaler.latest.max_gradient_norm} if GradScaler.latest else {}


def state_dict() -> dict[str, Any]:
    return GradScaler.latest.state_dict() if GradScaler.latest else {}


def load_state_dict(state: Mapping[str, Any]) -> None:
    if GradScaler.latest and state:
        GradScaler.latest.load_state_dict(state)
