"""A stand-in for `tf.estimator`, which runs on the host."""
