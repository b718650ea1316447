"""A step of Keras at one batch size, translated."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafersim.device import Device
from wafersim.session import Step
from wafersim.tf.keras.steps.cut import Cut
from wafersim.tf.keras.steps.graph import HostFunction, StepGraph
from wafersim.tf.keras.steps.update import Update
from wafersim.tf.tracing import trace
from wafersim.traced import TracedModel

Batch = Sequence[NDArray[Any]]


def rows_of(batch: Batch) -> int:
    return next((len(each) for each in batch if each.ndim), 1)


class Program:
    """Raises an InputError that names what cannot be translated."""

    def __init__(self, step: StepGraph, batch: Batch) -> None:
        self.step = step
        self.batch = rows_of(batch)
        self.cut = Cut(step, self.batch)
        self.trace = trace(
            step.inputs,
            [each.shape for each in batch],
            loss=step.loss,
            fetches=self.cut.fetches,
            variables=self.cut.weights,
            trainable=step.trainable,
            read=step.read,
            effects=[each for each in step.effects if each not in self.cut.host_effects],
            fixed=step.fixed,
            training=step.mode == "train",
        )
        self.optimizer = None if step.optimizer is None else Update(step)

    @property
    def precision(self) -> dict[str, Any]:
        """The keys for the formats in which the model's layers really compute."""
        mixed = "mixed_" if self.trace.format and self.trace.float32_variables else ""
        keys = {"precision.policy": mixed + (self.trace.format or "float32")}
        if self.trace.format and not mixed and self.step.loss is not None:
            keys["precision.layers.loss"] = "float32"  # It only adds up what the tracer's gives.
        return keys

    def takes(self, rows: int) -> bool:
        """Padding would enter a batch's statistics."""
        return rows == self.batch or (rows < self.batch and not self._normalizes_batch)

    def model(self, keys: dict[str, Any]) -> TracedModel:
        mode = "predict" if self.step.loss is None else self.step.mode
        own = self.optimizer.keys if self.optimizer else {}
        model = self.trace.model("Keras model", mode, own | keys)
        if self.cut.fetches and self.step.mode != "predict":
            model.assumptions.append(
                "that the host computes Keras's metrics, in no time, from what the chip sends it"
            )
        return model

    def run(self, device: Device, batch: Batch, rate: float | None = None) -> Step:
        """Trains if it is given a rate."""
        inputs = self.trace.feed(batch)
        if rate is not None:
            return device.train(inputs, learning_rate=rate)
        if self.step.loss is None:
            return Step(np.zeros(0, np.float32), device.predict(inputs), False)
        return device.evaluate(inputs)

    def results(self, batch: Batch, taken: Step) -> Any:
        """Updates the metrics."""
        losses = [np.asarray(taken.loss, each.dtype.as_numpy_dtype) for each in self.cut.losses]
        data = [batch[number] for number in self.cut.data]
        return self._on_host([*data, *losses, *self.trace.fetched(taken.outputs)])

    def results_without_chip(self, batch: Batch) -> Any:
        return self._all_on_host(batch)

    @cached_property
    def _all_on_host(self) -> HostFunction:
        return self.step.on_host(self.step.inputs, self.cut.host_effects)

    @cached_property
    def _on_host(self) -> HostFunction:
        data = [self.step.inputs[number] for number in self.cut.data]
        given = [*data, *self.cut.losses, *self.cut.fetches]
        return self.step.on_host(given, self.cut.host_effects)

    @cached_property
    def _normalizes_batch(self) -> bool:
        nodes = self.trace.graph.nodes if self.step.mode == "train" else []
        return any(node.op == "BatchNormalization" for node in nodes)
