"""Cerebras's `cerebras.framework`."""
