"""Finds the chip parameters that best fit a table of measurements, and how well that generalizes.

    python3 bench/calibrate.py TABLE.csv cs2 pe.data_task_cycles=2,3 pe.launch_cycles=7,14

It tries every combination on the rows of that chip, or of several with commas between them. The
leave-one-out error of a row is its error under the combination that best fits all the other rows.
"""

import argparse
import csv
import itertools
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

WAFERSIM = Path(__file__).resolve().parents[1] / "build" / "wafersim"

Row = dict[str, str]


def errors_with(rows: list[Row], parameters: Row) -> list[float]:
    """Each row's absolute error, which is infinite if it did not run."""
    changed = [row | {f"arch.{key}": value for key, value in parameters.items()} for row in rows]
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as table:
        writer = csv.DictWriter(table, list(changed[0]))
        writer.writeheader()
        writer.writerows(changed)
        table.flush()
        command = [str(WAFERSIM), "validate", table.name, "--json"]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    errors = [row.get("error") for row in json.loads(output)["rows"]]
    return [math.inf if error is None else abs(error) for error in errors]


def describe(errors: list[float]) -> str:
    return f"mean {statistics.mean(errors):.1%}, worst {max(errors):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("chip")
    parser.add_argument("choices", nargs="+", metavar="KEY=A,B")
    arguments = parser.parse_args()

    chips = arguments.chip.split(",")
    with arguments.table.open(newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row.get("run.arch") in chips]
    if len(rows) < 2:
        parser.error(f"fewer than two rows have run.arch {arguments.chip}")
    choices = dict(choice.split("=") for choice in arguments.choices)

    trials: dict[str, list[float]] = {}
    for values in itertools.product(*(listed.split(",") for listed in choices.values())):
        parameters = dict(zip(choices, values, strict=True))
        name = " ".join(f"{key}={value}" for key, value in parameters.items())
        trials[name] = errors_with(rows, parameters)
        print(f"{name}: {describe(trials[name])}", flush=True)

    def best_for(places: Iterable[int]) -> str:
        fitted = list(places)
        return min(trials, key=lambda name: sum(trials[name][place] for place in fitted))

    places = range(len(trials[name]))
    best = best_for(places)
    unseen = [trials[best_for(set(places) - {place})][place] for place in places]
    print(f"best is {best}: {describe(trials[best])}")
    print(f"leave-one-out: {describe(unseen)}")


if __name__ == "__main__":
    main()
