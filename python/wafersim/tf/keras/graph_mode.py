"""Gives Keras 2's loops in a TensorFlow 1 graph functions that step on the simulator."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tf_keras.src import backend
from tf_keras.src.engine import training_utils_v1, training_v1

from wafersim.patching import around
from wafersim.script.run import current
from wafersim.tf.keras.calls import model_in_fit
from wafersim.tf.keras.steps.graph import HostFunction, StepGraph
from wafersim.tf.keras.steps.runner import Runner
from wafersim.tf.keras.targets import Target, placement

_MODES = {"train": "train", "test": "eval", "predict": "predict"}


class _Function:
    """Stands for the function that Keras has made, which would run the step in its session."""

    def __init__(self, model: Any, mode: str, target: Target, made: Any) -> None:
        self._model, self._mode, self._made = model, mode, made
        self._runner = Runner(target, model)

    def __getattr__(self, name: str) -> Any:
        """TensorBoard's callback looks at its `fetches`."""
        return getattr(self._made, name)

    def __call__(self, values: Sequence[Any]) -> Any:
        phase = backend.symbolic_learning_phase()
        pairs = zip(self._made.inputs, tf.nest.flatten(values), strict=False)
        fed = [(each, value) for each, value in pairs if each is not phase and value is not None]
        inputs = [each for each, _ in fed]
        given = {n: value for n, (_, value) in enumerate(fed) if tf.is_tensor(value)}
        batch = backend.get_session().run(given) if given else {}  # A dataset's next.
        arrays = [
            np.asarray(batch.get(n, value), each.dtype.as_numpy_dtype)
            for n, (each, value) in enumerate(fed)
        ]
        layout = " ".join(each.name for each in inputs)
        return self._runner.step(arrays, lambda: self._graph(inputs), layout)

    def _graph(self, inputs: list[tf.Tensor]) -> StepGraph:
        model, results, trains = self._model, list(self._made.outputs), self._mode == "train"
        session, phase = backend.get_session(), backend.symbolic_learning_phase()
        fixed = [(phase, trains)] if tf.is_tensor(phase) else []
        tallies = {id(each) for metric in model.metrics for each in metric.weights}

        def on_host(given: list[tf.Tensor], effects: list[tf.Operation]) -> HostFunction:
            """A metric's result depends on its update, so there are no effects besides."""
            run = session.make_callable(results, [*given, *(each for each, _ in fixed)])
            return lambda values: run(*values, *(value for _, value in fixed))

        updates = model.get_updates_for(None) + model.get_updates_for(model.inputs)
        return StepGraph(
            mode=self._mode,
            inputs=inputs,
            results=results,
            variables={each.handle.op: each for each in model.weights if id(each) not in tallies},
            effects=[getattr(each, "op", each) for each in updates] if trains else [],
            on_host=on_host,
            read=backend.batch_get_value,
            write=backend.batch_set_value,
            loss=None if self._mode == "predict" else model.total_loss,
            outputs=model.outputs,
            optimizer=model.optimizer if trains else None,
            trainable=model._collected_trainable_weights if trains else (),
            fixed=fixed,
        )


def _make_function(original: Callable[[Any], None], model: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*state_updates")  # Keras warns of its own call.
        original(model)
    name = original.__name__.split("_")[2]
    made, target = getattr(model, f"{name}_function"), placement.target_of(model)
    if target is not None and not isinstance(made, _Function):
        setattr(model, f"{name}_function", _Function(model, _MODES[name], target, made))


def _validate_after_last_step(original: Callable[..., bool], *args: Any) -> bool:
    """These loops leave out the validation of an epoch that `--steps` has cut short."""
    if current().steps_left == 0 and (model := model_in_fit()) is not None:
        model.stop_training = False
    return original(*args)


def replace_graph_functions() -> None:
    for name in _MODES:
        around(training_v1.Model, f"_make_{name}_function")(_make_function)
    around(training_utils_v1, "should_run_validation")(_validate_after_last_step)
