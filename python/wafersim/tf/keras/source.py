"""The script's text. A check ends before training, and so has to read what follows."""

import ast
import linecache
import sys
from collections.abc import Iterator

from wafersim.places import is_users


def nodes_in(file: str) -> Iterator[ast.AST]:
    return ast.walk(ast.parse("".join(linecache.getlines(file))))


def users_files() -> list[str]:
    """Those that have been loaded."""
    spaces = (getattr(each, "__dict__", {}) for each in list(sys.modules.values()))
    files = (str(each.get("__file__")) for each in spaces)
    return [each for each in files if each.endswith(".py") and is_users(each)]
