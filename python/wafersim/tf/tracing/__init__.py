"""The one path from TensorFlow to the simulator. docs/architecture.md lists its stages."""

from wafersim.tf.tracing.advice import advise
from wafersim.tf.tracing.optimizers import Optimizer, loss_scale_keys
from wafersim.tf.tracing.origins import watch
from wafersim.tf.tracing.traces import Trace, trace

__all__ = ["Optimizer", "Trace", "advise", "loss_scale_keys", "trace", "watch"]
