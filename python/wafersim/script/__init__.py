"""Runs scripts that were written for the vendors' APIs. See docs/scripts.md."""
