"""The cure of a numerical fault, in PyTorch's words."""

import numpy as np

from wafersim.faults import Fault
from wafersim.pytorch.tracing.literals import LARGEST_FLOAT16, place_of_literal


def advise(fault: Fault) -> str | None:
    found = {f"--set '{k}={value}'": _change(fault, k, value) for k, value in fault.cure.items()}
    changes = [change for change in found.values() if change is not None]
    if flags := [flag for flag, change in found.items() if change is None]:
        changes.append(f"run it with {' '.join(flags)}")
    cure = f"the run has no fault if you {', and '.join(changes)}" if changes else None
    rewrite = _rewrite(fault)
    return f"{rewrite}; or else {cure}" if rewrite and cure else rewrite or cure


def _rewrite(fault: Fault) -> str | None:
    """Of a huge number that the script spells, in the module or where it makes an argument."""
    number, where = fault.constant, ""
    if fault.fed is not None and fault.node is not None:
        place = place_of_literal(np.array([fault.fed]), fault.node.place)
        number, where = (fault.fed, f" at {place}") if place else (None, "")
    if number is None or abs(number) <= LARGEST_FLOAT16:
        return None
    instead = "-1e4 or torch.finfo(torch.float16).min" if number < 0 else "1e4"
    return f"write {instead} in place of {_spelt(number)}{where}, which {fault.format} cannot hold"


def _change(fault: Fault, key: str, value: str) -> str | None:
    """None if a script has no way to say it."""
    if key == "precision.loss_scale":
        scale = '"dynamic"' if value == "dynamic" else value
        return (
            f"make `scaler = cbtorch.amp.GradScaler(loss_scale={scale})`, and call "
            "`scaler.scale(loss).backward()`, `scaler.step(optimizer)` and `scaler.update()`"
        )
    if (key, value) == ("precision.policy", "mixed_cbfloat16"):
        return "pass `use_cbfloat16=True` to `cbtorch.initialize`"
    if key == "optimizer.learning_rate":
        return f"give the optimizer `lr={value}`"
    if key.endswith(".epsilon") and fault.node is not None and fault.node.place is not None:
        return f"give {fault.node.place.module or 'the normalization'} `eps={value}`"
    return None


def _spelt(number: float) -> str:
    if abs(number) >= float(np.finfo(np.float32).max) / 2:
        return "float32's limit"
    return f"{number:.4g}".replace("e+0", "e").replace("e+", "e")
