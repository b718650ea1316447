"""How CPU time, peak memory and the files written grow with layers, rows, steps and study points.

    .venv/bin/python bench/growth.py  # each job at its usual size, and ten times that
    .venv/bin/python bench/growth.py rows --times 100

The ratios are of the larger job over the usual one, so none should be much above `--times`.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from growth_jobs import JOBS, Job

PROGRAM = Path(os.environ.get("WAFERSIM", Path(__file__).parents[1] / "build/wafersim")).resolve()


class Cost(NamedTuple):
    seconds: float
    memory_bytes: int
    file_bytes: int


def files_with_their_times() -> set[tuple[Path, int]]:
    return {(file, file.stat().st_mtime_ns) for file in Path("out").rglob("*") if file.is_file()}


def cost_of_command(arguments: list[str]) -> Cost:
    before = files_with_their_times()
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen([PROGRAM, *arguments], stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            said.seek(0)
            sys.exit(f"wafersim {' '.join(arguments)} failed:\n{said.read()}")
    written = sum(file.stat().st_size for file, _ in files_with_their_times() - before)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, written)


def cost_of(job: Job, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # A child's peak memory starts at its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as other:
            commands = other.submit(job.prepare, size).result()
        return [cost_of_command(command) for command in commands][-1]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--turns", type=int, default=1, help="the least cost of these counts")
    arguments = parser.parse_args()

    print(f"{'job':28}{'size':>10}{'CPU s':>8}{'MB':>6}{'time':>8}{'memory':>8}{'files':>8}")
    for name, job in JOBS.items():
        if not re.search(arguments.filter, name):
            continue
        sizes = job.usual, job.usual * arguments.times
        turns = [[cost_of(job, size) for size in sizes] for _ in range(arguments.turns)]
        usual, large = (min(costs) for costs in zip(*turns, strict=True))
        ratios = [f"{b / a:.1f}" if a else "" for a, b in zip(usual, large, strict=True)]
        print(
            f"{name:28}{sizes[1]:10,}{large.seconds:8.2f}{large.memory_bytes / 1e6:6.0f}",
            *(f"{ratio:>7}" for ratio in ratios),
            flush=True,
        )


if __name__ == "__main__":
    main()
