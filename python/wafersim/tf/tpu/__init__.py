"""Keras on a TPU. See docs/flow-tpu.md."""
