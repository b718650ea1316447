"""Calls a Keras model in a graph other than its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.framework import ops
from tf_keras.src.optimizers import optimizer_v1
from tf_keras.src.optimizers.schedules import learning_rate_schedule
from tf_keras.src.utils import version_utils

from wafersim.tf.estimator.keras.naming import names_for
from wafersim.tf.estimator.standard.model_graph import AFTER_TRAINING
from wafersim.tf.estimator.walk import Tensor, Variable

# Enters the graph, or the eager mode, in which a model was made.
Home = Callable[[], AbstractContextManager[Any]]


def is_of_a_graph(model: Any) -> bool:
    """Its class does not tell, since Keras changes that to suit the latest model."""
    return "_v1_compile_was_called" in vars(model)


@contextmanager
def borrowed(
    model: Any, home: Home, features: Any, model_dir: str | None
) -> Iterator[dict[int, Variable]]:
    """Meanwhile its weights stand for copies in the default graph, which it gives by their `id`.

    Unlike cloning, this suits any model. When training ends, the model gets the copies' values.
    """
    with home():
        if not model.built:
            model(tf.nest.map_structure(_zeros_like, features))
        counters = _counters_of(model)
        weights = [each for each in model.weights if id(each) not in counters]
        values = tf.keras.backend.batch_get_value(weights)
    copies = [
        tf.Variable(value, weight.trainable, name=name, constraint=weight.constraint)
        for weight, value, name in zip(weights, values, names_for(weights, model_dir), strict=True)
    ]

    def hand_back(session: Any) -> None:
        trained = session.run(copies)
        with home():
            tf.keras.backend.batch_set_value(list(zip(weights, trained, strict=True)))

    tf.compat.v1.add_to_collection(AFTER_TRAINING, hand_back)
    pairs = [
        *zip(weights, copies, strict=True),
        *((x, _counter_like(x)) for x in counters.values()),
    ]
    with ExitStack() as stack:
        for owner, name, value in _substitutes(model, pairs):
            stack.enter_context(mock.patch.object(owner, name, value))
        yield {id(weight): copy for weight, copy in pairs}


def optimizer_like(given: Any, home: Home | None) -> Any:
    """One for the default graph."""
    if isinstance(given, optimizer_v1.TFOptimizer):
        return given.optimizer  # Those of `tf.train` keep a state for each graph.
    if home is None:
        return given
    inner = getattr(given, "inner_optimizer", given)
    with home(), mock.patch.object(learning_rate_schedule, "serialize", lambda each, **_: each):
        settings = inner.get_config()  # A script's own schedule may have no `get_config`.
    made = type(inner).from_config(settings)
    if inner is given:
        return made
    return type(given)(made, given.dynamic, given.initial_scale, given.dynamic_growth_steps)


def _substitutes(
    model: Any, pairs: Sequence[tuple[Variable, Variable]]
) -> Iterator[tuple[Any, str, Any]]:
    for weight, copy in pairs:
        inner = getattr(weight, "_variable", weight)  # Under a mixed policy it is wrapped.
        for name in ("_handle", "_graph_element", "_in_graph_mode"):
            yield inner, name, getattr(copy, name)
    yield ops._EagerTensorBase, "__tf_tensor__", _as_constant
    yield version_utils, "should_use_v2", lambda: not is_of_a_graph(model)


def _as_constant(tensor: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return tensor if tf.executing_eagerly() else tf.constant(tensor.numpy(), dtype)


def _counters_of(model: Any) -> dict[int, Variable]:
    """Those of its metrics, which Keras lists among its weights."""
    return {id(each): each for metric in model.metrics for each in getattr(metric, "weights", ())}


def _counter_like(counter: Variable) -> Variable:
    """No checkpoint holds it, and training does not update it."""
    local = [tf.compat.v1.GraphKeys.LOCAL_VARIABLES]
    return tf.compat.v1.Variable(tf.zeros(counter.shape, counter.dtype), False, collections=local)


def _zeros_like(tensor: Tensor) -> Tensor:
    return tf.zeros([extent or 1 for extent in tensor.shape.as_list()], tensor.dtype)
