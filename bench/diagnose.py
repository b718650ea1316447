"""What the counters and `diagnose` cost, in CPU time on one thread, turn about with a plain run.

    cmake --build build --target wafersim wafersim_uncounted
    python3 bench/diagnose.py

`wafersim_uncounted` is the command with the counting left out of its vector loops.
"""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
STEPS = {"iris": 1000, "fashion-mnist": 300, "lenet": 300, "tiny-gpt": 300}


def timed(program: str, command: str, workload: str) -> tuple[float, str]:
    """Gives the CPU seconds and the digest of the final weights."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--json", "--threads=1", "--fidelity=stream", f"--steps={STEPS[workload]}"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.check_output([BUILD / program, command, workload, *flags], cwd=folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, json.loads(output)["numerics"]["weights_sha256"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(STEPS), help=", ".join(STEPS))
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()

    print(f"{'workload':15}{'run':>8}{'over uncounted':>16}{'diagnose over run':>19}")
    for workload in arguments.workloads:
        turns = []
        for _ in range(arguments.turns):
            runs = [("wafersim_uncounted", "run"), ("wafersim", "run"), ("wafersim", "diagnose")]
            seconds, digests = zip(*(timed(*run, workload) for run in runs), strict=True)
            if len(set(digests)) > 1:
                raise SystemExit(f"{workload}: the three runs trained different weights")
            uncounted, plain, diagnosed = seconds
            turns.append((plain, plain / uncounted, diagnosed / plain))
        plain, counters, diagnosis = map(statistics.median, zip(*turns, strict=True))
        print(f"{workload:15}{plain:6.2f} s{counters:16.3f}{diagnosis:19.2f}", flush=True)


if __name__ == "__main__":
    main()
