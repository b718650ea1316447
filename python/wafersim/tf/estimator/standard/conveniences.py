"""The smaller names of `tf.estimator`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from wafersim.tf.estimator.standard.estimator import HostEstimator
from wafersim.tf.estimator.standard.model_graph import Function


class ProfilerHook(tf.compat.v1.train.ProfilerHook):
    """TensorFlow's opens its file when it is made, which eager execution does not allow."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._arguments = (save_steps, save_secs, output_dir or ".", show_dataflow, show_memory)

    def begin(self) -> None:
        super().__init__(*self._arguments)
        super().begin()


class TrainSpec(NamedTuple):
    input_fn: Function
    max_steps: int | None = None
    hooks: Sequence[Any] | None = None
    saving_listeners: Sequence[Any] | None = None


class EvalSpec(NamedTuple):
    input_fn: Function
    steps: int | None = 100
    name: str | None = None
    hooks: Sequence[Any] | None = None
    exporters: None = None
    start_delay_secs: float = 120
    throttle_secs: float = 600


def train_and_evaluate(
    estimator: HostEstimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[dict[str, Any], list[Any]]:
    """Evaluates once, when training has ended."""
    if eval_spec.exporters:
        raise ValueError("wafersim has no exporters: call export_saved_model afterwards")
    estimator.train(**train_spec._asdict())
    input_fn, steps, name, hooks = eval_spec[:4]
    return estimator.evaluate(input_fn, steps, hooks, name=name), []


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    if not isinstance(shuffle, bool):
        raise ValueError("numpy_input_fn needs shuffle=True or shuffle=False")

    def arrays(given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: np.asarray(each) for name, each in given.items()}
        return np.asarray(given)

    def input_fn() -> Any:
        rows = tf.data.Dataset.from_tensor_slices(
            arrays(x) if y is None else (arrays(x), arrays(y))
        )
        rows = rows.shuffle(queue_capacity) if shuffle else rows
        return rows.repeat(num_epochs).batch(batch_size)

    return input_fn
