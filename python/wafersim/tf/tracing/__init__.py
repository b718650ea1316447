"""The one path from TensorFlow to the simulator. docs/tensorflow.md follows a graph along it."""

from wafersim.tf.tracing.origins import watch
from wafersim.tf.tracing.traces import Trace, trace

__all__ = ["Trace", "trace", "watch"]
