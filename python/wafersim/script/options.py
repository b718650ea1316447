"""What stands before the script's name."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Options:
    script: str = ""
    arguments: list[str] = field(default_factory=list)
    arch: str | None = None
    set: list[str] = field(default_factory=list)
    steps: int | None = None
    check: bool = False
    diagnose: bool = False
    timing_only: bool = False
    json_out: Path | None = None
    threads: int | None = None

    def value_of(self, key: str) -> str | None:
        """What the last `--set` of this key gave it."""
        pairs = dict(assignment.partition("=")[::2] for assignment in self.set)
        return pairs[key].strip(" '\"").lower() if key in pairs else None


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m wafersim",
        usage="%(prog)s [options] script.py [its arguments]",
        description="Runs a script for Cerebras, a TPU or an Ascend on the simulator.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--arch", metavar="NAME|FILE", help="the chip; by default that of the script's API")
    add("--set", metavar="KEY=VALUE", action="append", help="set a dotted workload key; repeatable")
    add("--steps", metavar="N", type=_count, help="stop training after so many steps in all")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--check", action="store_true", help="list the broken rules, and stop before training")
    instead("--timing-only", action="store_true", help="map and time the model, and stop")
    instead("--diagnose", action="store_true", help="name the first numerical fault and its cure")
    add("--json-out", metavar="FILE", type=Path, help="store the last simulated or rejected run")
    add("--threads", metavar="N", type=_count, help="host threads; changes no result")
    add("script", help=argparse.SUPPRESS)
    add("arguments", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def parse_options(words: Sequence[str]) -> Options:
    """Exits with 2 on bad usage."""
    parser = _parser()
    options = parser.parse_args(words, Options())
    if not Path(options.script).is_file():
        parser.error(
            f"{options.script}: no such script; for a workload, use the command `wafersim`"
        )
    for key in ("data.batch_size", "run.mode"):
        if options.value_of(key) is not None:
            parser.error(f"--set {key}: the script decides that, so change it there")
    if (steps := options.value_of("run.steps")) and steps.isdecimal():
        options.steps = options.steps or int(steps)
    options.timing_only |= options.value_of("run.timing_only") == "true"
    # The script may change the current folder.
    if options.json_out is not None:
        options.json_out = options.json_out.absolute()
    if options.arch is not None and Path(options.arch).is_file():
        options.arch = str(Path(options.arch).absolute())
    return options
