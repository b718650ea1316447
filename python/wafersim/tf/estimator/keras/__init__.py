"""A Keras model as a `model_fn`."""
