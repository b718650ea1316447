"""The vendors' APIs. `python -m wafersim` gives a script each of these under its own name."""
