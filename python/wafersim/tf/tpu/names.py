"""Puts the TPU's stand-ins wherever scripts look for the real things."""

import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.tpu import tpu_strategy_util

from wafersim.errors import bad_input
from wafersim.patching import around
from wafersim.places import caller
from wafersim.tf.keras.origins import note_origins
from wafersim.tf.keras.targets import TPU_MARK, placement
from wafersim.tf.supply import supply
from wafersim.tf.tpu import cluster
from wafersim.tf.tpu.bfloat16 import bfloat16_scope
from wafersim.tf.tpu.rules import TPU
from wafersim.tf.tpu.strategy import TPUStrategy, keras_to_tpu_model


def _cross_shard_optimizer(opt: Any, *_: Any, **__: Any) -> Any:
    """There is one shard."""
    return opt


_RESOLVER = {"TPUClusterResolver": cluster.TPUClusterResolver}
_SYSTEM = {
    "initialize_tpu_system": cluster.initialize_tpu_system,
    "shutdown_tpu_system": cluster.connect,
}
_SCOPE = {"bfloat16_scope": bfloat16_scope}
_KERAS = {
    "keras_to_tpu_model": keras_to_tpu_model,
    "tpu_model": keras_to_tpu_model,
    "TPUDistributionStrategy": TPUStrategy,
}
_MODULES: dict[str, dict[str, Any]] = {
    "contrib.cluster_resolver": _RESOLVER,
    "contrib.cluster_resolver.python.training": _RESOLVER,
    "contrib.distribute": {"TPUStrategy": TPUStrategy, **_SYSTEM},
    "contrib.tpu": {**_SCOPE, **_KERAS, "CrossShardOptimizer": _cross_shard_optimizer},
    "contrib.tpu.python.tpu.bfloat16": _SCOPE,
    "contrib.tpu.python.tpu.keras_support": _KERAS,
    "distribute": {"TPUStrategy": TPUStrategy},
    "tpu": _SCOPE,
}
# What would open a connection, by every name that it has in any module of TensorFlow's.
_REPLACED = {
    **_RESOLVER,
    **_SYSTEM,
    **dict.fromkeys(("TPUStrategy", "TPUStrategyV1", "TPUStrategyV2"), TPUStrategy),
    **dict.fromkeys(("connect_to_cluster", "experimental_connect_to_cluster"), cluster.connect),
    **dict.fromkeys(("connect_to_remote_host", "experimental_connect_to_host"), cluster.connect),
}


def _refuse_tpu_device(original: Callable[[Any], Any], device_name: Any) -> Any:
    """TensorFlow would run the block on the host."""
    if "TPU" in str(getattr(device_name, "name", device_name)).upper():
        raise bad_input(
            f"{caller()}: tf.device cannot place single ops on the simulated TPU",
            "build the model in a TPUStrategy's scope(), and use fit or strategy.run",
        )
    return original(device_name)


def supply_tpu_names() -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith("tensorflow."):
            vars(module).update({key: _REPLACED[key] for key in _REPLACED.keys() & vars(module)})
    vars(tpu_strategy_util).update(_SYSTEM)
    for path, members in _MODULES.items():
        supply(path, members)
    around(tf.config, "list_logical_devices")(cluster.list_logical_devices)
    around(tf, "device")(_refuse_tpu_device)
    note_origins(dataset_ops.DatasetV2)
    placement.for_flags[TPU_MARK] = TPU
