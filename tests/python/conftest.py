"""Runs scripts as `python -m wafersim` does, each in a process of its own."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "TF_CPP_MIN_LOG_LEVEL": "2"}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    result: dict | None  # What --json-out stored.

    @property
    def rules(self):
        return [finding["rule"] for finding in self.result["findings"]]

    def succeeded(self):
        assert self.status == 0, self.stdout + self.stderr
        return self


class Scripts:
    """`python -m wafersim`, with a scratch folder as its current one."""

    examples = ROOT / "examples"
    environment = ENVIRONMENT

    def __init__(self, folder, server=None):
        self.folder = folder
        self.server = server

    def __call__(self, script, *flags, arguments=(), environment=None):
        """`script` is a Path, or else the text of `script.py`. `flags` go before its name."""
        if not isinstance(script, Path):
            (self.folder / "script.py").write_text(textwrap.dedent(script).lstrip("\n"))
            script = "script.py"
        stored = self.folder / "json-out.json"
        stored.unlink(missing_ok=True)
        words = [str(word) for word in ("--json-out", stored, *flags, script, *arguments)]
        run = self._in_fork if self.server else self._in_new_process
        ending = run(words, environment or {})
        return Outcome(*ending, json.loads(stored.read_text()) if stored.exists() else None)

    def _in_new_process(self, words, environment):
        done = subprocess.run(
            [sys.executable, "-m", "wafersim", *words],
            cwd=self.folder,
            env=ENVIRONMENT | environment,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    def _in_fork(self, words, environment):
        streams = [self.folder / "stdout.txt", self.folder / "stderr.txt"]
        request = [str(self.folder), words, environment, [str(file) for file in streams]]
        print(json.dumps(request), file=self.server.stdin, flush=True)
        return int(self.server.stdout.readline()), *(file.read_text() for file in streams)


def serve(*modules):
    command = [sys.executable, Path(__file__).with_name("script_server.py"), *modules]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes) as server:
        yield server


@pytest.fixture(scope="session")
def tensorflow_server():
    yield from serve("tensorflow", "tf_keras")


@pytest.fixture(scope="session")
def torch_server():
    yield from serve("torch", "torch._dynamo")


@pytest.fixture
def scripts(tmp_path):
    """In a new interpreter, which pays for its own imports."""
    return Scripts(tmp_path)


@pytest.fixture
def tf_scripts(tmp_path, tensorflow_server):
    """In a fork that has imported TensorFlow already."""
    return Scripts(tmp_path, tensorflow_server)


@pytest.fixture
def torch_scripts(tmp_path, torch_server):
    return Scripts(tmp_path, torch_server)
