"""Loss scaling."""

from typing import Any

import tensorflow as tf


def NpuLossScaleOptimizer(*args: Any, **kwargs: Any) -> Any:
    """Keras's own: the simulated chip reads its status flag under either."""
    return tf.keras.mixed_precision.LossScaleOptimizer(*args, **kwargs)
