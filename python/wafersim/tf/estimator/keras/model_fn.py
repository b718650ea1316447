"""A compiled Keras model's loss, optimizer and metrics as an EstimatorSpec."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import tensorflow as tf
from tf_keras.src.engine import compile_utils

from wafersim.errors import bad_input
from wafersim.places import first_of_users
from wafersim.tf.estimator.keras.borrowing import Home, borrowed, optimizer_like
from wafersim.tf.estimator.standard.optimizers import updates_of
from wafersim.tf.estimator.standard.spec import EstimatorSpec, ModeKeys
from wafersim.tf.estimator.walk import Op, Tensor, Variable, writes_to

v1 = tf.compat.v1
_STEPS = {  # The methods by which a model's class can change what Keras does.
    ModeKeys.TRAIN: ("train_step", "compute_loss"),
    ModeKeys.EVAL: ("test_step", "compute_loss"),
    ModeKeys.PREDICT: ("predict_step",),
}


def spec_of(
    model: Any, home: Home | None, features: Any, labels: Any, mode: str, model_dir: str | None
) -> EstimatorSpec:
    """A model without a `home` has been made in this very graph."""
    _check_compiled(model, mode)
    features = _in_order(model, features)
    with ExitStack() as stack:
        copies = stack.enter_context(borrowed(model, home, features, model_dir)) if home else {}
        outputs = model(features, training=mode == ModeKeys.TRAIN)
        predictions = _by_name(model, outputs)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions)
        loss = _loss(model, labels, outputs)
        if mode == ModeKeys.EVAL:
            metrics = _metrics(model, labels, outputs) | _metrics_of_layers(model, copies)
            return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
    trained = [copies.get(id(each), each) for each in model.trainable_weights]
    optimizer = optimizer_like(model.optimizer, home)
    return EstimatorSpec(mode, predictions, loss, _train_op(optimizer, loss, trained))


def _check_compiled(model: Any, mode: str) -> None:
    for name in _STEPS[mode]:
        code = inspect.unwrap(getattr(model, name)).__code__
        if place := first_of_users([(code.co_filename, code.co_firstlineno)]):
            raise bad_input(
                f"{place}: an estimator takes its loss from `compile`, and never calls {name}",
                "give the loss to `compile` or `add_loss`, or write an Estimator's model_fn",
            )
    if mode != ModeKeys.PREDICT and getattr(model, "optimizer", None) is None:
        raise bad_input(
            f"the Keras model '{model.name}' has no loss and no optimizer",
            "call model.compile(optimizer=..., loss=...) before you convert it",
        )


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
    # Outside a `tf.function`, layers keep what they gave to `add_loss` in earlier graphs.
    added = [each for each in model.losses if each.graph is v1.get_default_graph()]
    return losses(labels, outputs, regularization_losses=added)


def _metrics(model: Any, labels: Any, outputs: Any) -> dict[str, Any]:
    def anew(metric: Any) -> Any:
        is_stateful = isinstance(metric, tf.keras.metrics.Metric)
        return type(metric).from_config(metric.get_config()) if is_stateful else metric

    given = getattr(model, "compiled_metrics", None)
    plain = given._user_metrics if given else model._compile_metrics
    weighted = given._user_weighted_metrics if given else model._compile_weighted_metrics
    fresh = tf.nest.map_structure(anew, (plain, weighted))
    metrics = compile_utils.MetricsContainer(*fresh, output_names=model.output_names)
    metrics.update_state(labels, outputs)
    return {metric.name: metric for metric in metrics.metrics}


def _metrics_of_layers(model: Any, copies: Mapping[int, Variable]) -> dict[str, Any]:
    """Those that its `call` has updated, as `add_metric` does."""
    found = {}
    for metric in model.metrics:
        counters = [copies[id(x)] for x in getattr(metric, "weights", ()) if id(x) in copies]
        if updates := writes_to(counters):
            found[metric.name] = metric.result(), tf.group(updates)
    return found


def _train_op(optimizer: Any, loss: Tensor, trained: Sequence[Variable]) -> Op:
    statistics = writes_to(v1.global_variables())
    with tf.control_dependencies([*statistics, *updates_of(optimizer, loss, trained)]):
        return tf.group(v1.train.get_or_create_global_step().assign_add(1))
