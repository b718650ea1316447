"""Times a training step through each vendor's API and from YAML, turn about, and gives the ratios.

Each script in flows/ trains the network of workloads/fashion-mnist.yaml, with its batch, optimizer
and precision. Run this with the tests' Python, after scripts/test:

    .venv/bin/python bench/python_step.py
"""

import argparse
import contextlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from turns import compare, heading

import wafersim
from wafersim.device import Device
from wafersim.script.main import main as run_script

FLOWS = {file.stem: file for file in sorted(Path(__file__).with_name("flows").glob("*.py"))}
WARM_UP, STEPS = 20, 200


def script_step(script: Path, cores: int) -> float:
    """The milliseconds from the end of one step to that of the next, all the script's work in."""
    ends: list[float] = []

    def timed(step: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            output = step(*arguments, **named)
            ends.append(time.perf_counter())
            return output

        return call

    for name in ("train", "end_step"):
        setattr(Device, name, timed(getattr(Device, name)))
    options = ["--threads", str(cores), "--steps", str(WARM_UP + STEPS), "--arch", "cs2"]
    with open("log.txt", "w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        if run_script([*options, str(script)]) != 0:
            raise RuntimeError(Path("log.txt").read_text())
    return 1000 * (ends[-1] - ends[WARM_UP - 1]) / STEPS


def yaml_step(cores: int) -> float:
    """The same for the workload: the difference between a long run and a short one."""

    def seconds(steps: int) -> float:
        result = wafersim.run("fashion-mnist", steps=steps, threads=cores, fidelity="stream")
        return float(result["host"]["seconds"])

    seconds(1)  # Compiles.
    return 1000 * (seconds(WARM_UP + 3 * STEPS) - seconds(WARM_UP)) / (3 * STEPS)


def in_new_process(work: Callable[..., float], *arguments: object) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=3, help="of each side")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--flow", choices=FLOWS, action="append", help="all if none is named")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])

    print(f"{'flow':12} {heading('Python', 'YAML')}")
    for flow in args.flow or FLOWS:
        through_python = partial(in_new_process, script_step, FLOWS[flow].resolve(), args.cores)
        from_yaml = partial(in_new_process, yaml_step, args.cores)
        print(f"{flow:12} {compare(through_python, from_yaml, args.turns)}")


if __name__ == "__main__":
    main()
