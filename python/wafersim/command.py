"""The command `wafersim` that pip installs. Importing the package has checked its libraries."""

import os
import signal
import sys
from typing import NoReturn

from wafersim.native import PACKAGE


def main() -> NoReturn:
    program = PACKAGE / "bin" / "wafersim"
    if not program.exists():
        program = PACKAGE.parents[1] / "build" / "wafersim"  # The package lies in its checkout.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["wafersim", *sys.argv[1:]])
