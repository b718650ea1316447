"""Keras on an Ascend. See docs/flow-ascend.md."""
