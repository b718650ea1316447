"""`tf.estimator`, which TensorFlow no longer has, and Cerebras's estimator on the simulator."""

# Loading TensorFlow installs these modules, so none of them may be the one that begins to load it.
import tensorflow  # noqa: F401
