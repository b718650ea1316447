"""The names that Keras has lost since TensorFlow 1."""
