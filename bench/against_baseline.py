"""Runs two Google Benchmark programs in turns, and gives the ratios of their times.

`scripts/bench [REVISION]` builds both and passes its flags on to this.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

FORMAT_VERSION = 1
CONFIDENCE = 0.95
FEWEST_ROUNDS = 6  # With fewer, not even the whole range of the ratios has that confidence.
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class Failure(Exception):
    """What stops the work, with its fix."""


@dataclass(frozen=True)
class Suite:
    program: Path
    min_seconds: float

    def output(self, *flags: str) -> str:
        try:
            done = subprocess.run([self.program, *flags], capture_output=True, text=True)
        except OSError as error:
            raise Failure(f"{error}\n  fix: name a built wafersim_bench") from error
        if done.returncode != 0:
            command = " ".join([str(self.program), *flags])
            raise Failure(f"{command} exited with {done.returncode}\n  fix: run it to see why")
        return done.stdout

    def names(self, pattern: str) -> list[str]:
        return self.output("--benchmark_list_tests", f"--benchmark_filter={pattern}").splitlines()

    def seconds(self, name: str) -> float:
        """CPU time, unless the benchmark asks for the clock's, as one with threads does."""
        exactly = "^" + re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", name) + "$"
        report = self.output(
            f"--benchmark_filter={exactly}",
            f"--benchmark_min_time={self.min_seconds}",
            "--benchmark_format=json",
        )
        try:
            run = json.loads(report)["benchmarks"][0]
            clock = "real_time" if re.search("/(real|manual)_time", name) else "cpu_time"
            seconds = float(run[clock]) * SECONDS[run["time_unit"]]
            if run.get("error_occurred") or seconds <= 0:
                raise ValueError(run.get("error_message", "it took no time"))
        except (ValueError, LookupError) as error:
            cause = f"{self.program} gave no time for {name}: {error}"
            raise Failure(f"{cause}\n  fix: mend it, or leave it out with --filter") from error
        return seconds


@dataclass(frozen=True)
class Comparison:
    name: str
    base_seconds: float
    new_seconds: float
    ratio: float
    low: float
    high: float
    verdict: str


def median_interval(values: list[float]) -> tuple[float, float]:
    """Holds the true median with CONFIDENCE whatever the noise is like, by the sign test."""
    count = len(values)

    def chance_of_a_miss(dropped: int) -> float:
        return math.ldexp(sum(math.comb(count, below) for below in range(dropped + 1)), 1 - count)

    dropped = max(each for each in range(count // 2) if chance_of_a_miss(each) <= 1 - CONFIDENCE)
    ordered = sorted(values)
    return ordered[dropped], ordered[-1 - dropped]


def compare(name: str, base: list[float], new: list[float], tolerance: float) -> Comparison:
    """Each round gives a ratio of its own, so a drift of the machine cancels."""
    ratios = [ours / theirs for ours, theirs in zip(new, base, strict=True)]
    ratio = statistics.median(ratios)
    low, high = median_interval(ratios)
    if low > 1 and ratio > 1 + tolerance:
        verdict = "slower"
    elif high < 1 and ratio < 1 / (1 + tolerance):
        verdict = "faster"
    else:
        verdict = "within noise" if low <= 1 <= high else "within tolerance"
    medians = statistics.median(base), statistics.median(new)
    return Comparison(name, *medians, ratio, low, high, verdict)


def time_in_turns(name: str, suites: list[Suite], rounds: int) -> list[list[float]]:
    """Who goes first changes from round to round, so neither always finds the caches warm."""
    times: list[list[float]] = [[], []]
    for number in range(rounds):
        if sys.stderr.isatty():
            print(f"\033[K{name}, round {number + 1} of {rounds}", end="\r", file=sys.stderr)
        for side in (number % 2, 1 - number % 2):
            times[side].append(suites[side].seconds(name))
    if sys.stderr.isatty():
        print("\033[K", end="", file=sys.stderr, flush=True)
    return times


def in_best_unit(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if seconds < 999.5 * size), "s")
    return f"{seconds / SECONDS[unit]:.3g} {unit}"


def line_of(found: Comparison, width: int) -> str:
    times = f"{in_best_unit(found.base_seconds):>9} {in_best_unit(found.new_seconds):>9}"
    noise = f"{found.low:.3f} to {found.high:.3f}"
    return f"{found.name:<{width}} {times} {found.ratio:>9.3f}  {noise:<14}  {found.verdict}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--filter", default=".", metavar="REGEX", help="which benchmarks to run")
    parser.add_argument("--rounds", type=int, default=9, metavar="N", help="9 by default")
    parser.add_argument(
        "--seconds", type=float, default=0.2, metavar="S", help="each run's least; 0.2 by default"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="X",
        help="exit with 1 on a slowdown beyond this share, such as 0.05, and beyond the noise",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    if not FEWEST_ROUNDS <= arguments.rounds <= 1000:
        parser.error(f"--rounds must be from {FEWEST_ROUNDS} to 1000, for the noise to be known")
    if not (0 <= (arguments.tolerance or 0) < math.inf and 0 < arguments.seconds < math.inf):
        parser.error("--tolerance must be 0 or more, and --seconds above 0")
    return arguments


def run(arguments: argparse.Namespace) -> int:
    suites = [Suite(path.absolute(), arguments.seconds) for path in (arguments.base, arguments.new)]
    in_base, in_new = (suite.names(arguments.filter) for suite in suites)
    names = [name for name in in_new if name in in_base]
    if not names:
        raise Failure(
            f"no benchmark of both programs matches {arguments.filter!r}\n"
            f"  fix: see `{arguments.new} --benchmark_list_tests`"
        )
    unmatched = {
        "only_in_base": [name for name in in_base if name not in names],
        "only_in_new": [name for name in in_new if name not in names],
    }

    def show(line: str) -> None:
        if not arguments.json:
            print(line, flush=True)

    width = max(map(len, ["benchmark", *names]))
    show(f"{'benchmark':<{width}} {'base':>9} {'new':>9}  new/base  {CONFIDENCE:.0%} interval")
    rows = []
    for name in names:
        base, new = time_in_turns(name, suites, arguments.rounds)
        rows.append(compare(name, base, new, arguments.tolerance or 0))
        show(line_of(rows[-1], width))
    for side, lone in unmatched.items():
        if lone:
            show(f"{side.replace('_', ' ')}: {', '.join(lone)}")
    if arguments.json:
        report = {"format_version": FORMAT_VERSION, "benchmarks": [asdict(row) for row in rows]}
        print(json.dumps(report | unmatched, indent=2))
    return int(arguments.tolerance is not None and any(row.verdict == "slower" for row in rows))


def main() -> int:
    try:
        return run(parse_arguments())
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
