"""What TensorFlow's errors say about files."""

import re
from typing import Any


def cause_of_failure(error: Any, folder: str) -> str | None:
    """Such as "No space left on device", if an `OpError` is about a file in the folder."""
    found = re.search(rf"{re.escape(folder)}.*; (.+)", error.message)
    return found[1] if found else None
