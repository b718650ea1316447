"""Times a fashion-mnist step in wafersim and in PyTorch's float32, turn about, and gives the ratio.

Run it with the tests' Python, after scripts/test has built the benchmarks:

    .venv/bin/python bench/training_step.py
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import torch
from torch import nn

BATCH = 256
ROWS = 60_000
SECONDS = 0.5  # Of each turn, as Google Benchmark's default.


def wafersim_step(program: Path, cores: int) -> float:
    """Gives the milliseconds of a step."""
    name = f"training_step/fashion_mnist/cores:{cores}/"
    command = [str(program), f"--benchmark_filter={name}", "--benchmark_format=json"]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    (benchmark,) = json.loads(report)["benchmarks"]
    return float(benchmark["real_time"])


def pytorch_step(cores: int) -> float:
    """The same, for the same network and optimizer, with batches gathered from bytes likewise."""
    torch.set_num_threads(cores)
    images = torch.randint(256, (ROWS, 784), dtype=torch.uint8)
    labels = torch.randint(10, (ROWS,))
    model = nn.Sequential(
        nn.Linear(784, 500), nn.ReLU(), nn.Linear(500, 300), nn.ReLU(), nn.Linear(300, 10)
    )
    optimizer = torch.optim.Adam(model.parameters())

    def step() -> None:
        rows = torch.randint(ROWS, (BATCH,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[rows] / 255), labels[rows]).backward()
        optimizer.step()

    for _ in range(5):
        step()
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        step()
        steps += 1
    return 1000 * elapsed / steps


def main() -> None:
    built = Path(__file__).resolve().parents[1] / "build" / "wafersim_bench"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--program", type=Path, default=built, help="the built benchmarks")
    parser.add_argument("--turns", type=int, default=5, help="of each side, for each core count")
    args = parser.parse_args()
    if not args.program.exists():
        parser.error(f"{args.program} is missing: build it with scripts/test")

    print("cores  wafersim   PyTorch  ratio (least to most)")
    for cores in sorted({1, len(os.sched_getaffinity(0))}):
        turns = [
            (wafersim_step(args.program, cores), pytorch_step(cores)) for _ in range(args.turns)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        ratios = [a / b for a, b in turns]
        print(
            f"{cores:5} {ours:6.2f} ms {theirs:6.2f} ms {statistics.median(ratios):6.2f}"
            f" ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()
