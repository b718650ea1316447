"""Disks that go wrong, as options for `subprocess.Popen`."""

import contextlib
import ctypes
import functools
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@functools.cache
def _library():
    """With its folder, which goes when the tests end."""
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    folder = tempfile.TemporaryDirectory()
    library, source = f"{folder.name}/disk_faults.so", Path(__file__).with_name("disk_faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library, folder


def fault(kind, moment, folder, **variables):
    """disk_faults.c has the kinds."""
    env = {
        **os.environ,
        "LD_PRELOAD": _library()[0],
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "FAULT": kind,
        "FAULT_AT": moment,
        "FAULT_FOLDER": folder.resolve(),
        **variables,
    }
    return {"env": {name: str(value) for name, value in env.items()}}


def room_for(size):
    """No file may be larger."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@contextlib.contextmanager
def read_only(folder):
    """Even for root, who gives up the right to override permissions."""
    prctl = ctypes.CDLL(None).prctl
    options = {"preexec_fn": lambda: prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)}
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o555)
    try:
        if subprocess.run(["test", "-w", folder], **options).returncode == 0:
            pytest.skip("no folder can be made read-only here")
        yield options
    finally:
        folder.chmod(0o755)


def files_in(folder):
    """The bytes of each, by its path from there."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): each.read_bytes() for each in files}


def litter_in(folder):
    return [each.name for each in folder.rglob(".*")]
