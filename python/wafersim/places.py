"""Places in the user's own code."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from types import FrameType

from wafersim.native import PACKAGE


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    module: str = ""  # The path of a module or a layer, such as `blocks.0.attention`.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@cache
def is_users(file: str) -> bool:
    """Whether a source file is neither wafersim's, nor Python's, nor an installed package's."""
    if file.startswith("<"):
        return file == "<stdin>" or file.startswith("<ipython")
    path = os.path.realpath(file)
    others = [os.path.realpath(folder) for folder in (PACKAGE, sysconfig.get_path("stdlib"))]
    installed = {"site-packages", "dist-packages"} & set(path.split(os.sep))
    return not installed and not any(path.startswith(folder + os.sep) for folder in others)


@cache
def shown(file: str) -> str:
    """From the current folder, if it lies within."""
    relative = os.path.relpath(file)
    return file if relative.startswith("..") or file.startswith("<") else relative


def first_of_users(frames: Iterable[tuple[str, int]], module: str = "") -> Place | None:
    """Among files and lines, which come innermost first."""
    return next((Place(shown(file), line, module) for file, line in frames if is_users(file)), None)


def caller(module: str = "") -> Place | None:
    """The innermost line of the user's that is now running."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame and Place(shown(frame.f_code.co_filename), frame.f_lineno, module)


def script_name() -> str:
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return shown(file) if file and is_users(file) else "model"
