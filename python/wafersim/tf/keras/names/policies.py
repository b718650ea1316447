"""`tf.keras.mixed_precision.experimental`, in which a policy had a loss scale."""

import copy
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tf_keras.src.engine import base_layer, base_layer_utils, base_layer_v1, training, training_v1
from tf_keras.src.mixed_precision import device_compatibility_check, loss_scale_optimizer, policy

from wafersim.patching import around
from wafersim.tf.keras.names.paths import supply_in_keras

INFERRING = ("infer_float32_vars", "infer_with_float32_vars")
_RENAMED = {
    "infer": "_infer",
    "float16_with_float32_vars": "mixed_float16",
    "bfloat16_with_float32_vars": "mixed_bfloat16",
}
_LOSS_SCALES = tf.compat.v1.mixed_precision


class Policy(policy.Policy):
    """`loss_scale` is None, a number, "dynamic" or one of TensorFlow 1's `LossScale`s.

    Under `infer_float32_vars` a layer computes in the type of its first real input.
    """

    def __init__(self, name: str, loss_scale: Any = "auto") -> None:
        super().__init__(_RENAMED.get(name, name))
        if loss_scale == "auto":
            loss_scale = "dynamic" if self.name == "mixed_float16" else None
        self.loss_scale = loss_scale

    def _parse_name(self, name: str) -> Any:
        return (None, "float32") if name in INFERRING else super()._parse_name(name)

    @property
    def should_cast_variables(self) -> bool:
        return bool(self.compute_dtype != self.variable_dtype)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Policy":
        return cls(**config)


def set_policy(given: Any) -> None:
    """TensorFlow 1 took a policy without its version 2 behaviour."""
    base_layer_utils.enable_v2_dtype_behavior()
    policy.set_global_policy(Policy(given) if isinstance(given, str) else given)


def LossScaleOptimizer(optimizer: Any, loss_scale: Any) -> Any:
    if isinstance(loss_scale, _LOSS_SCALES.DynamicLossScale):
        arguments = (True, loss_scale.initial_loss_scale, loss_scale.increment_period)
    elif isinstance(loss_scale, _LOSS_SCALES.FixedLossScale):
        arguments = (False, loss_scale.get_config()["loss_scale_value"], None)
    else:
        arguments = (True, None, None) if loss_scale == "dynamic" else (False, loss_scale, None)
    return loss_scale_optimizer.BaseLossScaleOptimizer(optimizer, *arguments)


def mixed_format_of(given: Any) -> str | None:
    """The 16-bit format of a mixed policy, and None for any other."""
    if given.name in INFERRING:
        return "bfloat16" if given.compute_dtype == "bfloat16" else "float16"
    return given.compute_dtype if given.compute_dtype != given.variable_dtype else None


def _accept_old_names(original: Callable[..., None], layer: Any, dtype: Any) -> None:
    name = dtype.get("config", {}).get("name") if isinstance(dtype, dict) else dtype
    is_old = isinstance(name, str) and (name in INFERRING or name in _RENAMED)
    original(layer, Policy(name) if is_old else dtype)


def _infer_type(original: Callable[..., Any], layer: Any, *args: Any, **kwargs: Any) -> Any:
    given = getattr(layer, "_dtype_policy", None)
    if given is not None and given.name in INFERRING:
        types = (getattr(each, "dtype", None) for each in tf.nest.flatten(args[:1]))
        real = next((t for t in types if isinstance(t, tf.DType) and t.is_floating), tf.float32)
        inferred = copy.copy(given)
        inferred._compute_dtype = real.base_dtype.name
        layer._set_dtype_policy(inferred)
    return original(layer, *args, **kwargs)


def _scale_as_policy_says(original: Callable[..., Any], model: Any, optimizer: Any) -> Any:
    """Keras would scale dynamically, whatever the policy's `loss_scale`."""
    given = model._dtype_policy
    if not isinstance(given, Policy):
        return original(model, optimizer)
    optimizer = training.optimizers.get(optimizer)
    is_scaled = isinstance(optimizer, loss_scale_optimizer.BaseLossScaleOptimizer)
    if given.loss_scale is not None and not is_scaled:
        optimizer = LossScaleOptimizer(optimizer, given.loss_scale)
    model._dtype_policy = policy.Policy("float32")
    try:
        return original(model, optimizer)
    finally:
        model._dtype_policy = given


def _serialize(original: Callable[[Any], Any], given: Any) -> Any:
    """As today's policy of the same effect, so that the file loads without wafersim."""
    if isinstance(given, Policy) and given.compute_dtype is not None:
        mixed = "mixed_" if given.should_cast_variables else ""
        return original(policy.Policy(mixed + given.compute_dtype))
    return original(given)


def supply_policies() -> None:
    device_compatibility_check._logged_compatibility_check = True  # It asks for a GPU.
    names = {
        "Policy": Policy,
        "set_policy": set_policy,
        "set_global_policy": set_policy,
        "global_policy": policy.global_policy,
        "get_layer_policy": lambda layer: layer._dtype_policy,
    }
    supply_in_keras("mixed_precision", names)
    supply_in_keras(
        "mixed_precision.experimental", {**names, "LossScaleOptimizer": LossScaleOptimizer}
    )
    for layer in (base_layer.Layer, base_layer_v1.Layer):
        around(layer, "_set_dtype_policy")(_accept_old_names)
        around(layer, "__call__")(_infer_type)
    around(policy, "serialize")(_serialize)
    around(training.Model, "_get_optimizer")(_scale_as_policy_says)
    around(training_v1.Model, "_set_optimizer")(_scale_as_policy_says)
