"""Keeps a device's weights and the script's variables the same, wherever the script can look.

One device at a time holds the weights. It is released before the script's own code runs.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from wafersim.device import Device
from wafersim.tf.keras.steps.program import Program


class Mirror:
    def __init__(self, program: Program, device: Device) -> None:
        self.program, self.device = program, device
        self._counter = getattr(program.step.optimizer, "iterations", None)
        self._iterations = 0  # The optimizer's, when the device had made `_updates`.
        self._updates = 0
        self._entries = _entries_of(program, device)
        self._known: list[NDArray[Any] | None] = [None] * len(self._entries)

    @property
    def iterations(self) -> int:
        return self._iterations + self.device.updates - self._updates

    def hold(self) -> bool:
        """Whether it had to be taken, so that anything may have changed since the last step."""
        global _holder
        if _holder is self:
            return False
        release()
        self._push()
        _holder = self
        return True

    def _push(self) -> None:
        read = self.program.step.read
        changed: dict[str, dict[str, Any]] = defaultdict(dict)
        values = read([variable for _, _, variable in self._entries])
        for (slot, name, _), now, known in zip(self._entries, values, self._known, strict=True):
            if known is None or not np.array_equal(now, known):
                changed[slot][name] = now
        for slot, arrays in changed.items():
            self.device.write(arrays, slot)
        self._known = list(values)
        if self._counter is not None:
            iterations = int(read([self._counter])[0])
            if iterations != self.iterations:
                self.device.start_at(iterations)
            self._iterations, self._updates = iterations, self.device.updates

    def _pull(self) -> None:
        if self.device.updates == self._updates:
            return
        slots = {slot: self.device.read(slot) for slot in {slot for slot, _, _ in self._entries}}
        variables = [variable for _, _, variable in self._entries]
        values = [_as_for(variable, slots[slot][name]) for slot, name, variable in self._entries]
        self._known = list(values)
        self._iterations, self._updates = self.iterations, self.device.updates
        pairs = list(zip(variables, values, strict=True))
        if self._counter is not None:
            pairs.append((self._counter, _as_for(self._counter, self._iterations)))
        self.program.step.write(pairs)


_holder: Mirror | None = None


def release() -> None:
    global _holder
    holder, _holder = _holder, None
    if holder is not None:
        holder._pull()


def _entries_of(program: Program, device: Device) -> list[tuple[str, str, Any]]:
    """Slot, name and variable, of all that the device has. A weight's own slot is empty."""
    weights = program.trace.variables
    entries = [("", name, weights[name]) for name in device.read() if name in weights]
    if program.optimizer is not None:
        program.optimizer.make_slots()
        for slot in sorted(device.slots):
            for name in device.read(slot):
                if (kept := program.optimizer.slots(weights[name]).get(slot)) is not None:
                    entries.append((slot, name, kept))
    return entries


def _as_for(variable: Any, values: Any) -> NDArray[Any]:
    return np.asarray(values, tf.as_dtype(variable.dtype).as_numpy_dtype)
