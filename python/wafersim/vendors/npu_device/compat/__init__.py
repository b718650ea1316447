"""TensorFlow 1's style, in TensorFlow 2."""

import tensorflow as tf
from tensorflow.python.util import deprecation

from wafersim.tf.ascend.port import port


def enable_v1() -> None:
    with deprecation.silence():
        tf.compat.v1.disable_v2_behavior()
    tf.compat.v1.enable_control_flow_v2()  # The same values, in loops that can be traced.
    port.is_v1_enabled = True
