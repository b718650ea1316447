"""Times training steps in wafersim and in PyTorch's float32, turn about, and gives the ratios.

Run it with the tests' Python, after scripts/test has built the benchmarks:

    .venv/bin/python bench/training_step.py
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn
from turns import compare, heading

ROWS = 60_000
SECONDS = 1.0  # Of each turn.

Step = Callable[[], None]


def training(model: nn.Module, batch: Callable[[], tuple[torch.Tensor, torch.Tensor]]) -> Step:
    optimizer = torch.optim.Adam(model.parameters())

    def step() -> None:
        samples, labels = batch()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(samples).flatten(0, -2), labels.flatten()).backward()
        optimizer.step()

    return step


def pictures(batch: int) -> Callable[[], tuple[torch.Tensor, torch.Tensor]]:
    """Gathers each batch from bytes, as wafersim does."""
    images = torch.randint(256, (ROWS, 1, 28, 28), dtype=torch.uint8)
    labels = torch.randint(10, (ROWS,))

    def gather() -> tuple[torch.Tensor, torch.Tensor]:
        rows = torch.randint(ROWS, (batch,))
        return images[rows] / 255, labels[rows]

    return gather


def classifier(inputs: int, first: int, second: int) -> nn.Module:
    hidden = [nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU()]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(second, 10))


def fashion_mnist() -> Step:
    return training(classifier(784, 500, 300), pictures(256))


def lenet() -> Step:
    first = [nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    second = [nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)]
    return training(nn.Sequential(*first, *second, classifier(400, 120, 84)), pictures(64))


class Gpt(nn.Module):
    """GPT-2's architecture, on PyTorch's fused causal attention."""

    def __init__(self, layers: int, hidden: int, heads: int, vocab: int, tokens: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocab, hidden)
        nn.init.normal_(self.words.weight, std=0.02)
        self.places = nn.Parameter(torch.zeros(tokens, hidden))
        gelu = partial(nn.functional.gelu, approximate="tanh")
        block = nn.TransformerEncoderLayer(
            hidden, heads, 4 * hidden, 0, gelu, batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(
            block, layers, nn.LayerNorm(hidden), enable_nested_tensor=False
        )
        self.mask = nn.Transformer.generate_square_subsequent_mask(tokens)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        stream = self.blocks(self.words(tokens) + self.places, self.mask, is_causal=True)
        return nn.functional.linear(stream, self.words.weight)


def small_gpt() -> Step:
    """As in small_gpt.yaml."""
    model = Gpt(layers=4, hidden=256, heads=4, vocab=1024, tokens=128)
    return training(model, lambda: (torch.randint(1024, (8, 128)), torch.randint(1024, (8, 128))))


MODELS = {
    "fashion_mnist": fashion_mnist,
    "lenet": lenet,
    "small_gpt": small_gpt,
    "small_gpt_streamed": small_gpt,
}


def wafersim_step(program: Path, model: str, cores: int) -> float:
    """Gives the milliseconds of a step."""
    command = [
        str(program),
        f"--benchmark_filter=training_step/{model}/cores:{cores}/",
        f"--benchmark_min_time={SECONDS}",
        "--benchmark_format=json",
    ]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    (benchmark,) = json.loads(report)["benchmarks"]
    return float(benchmark["real_time"])


def pytorch_step(model: str, cores: int) -> float:
    """The same, for the same network, batch and optimizer."""
    torch.set_num_threads(cores)
    step = MODELS[model]()
    for _ in range(3):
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
    parser.add_argument("--model", choices=MODELS, action="append", help="all if none is named")
    args = parser.parse_args()
    if not args.program.exists():
        parser.error(f"{args.program} is missing: build it with scripts/test")

    print(f"{'model':22} cores {heading('wafersim', 'PyTorch')}")
    for model in args.model or MODELS:
        for cores in sorted({1, len(os.sched_getaffinity(0))}):
            ours = partial(wafersim_step, args.program, model, cores)
            theirs = partial(pytorch_step, model, cores)
            print(f"{model:22} {cores:5} {compare(ours, theirs, args.turns)}")


if __name__ == "__main__":
    main()
