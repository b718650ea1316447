"""A reader of the manual: a scratch folder that looks like a built checkout, and a shell in it."""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
from manual import ROOT
from manual_examples import first_missing_line

PROGRAM = Path(os.environ.get("WAFERSIM", ROOT / "build" / "wafersim")).resolve()
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python")}

_SAVE_KERAS_MODEL = """
import sys, keras
layers = [keras.Input((4,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(3)]
keras.Sequential(layers).save(sys.argv[1])
"""


def _keras_model(path):
    subprocess.run([sys.executable, "-c", _SAVE_KERAS_MODEL, path], check=True, capture_output=True)


def _onnx_model(path):
    import onnx

    text = """<ir_version: 8, opset_import: ["" : 17]>
        model (float[batch, 2] x) => (float[batch, 2] y) <float[2, 2] w = {1, 2, 3, 4}>
        { y = MatMul(x, w) }"""
    onnx.save(onnx.parser.parse_model(text), path)


def _samples(path):
    inputs = np.random.default_rng(0).normal(size=(128, 4))
    with h5py.File(path, "w") as file:
        file["input"], file["label"] = inputs, inputs[:, :3].argmax(axis=1)


# What the manual takes its reader to have.
OWN_FILES = {
    "model.keras": _keras_model,
    "model.onnx": _onnx_model,
    "samples.h5": _samples,
    "train.h5": _samples,
}


@functools.cache
def flags_of(subcommand):
    """As its help lists them. None stands for `python -m wafersim`."""
    words = [PROGRAM, subcommand] if subcommand else [sys.executable, "-m", "wafersim"]
    text = subprocess.check_output([*words, "--help"], env=ENVIRONMENT, text=True)
    return set(re.findall(r"(?<![\w=-])--?[a-z][\w-]*", text))


class Reader:
    def __init__(self, folder, own_files):
        """`own_files` is a folder that keeps the reader's own files from test to test."""
        self.folder = folder
        self.own_files = own_files
        for name in ("bench", "configs", "examples", "studies", "workloads"):
            (folder / name).symlink_to(ROOT / name)
        self._script("build/wafersim", PROGRAM)
        self._script("build/python", sys.executable)
        # The real one would first install packages and build.
        self._script("scripts/run", PROGRAM, "run")
        self.environment = ENVIRONMENT | {"PATH": f"{folder / 'build'}:{os.environ['PATH']}"}

    def _script(self, name, *words):
        self.save(name, f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n').chmod(0o755)

    def _fetch_own_files(self, text):
        for name, make in OWN_FILES.items():
            if name in text and not (self.folder / name).exists():
                if not (self.own_files / name).exists():
                    make(self.own_files / name)
                (self.folder / name).write_bytes((self.own_files / name).read_bytes())

    def save(self, name, text):
        self._fetch_own_files(text)
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def shell(self, text):
        self._fetch_own_files(text)
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", text],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )

    def complaint_about(self, command):
        """Runs a command, and says how it differs from what its page says, if it does."""
        done = self.shell(command.text)
        if done.returncode != command.status:
            wrong = f"exits with {done.returncode}, not {command.status}"
        elif missing := first_missing_line(command.shown, done.stdout):
            wrong = f"does not print `{missing}`"
        else:
            return None
        return f"line {command.line}: `{command.text}` {wrong}:\n{done.stdout[-5000:]}"
