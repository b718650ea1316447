"""Training on the simulator, with TensorFlow's checkpoints."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import tensorflow as tf

from wafersim.device import Device
from wafersim.tf.estimator.standard.host import Work, recover_checkpoints
from wafersim.tf.estimator.wafer import checkpoints
from wafersim.tf.estimator.wafer.program import Program
from wafersim.tf.estimator.wafer.state import State
from wafersim.tf.estimator.walk import Tensor, uncast

v1 = tf.compat.v1


class Training:
    def __init__(
        self, program: Program, device: Device, work: Work, summaries: Sequence[Tensor]
    ) -> None:
        self._program, self._device, self._work = program, device, work
        self._host, self._config = program.host, program.model.config
        self._summaries = list(summaries)
        self._state = State(program, device)
        self._first = self._host.step
        self._saved = self._first if work.checkpoint else None
        steps, seconds = self._config.save_checkpoints_steps, self._config.save_checkpoints_secs
        self._timer = None
        if steps or seconds:
            self._timer = v1.train.SecondOrStepTimer(seconds or None, steps or None)
            self._timer.update_last_triggered_step(self._first)

    @property
    def step(self) -> int:
        return self._first + self._device.steps

    def run(self) -> None:
        """What it has learnt is kept if it is interrupted, but not if it diverges."""
        checkpoints.remove_unfinished(self._work.folder)
        recover_checkpoints(self._host.saver, self._work.folder)
        self._state.send(self._first)
        self._tell_listeners("begin")
        self._save()
        try:
            self._take_steps()
        except KeyboardInterrupt:
            self._finish()
            raise
        self._finish()

    def _take_steps(self) -> None:
        for batch in islice(self._host.batches(), self._work.steps):
            step = self.step
            inputs, rate = self._program.feed(batch, step), self._program.rate.changed_to(step)
            loss = self._device.train(inputs, None, rate).loss
            if not math.isfinite(loss):
                raise v1.train.NanLossDuringTrainingError
            self._log(step, loss)
            is_due = self._timer is not None and self._timer.should_trigger_for_step(self.step)
            if is_due and self._save():
                return

    def _log(self, step: int, loss: float) -> None:
        def is_due(every: int | None) -> bool:
            return bool(every and (step - self._first) % every == 0)

        if is_due(self._config.log_step_count_steps):
            v1.logging.info("loss = %.8g, step = %d", loss, step)
        if self._summaries and is_due(self._config.save_summary_steps):
            model = self._program.model
            self._host.assign([(model.global_step, step)])
            with model.graph.as_default():
                writer = v1.summary.FileWriterCache.get(self._work.folder)
            for summary in self._host.session.run(self._summaries, {uncast(model.spec.loss): loss}):
                writer.add_summary(summary, step)
            writer.flush()

    def _finish(self) -> None:
        self._save()
        if self._timer is None:
            self._state.receive(self.step)
        self._tell_listeners("end", self._host.session, self.step)
        self._program.model.after_training(self._host.session)

    def _save(self) -> bool:
        """Whether a listener asks to stop."""
        session, step = self._host.session, self.step
        if self._timer is None or step == self._saved:
            return False
        self._timer.update_last_triggered_step(step)
        self._state.receive(step)
        self._tell_listeners("before_save", session, step)
        before = set(self._host.saver.last_checkpoints)
        with self._program.model.graph.as_default():
            path = checkpoints.save(self._host.saver, session, self._work.folder, step)
        v1.logging.info("Saved the checkpoint %s.", path)
        self._saved = step
        own = self._device.save_checkpoint()
        for dropped in before - set(self._host.saver.last_checkpoints):
            if not Path(f"{dropped}.index").exists():
                own.with_stem(f"checkpoint-{dropped.rpartition('-')[2]}").unlink(missing_ok=True)
        return self._tell_listeners("after_save", session, step)

    def _tell_listeners(self, event: str, *arguments: object) -> bool:
        answers = [getattr(each, event)(*arguments) for each in self._work.listeners]
        return any(answers)
