"""What scripts import with a star."""

import os
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import config_pb2, rewriter_config_pb2
from tensorflow.core.protobuf.rewriter_config_pb2 import RewriterConfig

from wafersim.tf.ascend.port import OPTIMIZER, port
from wafersim.tf.keras.steps.update import unwrapped

__all__ = [
    "ExponentialUpdateLossScaleManager",
    "FixedLossScaleManager",
    "KerasDistributeOptimizer",
    "NPUDistributedOptimizer",
    "NPULossScaleOptimizer",
    "RewriterConfig",
    "close_session",
    "config_pb2",
    "get_npu_local_rank_id",
    "get_npu_rank_id",
    "get_npu_rank_size",
    "get_rank_id",
    "get_rank_size",
    "npu_callbacks_append",
    "npu_clear_session",
    "npu_config_proto",
    "npu_distributed_optimizer_wrapper",
    "npu_keras_optimizer",
    "npu_session_config_init",
    "npu_tf_optimizer",
    "os",
    "rewriter_config_pb2",
    "set_keras_session_npu_config",
    "tf",
]


def npu_config_proto(config_proto: Any = None) -> Any:
    """Does to a session's configuration what the rules ask."""
    is_given = isinstance(config_proto, config_pb2.ConfigProto)
    config = config_proto if is_given else config_pb2.ConfigProto()
    options = config.graph_options.rewrite_options
    if all(each.name != OPTIMIZER for each in options.custom_optimizers):
        options.custom_optimizers.add().name = OPTIMIZER
    options.remapping = options.memory_optimization = RewriterConfig.OFF
    config.allow_soft_placement = True
    return config


def npu_session_config_init(session_config: Any = None) -> Any:
    return npu_config_proto(session_config)


def set_keras_session_npu_config(config: Any = None) -> Any:
    session = tf.compat.v1.Session(config=npu_config_proto(config))
    tf.keras.backend.set_session(session)
    return session


def npu_clear_session(config: Any = None) -> None:
    tf.keras.backend.clear_session()
    set_keras_session_npu_config(config)


def close_session(sess: Any) -> None:
    sess.close()


class FixedLossScaleManager:
    def __init__(self, loss_scale: float, enable_overflow_check: bool = True) -> None:
        self.keys: dict[str, Any] = {"precision.loss_scale": loss_scale}


class ExponentialUpdateLossScaleManager:
    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        scaling = {
            "initial": init_loss_scale,
            "steps_per_increase": incr_every_n_steps,
            "overflows_per_decrease": decr_every_n_nan_or_inf,
            "increase_factor": incr_ratio,
            "decrease_factor": decr_ratio,
        }
        self.keys = {"precision.loss_scale": "dynamic", "precision.loss_scaling": scaling}


def NPULossScaleOptimizer(opt: Any, loss_scale_manager: Any, is_distributed: bool = False) -> Any:
    """The same optimizer: it is the chip that scales."""
    port.loss_scaling[unwrapped(opt)] = loss_scale_manager.keys
    return opt


# There is one chip, so there is nothing to distribute.


def npu_keras_optimizer(optimizer: Any, *_: Any, **__: Any) -> Any:
    return optimizer


def npu_callbacks_append(callbacks_list: Any = ()) -> list[Any]:
    return list(callbacks_list or ())


def get_rank_id(group: str = "") -> int:
    return 0


def get_rank_size(group: str = "") -> int:
    return 1


KerasDistributeOptimizer = NPUDistributedOptimizer = npu_keras_optimizer
npu_tf_optimizer = npu_distributed_optimizer_wrapper = npu_keras_optimizer
get_npu_rank_id = get_npu_local_rank_id = get_rank_id
get_npu_rank_size = get_rank_size
