"""What a `model_fn` does that its graph does not show."""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.ops import gradients_util
from tf_keras.src.engine import base_layer, base_layer_v1
from tf_keras.src.mixed_precision import loss_scale_optimizer
from tf_keras.src.optimizers import optimizer
from tf_keras.src.optimizers.legacy import optimizer_v2

from wafersim.places import Place, caller
from wafersim.tf.estimator.standard.model_graph import Function
from wafersim.tf.estimator.walk import Op, Tensor, Variable
from wafersim.tf.keras.names.policies import mixed_format_of

_OLD = "tf_keras.src.legacy_tf_layers"  # `tf.layers`, which had no policies.
_OPTIMIZERS = (
    tf.compat.v1.train.Optimizer,
    tf.compat.v1.mixed_precision.MixedPrecisionLossScaleOptimizer,
    optimizer.Optimizer,
    optimizer_v2.OptimizerV2,
    loss_scale_optimizer.LossScaleOptimizer,
    loss_scale_optimizer.LossScaleOptimizerV3,
)


@dataclass(frozen=True)
class Derivative:
    of: list[Tensor]
    gradients: list[tuple[Tensor, Variable]]
    is_weighted: bool  # It was given the gradients to start from.


@dataclass(frozen=True)
class Update:
    """A call of `apply_gradients`."""

    optimizer: Any
    gradients: list[tuple[Tensor, Variable]]
    ops: set[Op]  # Those that it made.
    place: Place | None


def _pairs(gradients: Any, variables: Any) -> list[tuple[Tensor, Variable]]:
    pairs = zip(tf.nest.flatten(gradients), tf.nest.flatten(variables), strict=True)
    return [pair for pair in pairs if pair[0] is not None]


@dataclass
class Record:
    graph: tf.Graph
    derivatives: list[Derivative] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    policies: list[Any] = field(default_factory=list)  # Of the Keras layers with weights.
    _is_updating: bool = False

    @property
    def mixed_format(self) -> str | None:
        """That of a layer's mixed policy or, if there are no layers, of the global one."""
        policies = self.policies or [tf.keras.mixed_precision.global_policy()]
        return next(filter(None, map(mixed_format_of, policies)), None)

    @contextmanager
    def kept(self) -> Iterator[None]:
        watchers: list[tuple[Any, str, Function]] = [
            (gradients_util, "_GradientsHelper", self._differentiate),
            (tf.GradientTape, "gradient", self._play_tape),
            (base_layer.Layer, "__call__", self._call_layer),
            (base_layer_v1.Layer, "__call__", self._call_layer),
            *((kind, "apply_gradients", self._update) for kind in _OPTIMIZERS),
        ]
        with ExitStack() as stack:
            for owner, name, watcher in watchers:
                watched = _wrapped(getattr(owner, name), watcher)
                stack.enter_context(mock.patch.object(owner, name, watched))
            yield

    def _differentiate(
        self, original: Function, ys: Any, xs: Any, grad_ys: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        gradients = original(ys, xs, grad_ys, *args, **kwargs)
        self._note(ys, _pairs(gradients, xs), grad_ys)
        return gradients

    def _play_tape(
        self,
        original: Function,
        tape: Any,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        gradients = original(tape, target, sources, output_gradients, *args, **kwargs)
        self._note(target, _pairs(gradients, sources), output_gradients)
        return gradients

    def _note(self, of: Any, gradients: list[tuple[Tensor, Variable]], start: Any) -> None:
        self.derivatives.append(Derivative(tf.nest.flatten(of), gradients, start is not None))

    def _call_layer(self, original: Function, layer: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(layer, *args, **kwargs)
        if getattr(layer, "_trainable_weights", None) and not layer.__module__.startswith(_OLD):
            self.policies.append(layer._dtype_policy)
        return result

    def _update(
        self, original: Function, given: Any, grads_and_vars: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Only the outermost counts, since one optimizer may wrap another."""
        if self._is_updating:
            return original(given, grads_and_vars, *args, **kwargs)
        pairs, before = list(grads_and_vars), len(self.graph.get_operations())
        self._is_updating = True
        try:
            result = original(given, pairs, *args, **kwargs)
        finally:
            self._is_updating = False
        made = set(self.graph.get_operations()[before:])
        self.updates.append(Update(given, [p for p in pairs if p[0] is not None], made, caller()))
        return result


def _wrapped(original: Function, watcher: Function) -> Function:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        return watcher(original, *args, **kwargs)

    return watched
