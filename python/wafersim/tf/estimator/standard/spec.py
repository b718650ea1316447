"""What a `model_fn` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import tensorflow as tf

from wafersim.places import Place, caller


class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


_NEEDED = {
    ModeKeys.TRAIN: ("loss", "train_op"),
    ModeKeys.EVAL: ("loss",),
    ModeKeys.PREDICT: ("predictions",),
}


@dataclass(eq=False)
class EstimatorSpec:
    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Mapping[str, Any] | None = None
    export_outputs: Mapping[str, Any] | None = None
    training_chief_hooks: Iterable[Any] | None = None
    training_hooks: Iterable[Any] | None = None
    scaffold: Any = None
    evaluation_hooks: Iterable[Any] | None = None
    prediction_hooks: Iterable[Any] | None = None
    place: Place | None = field(default_factory=caller, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.mode not in _NEEDED:
            raise ValueError(f"the mode is {self.mode!r}: give one of tf.estimator.ModeKeys")
        for name in _NEEDED[self.mode]:
            if getattr(self, name) is None:
                raise ValueError(f"an EstimatorSpec for the mode '{self.mode}' needs `{name}`")
        if self.loss is not None:
            self.loss = _scalar(tf.convert_to_tensor(self.loss))

    def _replace(self, **changes: Any) -> Self:
        """The original was a named tuple."""
        return replace(self, **changes)

    @property
    def hooks(self) -> list[Any]:
        """Those of its own mode."""
        given = {
            ModeKeys.TRAIN: (self.training_hooks, self.training_chief_hooks),
            ModeKeys.EVAL: (self.evaluation_hooks,),
            ModeKeys.PREDICT: (self.prediction_hooks,),
        }
        return [hook for hooks in given[self.mode] for hook in hooks or ()]

    def make_metrics(self) -> Mapping[str, Any]:
        """For evaluation."""
        return self.eval_metric_ops or {}


def _scalar(loss: Any) -> Any:
    if loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"the loss has the shape {loss.shape}: reduce it to one number")
    return loss if loss.shape.rank == 0 else tf.reshape(loss, [])
