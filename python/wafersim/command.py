"""The command `wafersim` that pip installs."""

import os
import signal
import sys
from typing import NoReturn

from wafersim.native import PACKAGE, lack_of_libraries


def main() -> NoReturn:
    program = PACKAGE / "bin" / "wafersim"
    if not program.exists():
        program = PACKAGE.parents[1] / "build" / "wafersim"  # The package lies in its checkout.
    if lack := lack_of_libraries(program):
        print(f"error: {lack}", file=sys.stderr)
        sys.exit(2)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["wafersim", *sys.argv[1:]])
