"""`KerasModelToCerebrasEstimator`, and its relatives."""

import inspect
from collections.abc import Mapping
from typing import Any, NoReturn

import tensorflow as tf
from tensorflow.python.eager import context

from wafersim.errors import bad_input
from wafersim.places import Place, caller
from wafersim.script.run import current
from wafersim.tf.estimator.keras.borrowing import Home, is_of_a_graph
from wafersim.tf.estimator.keras.model_fn import spec_of
from wafersim.tf.estimator.standard.config import RunConfig
from wafersim.tf.estimator.standard.estimator import Path
from wafersim.tf.estimator.standard.model_graph import Function, call_with, required_arguments
from wafersim.tf.estimator.standard.spec import EstimatorSpec
from wafersim.tf.estimator.wafer import rules
from wafersim.tf.estimator.wafer.estimators import CerebrasEstimator, Estimator


def _refuse(place: Place | None, cause: str) -> NoReturn:
    current().report(rules.MODEL_FN_REQUIRED, place, cause=cause)
    current().enforce()
    raise bad_input(f"model_fn {cause}", rules.MODEL_FN_REQUIRED.fix)


def _is_of_keras_3(given: Any) -> bool:
    return any(kind.__module__.startswith("keras.") for kind in type(given).__mro__)


def _described(given: Any) -> str:
    if _is_of_keras_3(given):
        return "a model of standalone Keras, not that of `from tensorflow import keras`"
    return f"a {type(given).__name__}, not a tf.keras.Model"


class _KerasModelFn:
    """A function that makes the model is called once, and only when the model is first needed."""

    takes_weights_back = True

    def __init__(self, given: Any) -> None:
        self.place = caller()
        self._given = given
        self._model = given if isinstance(given, tf.keras.Model) else None
        self._graph = tf.compat.v1.get_default_graph()
        if given is None:
            _refuse(self.place, "is missing")
        if not callable(given) or _is_of_keras_3(given):
            _refuse(self.place, f"is {_described(given)}")

    def __call__(
        self,
        features: Any,
        labels: Any = None,
        mode: str = "train",
        params: Any = None,
        config: RunConfig | None = None,
    ) -> EstimatorSpec:
        call = (features, labels, mode, config.model_dir if config else None)
        if self._model is None and "features" in inspect.signature(self._given).parameters:
            offered = {"features": features, "labels": labels, "mode": mode, "config": config}
            made = call_with(self._given, {**offered, "params": params})
            if isinstance(made, EstimatorSpec):
                return made
            is_new = is_of_a_graph(self._checked(made)) and not self._is_outside(made)
            return spec_of(made, None if is_new else self._home_of(made), *call)
        if self._model is None:
            with context.eager_mode():
                self._model = self._checked(self._make(params))
        return spec_of(self._model, self._home_of(self._model), *call)

    def _is_outside(self, model: Any) -> bool:
        return bool(model.built and any(each.graph is self._graph for each in model.weights))

    def _home_of(self, model: Any) -> Home:
        home: Home = self._graph.as_default if is_of_a_graph(model) else context.eager_mode
        return home

    def _make(self, params: Any) -> Any:
        required = required_arguments(self._given)
        if len(required) > 1:
            _refuse(self.place, f"takes ({', '.join(required)})")
        if required:
            return self._given(params)
        return call_with(self._given, {"params": params})

    def _checked(self, made: Any) -> Any:
        if not isinstance(made, tf.keras.Model):
            _refuse(self.place, f"returned {_described(made)}")
        return made


def KerasModelToModelFn(model_fn: Any = None) -> Function:
    return _KerasModelFn(model_fn)


def KerasModelToCerebrasEstimator(
    model_fn: Any = None,
    model_dir: Path | None = None,
    compile_dir: Path | None = None,
    config: RunConfig | None = None,
    params: Mapping[str, Any] | None = None,
) -> CerebrasEstimator:
    return CerebrasEstimator(KerasModelToModelFn(model_fn), model_dir, compile_dir, config, params)


def model_to_estimator(
    keras_model: Any = None, *, model_dir: Path | None = None, config: RunConfig | None = None
) -> Estimator:
    """That of `tf.keras.estimator`, which a script uses before it is ported."""
    estimator = Estimator(KerasModelToModelFn(keras_model), model_dir, config)
    estimator.ported_as = "KerasModelToCerebrasEstimator, from cerebras.tf.cs_model_to_estimator"
    return estimator
