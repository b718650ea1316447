"""A model's graph as a program for the wafer."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from wafersim.places import Place
from wafersim.script.run import Flow, current
from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.standard.spec import ModeKeys
from wafersim.tf.estimator.wafer import rules
from wafersim.tf.estimator.wafer.boundary import Boundary
from wafersim.tf.estimator.wafer.host_side import Batch, HostSide
from wafersim.tf.estimator.wafer.learning_rate import LearningRate
from wafersim.tf.estimator.wafer.record import Record
from wafersim.tf.estimator.wafer.settings import uses_cbfloat16
from wafersim.tf.estimator.wafer.train_op import TrainOp
from wafersim.tf.estimator.walk import Tensor, ancestors, uncast
from wafersim.tf.keras.names.policies import mixed_format_of
from wafersim.tf.tracing import advise, optimizer_of, trace
from wafersim.traced import TracedModel

FLOW = Flow("cs2", advise, {rules.MIXED_PRECISION_REQUIRED.id: rules.MIXED_PRECISION_REQUIRED.fix})
_MODES = {ModeKeys.TRAIN: "train", ModeKeys.EVAL: "eval", ModeKeys.PREDICT: "predict"}


class Program:
    """Raises an InputError that names what cannot be translated."""

    def __init__(self, model: ModelGraph, record: Record, checkpoint: str | None) -> None:
        self.model = model
        self.assumptions: list[str] = []
        self._keys: dict[str, Any] = {}
        train_op = TrainOp(model, record) if model.mode == ModeKeys.TRAIN else None
        self.host = HostSide(model, checkpoint)
        self.fetches = self._fetches()
        loss = self._trained_loss(train_op) if train_op else model.spec.loss
        loss = None if model.mode == ModeKeys.PREDICT else uncast(loss)

        needed = ancestors([*([] if loss is None else [loss]), *self.fetches])
        self._used = [place for place, x in enumerate(model.inputs) if needed & {*x.consumers()}]
        self.uses_step = model.global_step.handle.op in needed
        shapes = self.host.shapes()
        self.trace = trace(
            self._of_use(model.inputs, model.global_step),
            self._of_use(shapes, []),
            loss,
            self.fetches,
            model.variables,
            train_op.trained if train_op else model.graph.get_collection("trainable_variables"),
            self.host.session.run,
            train_op.effects if train_op else (),
            training=train_op is not None,
        )
        if train_op is not None:
            train_op.refuse_other_effects(list(self.trace.variables.values()))
        self.policy = self._policy(record)

    def feed(self, batch: Batch, step: int) -> list[Any]:
        return self.trace.feed(self._of_use(batch, step))

    def check_precision(self, place: Place | None) -> None:
        """Another chip, or another policy, is left to the chip's own rules."""
        options = current().options
        is_the_scripts = options.arch is None and options.value_of("precision.policy") is None
        if is_the_scripts and not self.policy.startswith("mixed"):
            current().report(rules.MIXED_PRECISION_REQUIRED, place, format=self.policy)

    def workload(self, model_dir: str, compile_dir: str) -> TracedModel:
        config = self.model.config
        keys = {
            **self._keys,
            "precision.policy": self.policy,
            "run.model_dir": model_dir,
            "run.compile_dir": compile_dir,
            "run.seed": abs(config.tf_random_seed or 0),
            "run.log_step_count_steps": _least(
                config.log_step_count_steps, config.save_summary_steps
            ),
        }
        workload = self.trace.model("TensorFlow Estimator", _MODES[self.model.mode], keys)
        workload.assumptions += self.assumptions
        return workload

    def _of_use(self, of_inputs: Sequence[Any], of_step: Any) -> list[Any]:
        return [*(of_inputs[place] for place in self._used), *([of_step] * self.uses_step)]

    def _fetches(self) -> list[Tensor]:
        if self.model.mode == ModeKeys.TRAIN:
            return []
        boundary = Boundary(self.model)
        if self.model.mode == ModeKeys.EVAL:
            fetches, on_host = boundary.for_metrics(), list(self.model.metrics)
        else:
            fetches = boundary.for_predictions()
            refs = {each.ref() for each in fetches}
            refs |= {each.ref() for each in self.model.inputs}
            on_host = [each.op.name for each in self.model.predictions if each.ref() not in refs]
        if on_host:
            self.assumptions.append(f"that the host computes {', '.join(on_host)}, in no time")
        return fetches

    def _trained_loss(self, train_op: TrainOp) -> Tensor:
        objective = train_op.objective(self.host.session)
        with self.model.graph.as_default(), self.host.session.as_default():
            self.optimizer = optimizer_of(train_op.optimizer)
            self.rate = LearningRate(self.optimizer, self.host)
        self._keys |= {**self.optimizer.keys, "optimizer.learning_rate": self.rate.last}
        self._keys |= {f"optimizer.{key}": bound for key, bound in objective.clipping.items()}
        if objective.loss_scale != 1:
            self._keys.setdefault("precision.loss_scale", objective.loss_scale)
        if objective.loss is not uncast(self.model.spec.loss):
            self.assumptions.append(
                f"that the loss to report is {objective.loss.op.name}, which the optimizer "
                "minimizes, and not the spec's"
            )
        if getattr(self.model.spec, "host_call", None):
            self.assumptions.append("that host_call is for evaluation: training does not run it")
        return objective.loss

    def _policy(self, record: Record) -> str:
        """A mixed policy counts even where it has cast nothing, as under `infer_float32_vars`."""
        policies = record.policies or [tf.keras.mixed_precision.global_policy()]
        format = self.trace.format or next(filter(None, map(mixed_format_of, policies)), None)
        if format is None:
            return "float32"
        if self.trace.format is None:
            self.assumptions.append("that the mixed policy holds, though it casts nothing here")
        format = "cbfloat16" if uses_cbfloat16(self.model.config) else format
        return f"mixed_{format}" if self.trace.float32_variables else format


def _least(*counts: int | None) -> int:
    return min(filter(None, counts), default=10**9)
