"""A model's graph as a program for the wafer."""

from collections.abc import Sequence
from typing import Any

from wafersim.script.run import Flow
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
from wafersim.tf.tracing import Optimizer, Trace, advise, trace
from wafersim.traced import TracedModel

FLOW = Flow("cs2", advise, {rules.MIXED_PRECISION_REQUIRED.id: rules.MIXED_PRECISION_REQUIRED.fix})
_MOST_STEPS = 10**9
_MODES = {ModeKeys.TRAIN: "train", ModeKeys.EVAL: "eval", ModeKeys.PREDICT: "predict"}


class Program:
    """Raises an InputError that names what cannot be translated."""

    def __init__(self, model: ModelGraph, record: Record, checkpoint: str | None) -> None:
        self.model = model
        self.assumptions: list[str] = []
        self._keys: dict[str, Any] = {}
        train_op = TrainOp(model, record) if model.mode == ModeKeys.TRAIN else None
        boundary = Boundary(model)
        looked_up = boundary.after_lookups()
        self._assume_on_host([each.op.name for each in looked_up])
        self.host = HostSide(model, checkpoint, looked_up)
        self.fetches = [] if train_op else self._fetches(boundary)
        loss = self._trained_loss(train_op) if train_op else model.spec.loss
        self.trace = self._trace(None if model.mode == ModeKeys.PREDICT else uncast(loss), train_op)
        if train_op is not None:
            train_op.refuse_other_effects(list(self.trace.variables.values()))
        self.policy = self._policy(record)

    def feed(self, batch: Batch, step: int) -> list[Any]:
        return self.trace.feed(self._of_use(batch, step))

    def workload(self, model_dir: str, compile_dir: str) -> TracedModel:
        config = self.model.config
        intervals = filter(None, (config.log_step_count_steps, config.save_summary_steps))
        keys = {
            **self._keys,
            "precision.policy": self.policy,
            "run.model_dir": model_dir,
            "run.compile_dir": compile_dir,
            "run.seed": abs(config.tf_random_seed or 0),
            "run.log_step_count_steps": min(intervals, default=_MOST_STEPS),
        }
        workload = self.trace.model("TensorFlow Estimator", _MODES[self.model.mode], keys)
        workload.assumptions += self.assumptions
        return workload

    def _trace(self, loss: Tensor | None, train_op: TrainOp | None) -> Trace:
        """Its inputs are those that the results need, and the global step if they do."""
        model, inputs = self.model, self.host.inputs
        given = {each.ref() for each in inputs}
        results = [*([] if loss is None else [loss]), *self.fetches]
        needed = ancestors(results, lambda each: each.ref() in given)
        self._used = [place for place, each in enumerate(inputs) if needed & {*each.consumers()}]
        self._uses_step = model.global_step.handle.op in needed
        return trace(
            self._of_use(inputs, model.global_step),
            self._of_use(self.host.shapes(), []),
            loss,
            self.fetches,
            model.variables,
            train_op.trained if train_op else model.graph.get_collection("trainable_variables"),
            self.host.session.run,
            train_op.effects if train_op else (),
            training=train_op is not None,
        )

    def _of_use(self, of_inputs: Sequence[Any], of_step: Any) -> list[Any]:
        return [*(of_inputs[place] for place in self._used), *([of_step] * self._uses_step)]

    def _fetches(self, boundary: Boundary) -> list[Tensor]:
        if self.model.mode == ModeKeys.EVAL:
            self._assume_on_host(list(self.model.metrics))
            return boundary.for_metrics()
        fetches = boundary.for_predictions()
        known = {each.ref() for each in (*fetches, *self.model.inputs)}
        self._assume_on_host([x.op.name for x in self.model.predictions if x.ref() not in known])
        return fetches

    def _assume_on_host(self, names: Sequence[str]) -> None:
        if names:
            self.assumptions.append(f"that the host computes {', '.join(names)}, in no time")

    def _trained_loss(self, train_op: TrainOp) -> Tensor:
        objective = train_op.objective(self.host.session)
        with self.model.graph.as_default(), self.host.session.as_default():
            self.optimizer = Optimizer(train_op.optimizer)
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
        format = self.trace.format or record.mixed_format
        if format is None:
            return "float32"
        if self.trace.format is None:
            self.assumptions.append("that the mixed policy holds, though it casts nothing here")
        format = "cbfloat16" if uses_cbfloat16(self.model.config) else format
        return f"mixed_{format}" if self.trace.float32_variables else format
