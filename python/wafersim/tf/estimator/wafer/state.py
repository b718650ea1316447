"""The state of training, between the host's variables and the device."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from wafersim.device import Device
from wafersim.script.run import current
from wafersim.tf.estimator.wafer.program import Program
from wafersim.tf.estimator.walk import Variable


class State:
    """The weights need not be sent, since the trace has read them."""

    def __init__(self, program: Program, device: Device) -> None:
        self._device, self._host, self._model = device, program.host, program.model
        self._optimizer, self._rate = program.optimizer.inner, program.rate
        self._settings = program.optimizer.keys["optimizer"]
        self._weights = program.trace.variables
        self._slots: dict[str, dict[str, Variable]] = {slot: {} for slot in device.slots}
        with self._model.graph.as_default():
            for name, weight in self._weights.items():
                for slot, variable in program.optimizer.slots(weight).items():
                    self._slots.get(slot, {})[name] = variable
        named = {each.op.name.rpartition("/")[2]: each for each in self._model.variables}
        self._scaler = [named[key] for key in ("current_loss_scale", "good_steps") if key in named]
        if len(self._scaler) != 2 or current().options.value_of("precision.loss_scale"):
            self._scaler = []

    def send(self, step: int) -> None:
        self._device.start_at(step)
        for slot, variables in self._slots.items():
            self._device.write(self._host.session.run(variables), slot)
        if self._scaler and step > 0:
            scale, steps = self._host.session.run(self._scaler)
            self._device.scaler = (float(scale), int(steps), 0)

    def receive(self, step: int) -> None:
        values = [*self._counters(step), *zip(self._scaler, self._device.scaler, strict=False)]
        for slot, variables in {"": self._weights, **self._slots}.items():
            arrays = self._device.read(slot)
            values += [(each, arrays[name]) for name, each in variables.items() if name in arrays]
        self._host.assign(values)

    def _counters(self, step: int) -> Iterator[tuple[Variable, Any]]:
        """So that TensorFlow itself can go on from a checkpoint."""
        yield self._model.global_step, step
        optimizer = self._optimizer
        if getattr(optimizer, "_iterations", None) is not None:
            yield optimizer._iterations, step
        if (shown := getattr(optimizer, "_current_learning_rate", None)) is not None:
            yield shown, self._rate.last
        if isinstance(optimizer, tf.compat.v1.train.AdamOptimizer):
            with self._model.graph.as_default():
                powers = optimizer._get_beta_accumulators()
            for power, beta in zip(powers, ("beta_1", "beta_2"), strict=True):
                yield power, self._settings[beta] ** (step + 1)
