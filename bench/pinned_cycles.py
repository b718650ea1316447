"""Renews or checks the pinned cycles of shipped workloads. `scripts/pin` builds and runs this."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FORMAT_VERSION = 1
KEYS = ("cycles", "cycles_per_step")
# Each is the arguments of a `wafersim run`. With the shipped workloads on their own chips, they
# cover every chip and every way of execution.
OTHER_RUNS = (
    "bert-base --arch cs1",
    "bert-base --arch cs3",
    "bert-base --arch tpu-v3 --set run.systems=4",
    "bert-base --arch ascend-910",
    "lenet --arch systolic",
    "reduce --arch cs3",
    "resnet50 --arch tpu-v2",
    "resnet50 --arch tpu-v4",
)

Figures = dict[str, int]
Table = dict[str, Figures]


class Failure(Exception):
    """What stops the work, with its fix."""


def ask(wafersim: Path, *arguments: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(wafersim), *arguments, "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        shown = " ".join(arguments)
        raise Failure(f"`wafersim {shown}` exited with {done.returncode}\n  fix: run it to see why")
    return json.loads(done.stdout)


def all_runs(wafersim: Path) -> list[str]:
    return [workload["name"] for workload in ask(wafersim, "list")["workloads"]] + [*OTHER_RUNS]


def simulate(wafersim: Path, runs: list[str]) -> Table:
    def figures_of(run: str) -> Figures:
        result = ask(wafersim, "run", *run.split(), "--timing-only", "--threads=1")
        return {key: result["performance"][key] for key in KEYS if key in result["performance"]}

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(runs, pool.map(figures_of, runs), strict=True))


def read_table(file: Path) -> Table:
    try:
        stored = json.loads(file.read_text())
        if stored["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format_version is not {FORMAT_VERSION}")
        return {run: {k: int(v) for k, v in row.items()} for run, row in stored["runs"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Failure(f"cannot read {file}: {error}\n  fix: run scripts/pin") from error


def write_table(file: Path, table: Table) -> None:
    """A line for each run, so that a diff shows which have moved."""
    rows = ",\n".join(f"  {json.dumps(run)}: {json.dumps(row)}" for run, row in table.items())
    file.write_text(f'{{"format_version": {FORMAT_VERSION}, "runs": {{\n{rows}\n}}}}\n')


def describe_move(key: str, pinned: int | None, now: int | None) -> str:
    if not pinned or now is None:
        return f"{key} {pinned} -> {now}"
    return f"{key} {pinned:,} -> {now:,} ({100 * (now / pinned - 1):+.3g}%)"


def changes(pinned: Table, now: Table) -> list[str]:
    lines = [f"{run}: is pinned, but no longer run" for run in pinned if run not in now]
    for run, figures in now.items():
        if run not in pinned:
            lines.append(f"{run}: is not pinned")
            continue
        moves = [(key, pinned[run].get(key), figures.get(key)) for key in KEYS]
        if moved := [describe_move(*move) for move in moves if move[1] != move[2]]:
            lines.append(f"{run}: {'; '.join(moved)}")
    return lines


def check(wafersim: Path, file: Path) -> int:
    pinned = read_table(file)
    lines = changes(pinned, simulate(wafersim, all_runs(wafersim)))
    if not lines:
        print(f"all {len(pinned)} runs take their pinned cycles")
        return 0
    print(*lines, sep="\n")
    print(f"  fix: if that is meant, run scripts/pin and commit {file.name}, saying why")
    return 1


def renew(wafersim: Path, file: Path) -> int:
    try:
        pinned = read_table(file)
    except Failure:
        pinned = {}
    now = simulate(wafersim, all_runs(wafersim))
    write_table(file, now)
    print(*changes(pinned, now), f"pinned {len(now)} runs in {file}", sep="\n")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/pin", description=__doc__.partition(".")[0])
    parser.add_argument("--check", action="store_true", help="exit with 1 if any has moved")
    parser.add_argument("--table", type=Path, default=ROOT / "bench" / "pinned_cycles.json")
    parser.add_argument("--wafersim", type=Path, default=ROOT / "build" / "wafersim")
    arguments = parser.parse_args()
    try:
        return (check if arguments.check else renew)(arguments.wafersim.resolve(), arguments.table)
    except (Failure, OSError) as failure:
        print(failure, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
