"""One step of Keras, shared between the chip and the host."""
