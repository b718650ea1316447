"""TensorFlow and Keras on the simulator."""
