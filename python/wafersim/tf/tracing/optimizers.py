"""From an optimizer of TensorFlow 1, Keras 2 or Keras 3 to a workload's keys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.errors import Error, bad_input
from wafersim.tf.tracing import raw

_FRAMEWORKS = ("tensorflow.", "tf_keras.", "keras.")
_UPDATES = ("update_step", "apply_gradients", "apply", "_resource_apply_dense", "_apply_dense")
_CLIPPING = ("clipvalue", "clipnorm", "global_clipnorm")
_WITHOUT_COUNTERPART = (
    "use_ema",
    "gradient_accumulation_steps",
    "gradient_transformers",
    "_exclude_from_weight_decay",
    "_exclude_from_weight_decay_names",
    "_exclude_from_weight_decay_pattern",
)
_USUAL_SCALING = {"initial": 2**15, "steps_per_increase": 2000}


@dataclass(frozen=True)
class _Kind:
    type: str
    arguments: Mapping[str, str]  # The workload's keys, and the optimizer's attributes.
    slots: Mapping[str, str]  # The device's, and the optimizer's.
    fixed: Mapping[str, Any] = field(default_factory=dict)


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_BETAS = _same("beta_1 beta_2 epsilon")
_OF_SGD = _same("momentum nesterov")
_OF_ADAM = _BETAS | _same("amsgrad")
_OF_RMSPROP = _same("rho momentum epsilon centered")
_OF_ADAGRAD = _same("initial_accumulator_value epsilon")
_MOMENTS = {"momentum": "_momentums", "velocity": "_velocities"}
_M_AND_V = {"momentum": "m", "velocity": "v"}
_RMS = {"velocity": "rms", "momentum": "momentum", "average_gradient": "mg"}

# These keep each slot in a list.
_KERAS = {
    "SGD": _Kind("sgd", _OF_SGD, {"momentum": "momentums"}),
    "Adam": _Kind("adam", _OF_ADAM, _MOMENTS | {"velocity_hat": "_velocity_hats"}),
    "AdamW": _Kind("adamw", _OF_ADAM, _MOMENTS | {"velocity_hat": "_velocity_hats"}),
    "RMSprop": _Kind("rmsprop", _OF_RMSPROP, _MOMENTS | {"average_gradient": "_average_gradients"}),
    "Adagrad": _Kind("adagrad", _OF_ADAGRAD, {"accumulator": "_accumulators"}),
    "Adadelta": _Kind(
        "adadelta",
        _same("rho epsilon"),
        {
            "accumulated_grad": "_accumulated_grads",
            "accumulated_delta_var": "_accumulated_delta_vars",
        },
    ),
    "Adamax": _Kind("adamax", _BETAS, {"momentum": "_m", "norm": "_u"}),
    "Nadam": _Kind("nadam", _BETAS, _MOMENTS),
}
# Keras 2's legacy optimizers and TensorFlow 1's, which have `get_slot`.
_OLDER = {
    "SGD": _Kind("sgd", _OF_SGD, _same("momentum")),
    "Adam": _Kind("adam", _OF_ADAM, _M_AND_V | {"velocity_hat": "vhat"}),
    "RMSprop": _Kind("rmsprop", _OF_RMSPROP, _RMS),
    "Adagrad": _Kind(
        "adagrad",
        _OF_ADAGRAD | {"initial_accumulator_value": "_initial_accumulator_value"},
        _same("accumulator"),
        {"convention": "pytorch"},
    ),
    "Adadelta": _Kind(
        "adadelta",
        _same("rho epsilon"),
        {"accumulated_grad": "accum_grad", "accumulated_delta_var": "accum_var"},
    ),
    "Adamax": _Kind("adamax", _BETAS, {"momentum": "m", "norm": "v"}),
    "Nadam": _Kind("nadam", _BETAS | {"momentum_decay": "_initial_decay"}, _M_AND_V),
    "GradientDescentOptimizer": _Kind("sgd", {}, {}),
    "MomentumOptimizer": _Kind(
        "sgd",
        {"momentum": "_momentum", "nesterov": "_use_nesterov"},
        _same("momentum"),
        {"rate_after_momentum": True},
    ),
    "AdamOptimizer": _Kind(
        "adam", {"beta_1": "_beta1", "beta_2": "_beta2", "epsilon": "_epsilon"}, _M_AND_V
    ),
    "RMSPropOptimizer": _Kind(
        "rmsprop",
        {"rho": "_decay", "momentum": "_momentum", "epsilon": "_epsilon", "centered": "_centered"},
        _RMS,
    ),
    "AdagradOptimizer": _Kind(
        "adagrad",
        {"initial_accumulator_value": "_initial_accumulator_value"},
        _same("accumulator"),
        {"epsilon": 0},
    ),
    "AdadeltaOptimizer": _Kind(
        "adadelta",
        {"rho": "_rho", "epsilon": "_epsilon"},
        {"accumulated_grad": "accum", "accumulated_delta_var": "accum_update"},
    ),
}


class Optimizer:
    """Raises an InputError that names what has no counterpart."""

    def __init__(self, given: Any) -> None:
        self.inner, scaling = _unwrapped(given)
        self._kind = _kind_of(self.inner)
        self._first_settings = self._settings()
        self.keys: dict[str, Any] = {"optimizer": dict(self._first_settings), **scaling}

    def changed_settings(self) -> list[str]:
        """Since it was translated, apart from the learning rate."""
        now, first = self._settings(), self._first_settings
        names = sorted((now.keys() | first.keys()) - {"learning_rate"})
        return [name for name in names if now.get(name) != first.get(name)]

    @property
    def rate_tensor(self) -> Any:
        """The tensor or variable of a graph that gives the learning rate, if one does."""
        rate = self._rate()
        return rate if tf.is_tensor(rate) and _is_in_graph(rate) else None

    def learning_rate(self, step: int, run: Callable[[Any], Any] | None = None) -> float:
        """After so many updates. `run`, such as a session's, evaluates `rate_tensor`."""
        rate = self._rate()
        if run is not None and self.rate_tensor is not None:
            rate = run(rate)
        elif hasattr(rate, "get_config"):  # A schedule.
            with raw.eager_mode():
                rate = rate(tf.constant(step, tf.float32 if self._is_older else tf.int64))
        decay = 0 if self._kind.type == "nadam" else vars(self.inner).get("_initial_decay", 0)
        return float(self._number(rate, "learning rate") / (1 + decay * step))

    def slots(self, variable: Any) -> dict[str, Any]:
        """The variables that it has made so far for this one, by a device's names for them.

        They should be written to the device before its first step, since not all start at 0.
        """
        found = {ours: self._slot(variable, theirs) for ours, theirs in self._kind.slots.items()}
        return {name: slot for name, slot in found.items() if slot is not None}

    @property
    def _is_older(self) -> bool:
        return hasattr(self.inner, "get_slot")

    def _slot(self, variable: Any, name: str) -> Any:
        try:
            if self._is_older:
                return self.inner.get_slot(variable, name)
            places = getattr(self.inner, "_index_dict", None)
            places = places or self.inner._trainable_variables_indices
            return getattr(self.inner, name)[places[self.inner._var_key(variable)]]
        except (AttributeError, LookupError):
            return None

    def _attribute(self, name: str) -> Any:
        """Without making variables of the legacy optimizers' settings."""
        settings = vars(self.inner).get("_hyper", {})
        return settings[name] if name in settings else getattr(self.inner, name, None)

    def _rate(self) -> Any:
        rates = map(self._attribute, ("_learning_rate", "_lr", "learning_rate"))
        rate = next(each for each in rates if each is not None)
        return rate() if callable(rate) and not hasattr(rate, "get_config") else rate

    def _number(self, given: Any, what: str) -> Any:
        value = given() if callable(given) else given
        if tf.is_tensor(value) and _is_in_graph(value):
            value = tf.get_static_value(getattr(value, "initial_value", value))
        if value is None:
            raise _refusal(self.inner, f"with a {what} that is not constant", "give it a number")
        number = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
        return float(str(number)) if number.dtype == np.float32 else number.item()

    def _settings(self) -> dict[str, Any]:
        if used := [name for name in _WITHOUT_COUNTERPART if self._attribute(name)]:
            raise _refusal(self.inner, f"with {used[0].strip('_')}", "leave that out")
        optional = [name for name in (*_CLIPPING, "weight_decay") if self._attribute(name)]
        names = {**self._kind.arguments, **_same(" ".join(optional))}
        settings = {key: self._number(self._attribute(name), key) for key, name in names.items()}
        if len(clipping := [name for name in _CLIPPING if name in settings]) > 1:
            raise _refusal(self.inner, f"with both {' and '.join(clipping)}", "keep one")
        if self._kind.type == "adamw":
            settings.setdefault("weight_decay", 0)
        if self._kind is _OLDER["RMSprop"] and not settings["momentum"]:
            settings["convention"] = "pytorch"
        if self.rate_tensor is None or tf.get_static_value(self.rate_tensor) is not None:
            settings["learning_rate"] = self.learning_rate(0)
        return {"type": self._kind.type, **settings, **self._kind.fixed}


