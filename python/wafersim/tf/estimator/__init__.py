"""`tf.estimator`, which TensorFlow no longer has, and Cerebras's estimator on the simulator."""
