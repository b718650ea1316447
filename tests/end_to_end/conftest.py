"""Drives the built command as a user does. WAFERSIM names it; the default is build/wafersim."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXIT_STATUS = {
    "ok": 0,
    "rejected": 1,
    "does_not_fit": 1,
    "diverged": 1,
    "deadlock": 1,
    "bad_input": 2,
}


class Wafersim:
    """The command, with a scratch folder as its current one."""

    program = Path(os.environ.get("WAFERSIM", ROOT / "build" / "wafersim")).resolve()
    workloads = ROOT / "workloads"

    def __init__(self, folder):
        self.folder = folder

    def start(self, *args, settings=None, **options):
        """Starts the command. Each of `settings` becomes a --set flag."""
        flags = [f"--set={key}={json.dumps(value)}" for key, value in (settings or {}).items()]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [self.program, *map(str, args), *flags]
        return subprocess.Popen(command, cwd=self.folder, text=True, **options)

    def __call__(self, *args, **options):
        """Runs the command to its end, and gives a CompletedProcess."""
        with self.start(*args, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=600)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def result(self, *args, status="ok", **options):
        """Runs with --json, checks the status and the exit status, and gives the result."""
        done = self(*args, "--json", **options)
        assert done.returncode == EXIT_STATUS[status], done.stdout + done.stderr
        result = json.loads(done.stdout)
        assert result["status"] == status, result["findings"]
        return result

    def refusal(self, *args, **options):
        """Gives what the command says to bad input, which must include a fix."""
        done = self(*args, **options)
        assert done.returncode == EXIT_STATUS["bad_input"], done.stdout + done.stderr
        assert done.stdout == ""
        assert "fix: " in done.stderr
        return done.stderr

    def cheap_refusal(self, *args):
        """Likewise, but the command is killed after a second of CPU time, and may map 1 GB."""

        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
            resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

        return self.refusal(*args, preexec_fn=limit)

    def write(self, name, content):
        """Writes text, bytes or a dict (as JSON, which is YAML too), and gives the file's path."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=2)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file


@pytest.fixture
def wafersim(tmp_path):
    return Wafersim(tmp_path)
