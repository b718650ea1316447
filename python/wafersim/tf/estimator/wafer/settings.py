"""Cerebras's kinds of configuration and of spec."""

import inspect
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from wafersim.tf.estimator.standard.config import RunConfig
from wafersim.tf.estimator.standard.spec import EstimatorSpec


class CSConfig(SimpleNamespace):
    """The `csconfig` section of a Model Zoo file."""

    use_cbfloat16 = False


class CSRunConfig(RunConfig):
    """`cs_ip` selects the simulator. `stack_params` steer the vendor's compiler, and not ours."""

    def __init__(
        self,
        cs_ip: str | None = None,
        system_name: str | None = None,
        cs_config: Any = None,
        stack_params: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.cs_ip, self.system_name = cs_ip, system_name
        self.cs_config, self.stack_params = cs_config, stack_params


def address_in(config: RunConfig) -> str | None:
    return getattr(config, "cs_ip", None) or None


def uses_cbfloat16(config: RunConfig) -> bool:
    given = getattr(config, "cs_config", None)
    if isinstance(given, Mapping):
        return bool(given.get("use_cbfloat16"))
    return bool(getattr(given, "use_cbfloat16", False))


class CSEstimatorSpec(EstimatorSpec):
    def __init__(self, mode: str, host_call: Sequence[Any] | None = None, **parts: Any) -> None:
        super().__init__(mode, **parts)
        self.host_call = validate_host_call(host_call)
        if self.host_call and self.eval_metric_ops:
            raise ValueError("give host_call or eval_metric_ops, not both")

    def make_metrics(self) -> Mapping[str, Any]:
        if self.host_call:
            return host_call_to_eval_metric_ops(self.host_call)
        return super().make_metrics()


def validate_host_call(host_call: Sequence[Any] | None) -> Sequence[Any]:
    if not host_call:
        return ()
    if not (
        isinstance(host_call, tuple | list)
        and len(host_call) in (2, 3)
        and callable(host_call[0])
        and all(isinstance(each, tuple | list) for each in host_call[1:])
    ):
        raise ValueError("host_call must be (function, list of tensors), or have a second list")
    return host_call


def host_call_to_eval_metric_ops(host_call: Sequence[Any]) -> dict[str, Any]:
    """The function gets the second list too, if it has room. Only its metrics are kept."""
    function, tensors, *rest = host_call
    arguments = [*tensors, *(rest[0] if rest else ())]
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        arguments = tensors
    made = function(*arguments)
    if isinstance(made, tuple | list):
        made = {f"elem_{place}": each for place, each in enumerate(made)}
    if not isinstance(made, Mapping):
        raise ValueError(f"host_call's function gave a {type(made).__name__}: return a dict")
    return {name: each for name, each in made.items() if _is_metric(each)}


def _is_metric(made: Any) -> bool:
    is_pair = isinstance(made, tuple | list) and len(made) == 2 and tf.is_tensor(made[0])
    return is_pair or isinstance(made, tf.keras.metrics.Metric)