def _is_in_graph(tensor: Any) -> bool:
    return bool(tf.is_symbolic_tensor(getattr(tensor, "handle", tensor)))


def _refusal(optimizer: Any, detail: str, fix: str) -> Error:
    cause = f"the optimizer {type(optimizer).__name__} {detail}".strip()
    return bad_input(f"{cause} has no counterpart in wafersim", fix)


def _kind_of(optimizer: Any) -> _Kind:
    kinds = _OLDER if hasattr(optimizer, "get_slot") else _KERAS
    for each in type(optimizer).__mro__:
        is_frameworks = each.__module__.startswith(_FRAMEWORKS)
        if is_frameworks and each.__name__ in kinds:
            return kinds[each.__name__]
        if is_frameworks or any(name in vars(each) for name in _UPDATES):
            break
    is_v1 = isinstance(optimizer, tf.compat.v1.train.Optimizer)
    known = [name for name in kinds if name.endswith("Optimizer") == is_v1]
    raise _refusal(optimizer, "", f"use one of {', '.join(known)}")


def _unwrapped(optimizer: Any) -> tuple[Any, dict[str, Any]]:
    """The optimizer that updates, and the keys for the loss scale."""
    if isinstance(optimizer, tf.compat.v1.tpu.CrossShardOptimizer):
        return _unwrapped(optimizer._opt)
    if isinstance(optimizer, tf.compat.v1.mixed_precision.MixedPrecisionLossScaleOptimizer):
        return _unwrapped(optimizer._optimizer)[0], loss_scale_keys(optimizer._loss_scale)
    if (inner := getattr(optimizer, "inner_optimizer", None)) is None:
        return optimizer, loss_scale_keys(getattr(optimizer, "loss_scale_factor", None))
    if not getattr(optimizer, "dynamic", True):
        return inner, loss_scale_keys(optimizer.initial_scale)
    return inner, _dynamic(optimizer.initial_scale, optimizer.dynamic_growth_steps)


def loss_scale_keys(scale: Any) -> dict[str, Any]:
    """For None, a number, "dynamic" or one of TensorFlow 1's `LossScale`s."""
    if isinstance(scale, tf.compat.v1.mixed_precision.DynamicLossScale):
        return _dynamic(scale.initial_loss_scale, scale.increment_period, scale.multiplier)
    if isinstance(scale, tf.compat.v1.mixed_precision.FixedLossScale):
        scale = scale.get_config()["loss_scale_value"]
    return {"precision.loss_scale": scale or "none"}


def _dynamic(initial: float, steps: int, factor: float = 2) -> dict[str, Any]:
    """The chip's rule holds wherever the script has left a default."""
    given = {"initial": initial, "steps_per_increase": steps}
    changes = {key: value for key, value in given.items() if value != _USUAL_SCALING[key]}
    if factor != 2:
        changes |= {"increase_factor": factor, "decrease_factor": 1 / factor}
    scaling = {f"precision.loss_scaling.{key}": value for key, value in changes.items()}
    return {"precision.loss_scale": "dynamic", **scaling}
