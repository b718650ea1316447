"""The gate on simulated time, and scripts/pin."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "pinned_cycles.py"

STAND_IN = """#!/bin/sh
echo '{"workloads": [%s], "performance": {"cycles": %d, "cycles_per_step": 10}}'
"""


def pin(*flags):
    return subprocess.run([sys.executable, SCRIPT, *flags], capture_output=True, text=True)


def test_every_shipped_workload_takes_its_pinned_cycles(wafersim):
    done = pin("--check", "--wafersim", wafersim.program)
    if done.returncode != 0:
        pytest.fail(done.stdout + done.stderr, pytrace=False)


def test_a_failure_says_what_moved_and_renewing_mends_it(wafersim):
    table = wafersim.folder / "table.json"

    def pin_for(names, cycles, *flags):
        listed = ", ".join(json.dumps({"name": name}) for name in names)
        program = wafersim.write("stand-in", STAND_IN % (listed, cycles))
        program.chmod(0o755)
        return pin("--wafersim", program, "--table", table, *flags)

    assert pin_for(["kept", "dropped"], 2000).returncode == 0
    before = table.read_text()
    moved = pin_for(["kept", "added"], 2001, "--check")
    assert moved.returncode == 1
    assert "kept: cycles 2,000 -> 2,001 (+0.05%)\n" in moved.stdout
    assert "added: is not pinned" in moved.stdout
    assert "dropped: is pinned, but no longer run" in moved.stdout
    assert "run scripts/pin" in moved.stdout
    assert table.read_text() == before

    assert pin_for(["kept", "added"], 2001).returncode == 0
    assert pin_for(["kept", "added"], 2001, "--check").returncode == 0
    table.write_text(before.replace('"format_version": 1', '"format_version": 2'))
    assert "format_version" in pin_for([], 0, "--check").stderr
