"""The two ways to put a Keras model on a TPU: a strategy's scope, and a conversion."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.places import caller
from wafersim.tf.keras.origins import copy_origin
from wafersim.tf.keras.targets import placement
from wafersim.tf.tpu.cluster import TPUClusterResolver
from wafersim.tf.tpu.own_loop import OwnSteps, run_callers_in_python
from wafersim.tf.tpu.rules import TPU


class TPUStrategy:
    """Has one replica, and so hands out datasets and reduces as the default strategy does."""

    def __init__(self, tpu_cluster_resolver: Any = None, *_: Any, **__: Any) -> None:
        self.cluster_resolver = tpu_cluster_resolver or TPUClusterResolver()
        self._default = tf.distribute.get_strategy()
        self._steps = OwnSteps(TPU)
        run_callers_in_python()
        placement.uses_tpu = placement.is_explicit = True

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_default"), name)

    def scope(self) -> AbstractContextManager[None]:
        return placement.scope(TPU)

    def run(
        self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None, options: Any = None
    ) -> Any:
        return self._steps.run(fn, tuple(args), dict(kwargs or {}))

    experimental_run_v2 = run


def keras_to_tpu_model(model: Any, strategy: Any = None) -> Any:
    """A twin on the TPU. It shares the layers, so `model` has every weight that it learns."""
    if not hasattr(model, "fit"):
        cause = f"{caller()}: keras_to_tpu_model got a {type(model).__name__}"
        raise bad_input(cause, "pass a tf.keras.Model")
    twin = object.__new__(type(model))
    _share(model, twin)

    def sync_to_cpu() -> Any:
        if not model.built or getattr(model, "optimizer", None) is None:
            _share(twin, model)
        return model

    def compile(*args: Any, **kwargs: Any) -> None:
        type(twin).compile(twin, *args, **kwargs)
        sync_to_cpu()

    vars(twin).update(sync_to_cpu=sync_to_cpu, compile=compile)
    placement.uses_tpu = placement.is_explicit = True
    placement.put(twin, TPU)
    copy_origin(model, twin)
    return twin


def _share(giver: Any, taker: Any) -> None:
    """All but what decides where a model runs."""
    shared = {
        key: each for key, each in vars(giver).items() if key not in ("sync_to_cpu", "compile")
    }
    vars(taker).update(shared, train_function=None, test_function=None, predict_function=None)
