"""Loads the compiled part, and says which package to install if the system lacks a library."""

import importlib
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["PACKAGE", "core", "shipped_file"]

PACKAGE = Path(__file__).parent

# The runtime packages change their names from one Debian to the next. These do not.
_PACKAGE_OF_LIBRARY = {
    "libcrypto": "libssl-dev",
    "libfmt": "libfmt-dev",
    "libhdf5": "libhdf5-dev",
    "libhwy": "libhwy-dev",
    "libonnx": "libonnx-dev",
    "libprotobuf": "libprotobuf-dev",
    "libsystemc": "libsystemc-dev",
    "libyaml-cpp": "libyaml-cpp-dev",
    "libz.": "zlib1g-dev",
    "libzip": "libzip-dev",
}


def _missing_libraries(error: ImportError) -> list[str]:
    """The loader names only the first."""
    text = str(error)
    try:
        listing = subprocess.run(["ldd", str(error.path)], capture_output=True, text=True)
        text += "\n" + listing.stdout
    except OSError:
        pass
    pattern = r"(lib\S+\.so\S*?)(?:: cannot open shared object| => not found)"
    return sorted(set(re.findall(pattern, text)))


def _explained(error: ImportError) -> ImportError:
    if isinstance(error, ModuleNotFoundError):
        return ImportError(
            "wafersim's compiled part is missing\n"
            "  fix: run `pip install .` or `scripts/test` in its checkout"
        )
    libraries = _missing_libraries(error)
    packages = {
        package
        for stem, package in _PACKAGE_OF_LIBRARY.items()
        if any(library.startswith(stem) for library in libraries)
    }
    if not packages:
        return error
    return ImportError(
        f"wafersim needs libraries that this system lacks: {', '.join(libraries)}\n"
        f"  fix: as root, run: apt-get install {' '.join(sorted(packages))}\n"
        "  If they are there in another version, build wafersim on this system: pip install ."
    )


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
