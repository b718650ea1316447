"""What the loop computes between a module's outputs and `backward`, which must not change."""

import weakref
from collections import Counter

from torch import Tensor
from torch.optim import Optimizer

from wafersim.places import Place, caller

Ops = tuple[str, ...]

_MODULE_CALL = "_OnChipBackward"
_CHANGE_OF_CLASS = "Alias"


class LossGraphs:
    """Each optimizer has its own, and how many passes an update accumulates does not matter."""

    def __init__(self) -> None:
        self._pending: dict[Ops, Place | None] = {}  # Since the last update.
        self._first: weakref.WeakKeyDictionary[Optimizer, list[Ops]] = weakref.WeakKeyDictionary()

    def note_backward(self, roots: list[Tensor]) -> None:
        self._pending.setdefault(_ops_behind(roots), caller())

    def change_in_update(self, optimizer: Optimizer) -> tuple[str, Place | None] | None:
        """How a loss differs from those of the optimizer's first update, and where it goes back."""
        pending, self._pending = self._pending, {}
        for ops, place in pending.items():
            first = self._first.setdefault(optimizer, list(pending))
            if ops not in first:
                return _difference(Counter(first[0]), Counter(ops)), place
        return None


def _ops_behind(roots: list[Tensor]) -> Ops:
    names, seen, waiting = [], set(), [root.grad_fn for root in roots]
    while waiting:
        node = waiting.pop()
        if node is None or node in seen or not node.next_functions:
            continue
        seen.add(node)
        if node.name() != _MODULE_CALL:
            names.append(node.name().partition("Backward")[0])
            waiting += [each for each, _ in node.next_functions]
    return tuple(sorted(name for name in names if name != _CHANGE_OF_CLASS))


def _difference(first: Counter[str], now: Counter[str]) -> str:
    changes = {"gained": now - first, "lost": first - now}
    return " and ".join(f"{verb} {', '.join(ops)}" for verb, ops in changes.items() if ops)
