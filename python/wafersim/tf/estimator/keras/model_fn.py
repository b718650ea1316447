"""A compiled Keras model's loss, optimizer and metrics as an EstimatorSpec."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf
from tf_keras.src.engine import compile_utils

from wafersim.errors import bad_input
from wafersim.tf.estimator.keras.borrowing import borrowed, copies_of
from wafersim.tf.estimator.standard.model_graph import AFTER_TRAINING
from wafersim.tf.estimator.standard.optimizers import updates_of
from wafersim.tf.estimator.standard.spec import EstimatorSpec, ModeKeys
from wafersim.tf.estimator.walk import Op, Tensor, Variable, writes_to

v1 = tf.compat.v1
# Enters the graph, or the eager mode, in which a model was made.
Home = Callable[[], AbstractContextManager[Any]]


def spec_of(model: Any, home: Home, features: Any, labels: Any, mode: str) -> EstimatorSpec:
    """The model gets the trained weights back."""
    if mode != ModeKeys.PREDICT and getattr(model, "optimizer", None) is None:
        raise bad_input(
            f"the Keras model '{model.name}' has no loss and no optimizer",
            "call model.compile(optimizer=..., loss=...) before you convert it",
        )
    features = _in_order(model, features)
    with home():
        if not model.built:
            model(tf.nest.map_structure(_zeros_like, features))
        variables = _distinct(model)
        values = tf.keras.backend.batch_get_value(variables)
        optimizer = model.optimizer and model.optimizer.get_config()
    copies = copies_of(variables, values)

    def hand_back(session: Any) -> None:
        trained = session.run(copies)
        with home():
            tf.keras.backend.batch_set_value(list(zip(variables, trained, strict=True)))

    v1.add_to_collection(AFTER_TRAINING, hand_back)
    with borrowed(model, variables, copies):
        outputs = model(features, training=mode == ModeKeys.TRAIN)
        predictions = _by_name(model, outputs)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions)
        loss = _loss(model, labels, outputs)
        if mode == ModeKeys.EVAL:
            metrics = _metrics(model, labels, outputs)
            return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
        trainable = {id(each) for each in model.trainable_weights}
    trained = [c for each, c in zip(variables, copies, strict=True) if id(each) in trainable]
    fresh = type(model.optimizer).from_config(optimizer)
    return EstimatorSpec(mode, predictions, loss, _train_op(fresh, loss, trained, copies))


def _distinct(model: Any) -> list[Variable]:
    """Once it has been fitted, the counters of its metrics are among its weights."""
    counters = {id(each) for metric in model.metrics for each in getattr(metric, "weights", ())}
    return [each for each in model.weights if id(each) not in counters]


def _zeros_like(tensor: Tensor) -> Tensor:
    return tf.zeros([extent or 1 for extent in tensor.shape.as_list()], tensor.dtype)


def _in_order(model: Any, features: Any) -> Any:
    """A dict goes by the names of the model's inputs, unless it has only one entry."""
    names = getattr(model, "input_names", None)
    if not isinstance(features, Mapping) or isinstance(_declared_inputs(model), Mapping):
        return features
    if names and features.keys() >= set(names):
        return features[names[0]] if len(names) == 1 else [features[name] for name in names]
    takes_one = isinstance(model, tf.keras.Sequential) or len(names or ()) == 1
    return next(iter(features.values())) if takes_one and len(features) == 1 else features


def _declared_inputs(model: Any) -> Any:
    return getattr(model, "_nested_inputs", None)


def _by_name(model: Any, outputs: Any) -> Mapping[str, Tensor]:
    if isinstance(outputs, Mapping):
        return outputs
    names = model.output_names or compile_utils.create_pseudo_output_names(outputs)
    return dict(zip(names, tf.nest.flatten(outputs), strict=True))


def _loss(model: Any, labels: Any, outputs: Any) -> Tensor:
    given = getattr(model, "compiled_loss", None)
    weights = given._user_loss_weights if given else model.loss_weights
    losses = compile_utils.LossesContainer(model.loss, weights, model.output_names)
    return losses(labels, outputs, regularization_losses=model.losses)


def _metrics(model: Any, labels: Any, outputs: Any) -> dict[str, Any]:
    def anew(metric: Any) -> Any:
        is_stateful = isinstance(metric, tf.keras.metrics.Metric)
        return type(metric).from_config(metric.get_config()) if is_stateful else metric

    given = getattr(model, "compiled_metrics", None)
    named = given._user_metrics if given else model._compile_metrics
    fresh = tf.nest.map_structure(anew, copy.copy(named))
    metrics = compile_utils.MetricsContainer(fresh, output_names=model.output_names)
    metrics.update_state(labels, outputs)
    return {metric.name: metric for metric in metrics.metrics}


def _train_op(
    optimizer: Any, loss: Tensor, trained: Sequence[Variable], variables: Sequence[Variable]
) -> Op:
    statistics = writes_to(variables)
    with tf.control_dependencies([*statistics, *updates_of(optimizer, loss, trained)]):
        return tf.group(v1.train.get_global_step().assign_add(1))
