"""Evaluation and prediction on the simulator."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from wafersim.device import Device
from wafersim.tf.estimator.standard.host import final_values, mean_loss
from wafersim.tf.estimator.wafer.host_side import Batch
from wafersim.tf.estimator.wafer.program import Program
from wafersim.tf.estimator.walk import Tensor, uncast


def _feeds(program: Program, batch: Batch, outputs: Sequence[Any]) -> dict[Tensor, Any]:
    """With these the host's session computes only what follows the wafer's work."""
    tensors = [*program.host.inputs, *program.fetches]
    return dict(zip(tensors, [*batch, *program.trace.fetched(outputs)], strict=True))


def evaluate(program: Program, device: Device, steps: int | None) -> dict[str, Any]:
    model, session, step = program.model, program.host.session, program.host.step
    updates = [update for _, update in model.metrics.values()]
    losses = []
    for batch in islice(program.host.batches(), steps):
        result = device.evaluate(program.feed(batch, step))
        losses.append(result.loss)
        if updates:
            feeds = _feeds(program, batch, result.outputs)
            session.run(updates, {**feeds, uncast(model.spec.loss): result.loss})
    results = {**session.run(final_values(model)), "loss": mean_loss(losses)}
    if isinstance(results.get("accuracy"), np.floating):
        device.accuracy = float(results["accuracy"])
    return results


def predict(program: Program, device: Device) -> Iterator[Any]:
    predictions, step = program.model.spec.predictions, program.host.step
    for batch in program.host.batches():
        feeds = _feeds(program, batch, device.predict(program.feed(batch, step)))
        yield program.host.session.run(predictions, feeds)
