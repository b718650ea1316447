"""Loads the compiled part, and says which package to install if the system lacks a library."""

import importlib
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["PACKAGE", "core", "lack_of_libraries", "shipped_file"]

PACKAGE = Path(__file__).parent

# The runtime packages change their names from one Debian to the next. These do not.
_PACKAGE_OF_LIBRARY = {
    "libcrypto": "libssl-dev",
    "libfmt": "libfmt-dev",
    "libhdf5": "libhdf5-dev",
    "libhwy": "libhwy-dev",
    "libjemalloc": "libjemalloc-dev",
    "libonnx": "libonnx-dev",
    "libprotobuf": "libprotobuf-dev",
    "libsystemc": "libsystemc-dev",
    "libyaml-cpp": "libyaml-cpp-dev",
    "libz.": "zlib1g-dev",
    "libzip": "libzip-dev",
}


def lack_of_libraries(binary: str | Path) -> str | None:
    """What to tell the user if it cannot be loaded. The loader names only the first library."""
    try:
        listing = subprocess.run(["ldd", binary], capture_output=True, text=True).stdout
    except OSError:
        return None
    libraries = sorted(set(re.findall(r"(lib\S+) => not found", listing)))
    packages = {
        package
        for stem, package in _PACKAGE_OF_LIBRARY.items()
        if any(library.startswith(stem) for library in libraries)
    }
    if not packages:
        return None
    return (
        f"wafersim needs libraries that this system lacks: {', '.join(libraries)}\n"
        f"  fix: as root, run: apt-get install {' '.join(sorted(packages))}\n"
        "  If they are there in another version, build wafersim on this system: pip install ."
    )


def _explained(error: ImportError) -> ImportError:
    if isinstance(error, ModuleNotFoundError):
        return ImportError(
            "wafersim's compiled part is missing\n"
            "  fix: run `pip install .` or `scripts/test` in its checkout"
        )
    lack = lack_of_libraries(str(error.path))
    return ImportError(lack) if lack else error


if TYPE_CHECKING:
    from wafersim import _core as core
else:
    try:
        core = importlib.import_module("wafersim._core")
    except ImportError as failure:
        # To the commands a traceback would add nothing.
        if Path(sys.argv[0]).name == "wafersim" or sys.argv[0] == "-m":
            print(f"error: {_explained(failure)}", file=sys.stderr)
            sys.exit(2)
        raise _explained(failure) from None
    core.set_install_prefix(PACKAGE)


def shipped_file(path: str) -> Path:
    """One of wafersim's own, such as `workloads/data/iris.csv`."""
    installed = PACKAGE / "share" / "wafersim"
    return (installed if installed.is_dir() else PACKAGE.parents[1]) / path
