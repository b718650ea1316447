"""Keras models on the simulator. See docs/flow-tpu.md and docs/flow-ascend.md."""
