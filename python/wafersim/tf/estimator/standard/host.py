"""Runs a model's graph in TensorFlow itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.training.training_util import _get_or_create_global_step_read

from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.walk import Variable

v1 = tf.compat.v1
CHECKPOINT = "model.ckpt"


@dataclass(frozen=True)
class Work:
    """What one call of `train`, `evaluate` or `predict` asks for."""

    checkpoint: str | None  # To start from.
    folder: str  # For what it writes.
    steps: int | None  # With None it goes on until the data ends.
    hooks: Sequence[Any] = ()
    listeners: Sequence[Any] = ()


class _AfterTraining(v1.train.SessionRunHook):  # type: ignore[name-defined]
    def __init__(self, model: ModelGraph) -> None:
        self.end = model.after_training


class _CountSteps(v1.train.SessionRunHook):  # type: ignore[name-defined]
    """If the `train_op` does not, since training is stored only if the global step has moved."""

    def __init__(self, global_step: Variable) -> None:
        self._global_step, self._taken = global_step, 0

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._first = session.run(self._global_step)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self._taken += 1

    def end(self, session: Any) -> None:
        if session.run(self._global_step) == self._first:
            step = self._global_step.initializer
            session.run(step, {step.inputs[1]: self._first + self._taken})


def _summarize_loss(model: ModelGraph) -> None:
    if not any(each.op.name == "loss" for each in v1.get_collection(v1.GraphKeys.SUMMARIES)):
        summary = tf.raw_ops.ScalarSummary(tags="loss", values=model.spec.loss)
        v1.add_to_collection(v1.GraphKeys.SUMMARIES, summary)


def _standard_hooks(model: ModelGraph, scaffold: Any, work: Work) -> Iterator[Any]:
    config, loss = model.config, model.spec.loss
    yield _CountSteps(model.global_step)
    yield v1.train.NanTensorHook(loss)
    if every := config.log_step_count_steps:
        yield v1.train.LoggingTensorHook(
            {"loss": loss, "step": _get_or_create_global_step_read()}, every
        )
        yield v1.train.StepCounterHook(every, output_dir=work.folder)
    if every := config.save_summary_steps:
        yield v1.train.SummarySaverHook(every, output_dir=work.folder, scaffold=scaffold)
    steps, seconds = config.save_checkpoints_steps or None, config.save_checkpoints_secs or None
    if steps or seconds:
        yield v1.train.CheckpointSaverHook(
            work.folder,
            seconds,
            steps,
            checkpoint_basename=CHECKPOINT,
            scaffold=scaffold,
            listeners=list(work.listeners),
            save_graph_def=False,
        )
    yield _AfterTraining(model)


def _run(session: Any, fetches: Any, steps: int | None) -> Iterator[Any]:
    for _ in islice(count(), steps):
        if session.should_stop():
            return
        try:
            yield session.run(fetches)
        except tf.errors.OutOfRangeError:
            return


def _session(model: ModelGraph, scaffold: Any, work: Work, hooks: Sequence[Any] = ()) -> Any:
    with model.graph.as_default():
        every_hook = [*work.hooks, *model.spec.hooks, *hooks]
        return v1.train.MonitoredSession(model.creator(scaffold, work.checkpoint), every_hook)


def recover_checkpoints(saver: Any, folder: str) -> None:
    """So that those of earlier calls count towards `keep_checkpoint_max`."""
    if (state := tf.train.get_checkpoint_state(folder)) is not None:
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)


def train(model: ModelGraph, work: Work) -> None:
    scaffold = model.scaffold()
    recover_checkpoints(scaffold.saver, work.folder)
    with model.graph.as_default():
        _summarize_loss(model)
        for op in {each.op for each in model.inputs}:  # Or else a hook's read races the update.
            op._add_control_input(_get_or_create_global_step_read().op)
        hooks = list(_standard_hooks(model, scaffold, work))
        with _session(model, scaffold, work, hooks) as session:
            for _ in _run(session, model.spec.train_op, work.steps):
                pass
    v1.summary.FileWriterCache.get(work.folder).flush()


def skip_training(model: ModelGraph, checkpoint: str) -> None:
    """For when the checkpoint has had all the steps."""
    creator = model.creator(model.scaffold(), checkpoint)
    with model.graph.as_default(), creator.create_session() as session:
        model.after_training(session)


def evaluate(model: ModelGraph, work: Work) -> dict[str, Any]:
    values = v1.train.FinalOpsHook(final_values(model))
    updates = [update for _, update in model.metrics.values()]
    with _session(model, model.scaffold(), work, [values]) as session:
        losses = [loss for loss, _ in _run(session, (model.spec.loss, updates), work.steps)]
    return {**values.final_ops_values, "loss": mean_loss(losses)}


def final_values(model: ModelGraph) -> dict[str, Any]:
    values = {name: value for name, (value, _) in model.metrics.items()}
    return {**values, "global_step": model.global_step}


def mean_loss(losses: Sequence[float]) -> np.float32:
    """A short batch counts as much as any other."""
    return np.float32(np.mean(losses, dtype=np.float64) if losses else 0)


def predict(model: ModelGraph, work: Work) -> Iterator[Any]:
    with _session(model, model.scaffold(), work) as session:
        yield from _run(session, model.spec.predictions, work.steps)
