"""Each row of the table in docs/limits.md, at its limit and just past it."""

import itertools
import os
import re
import resource
import shutil
import sys
from dataclasses import dataclass

import pytest
from conftest import ROOT
from limits import CASES, Size

UNITS = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30, "s": 1, "min": 60}
QUICK_MEMORY, QUICK_SECONDS = 1 << 30, 20


def quantity(text):
    digits, _, unit = text.replace(",", "").partition(" ")
    base, _, power = digits.partition("^")
    return int(base) ** int(power or 1) * UNITS[unit]


@dataclass
class Row:
    name: str
    most: str
    memory: int
    seconds: int

    @property
    def case(self):
        return CASES[self.name]


def read_table():
    lines = (ROOT / "docs/limits.md").read_text().splitlines()
    lines = lines[lines.index("| of | what | at most | memory | time |") + 2 :]
    rows, subject = [], ""
    for line in itertools.takewhile(bool, lines):
        of, what, most, memory, time = (cell.strip() for cell in line.split("|")[1:-1])
        subject = of.partition(":")[0] or subject
        name = f"{subject}: {re.split('[,;.] ', what)[0]}".replace("`", "")
        rows.append(Row(name, most, quantity(memory), quantity(time)))
    return rows


ROWS = read_table()


def each_row(is_slow):
    return pytest.mark.parametrize(
        "row",
        [
            pytest.param(row, id=row.name, marks=[pytest.mark.slow] * is_slow(row))
            for row in ROWS
            if row.name in CASES
        ],
    )


def capped(memory, seconds=QUICK_SECONDS):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return cap


@pytest.fixture
def attempt(wafersim):
    def run(row, is_past, cap):
        args = [str(each) for each in row.case.make(wafersim, Size(quantity(row.most), is_past))]
        if args[-1].endswith(".py"):
            wafersim.program = sys.executable
            environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
            return wafersim("-m", "wafersim", *args, preexec_fn=cap, env=environment)
        if args[0] == "run" and not args[-1].startswith("--threads"):
            args.append("--threads=1")
        return wafersim(*args, preexec_fn=cap)

    yield run
    shutil.rmtree(wafersim.folder)  # Some inputs take gigabytes.


def test_the_table_and_the_cases_are_the_same():
    assert sorted(row.name for row in ROWS) == sorted(CASES)


@each_row(lambda row: row.seconds > QUICK_SECONDS)
def test_input_at_a_limit_works(attempt, row):
    if row.memory > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"):
        pytest.skip("this computer has too little memory")
    done = attempt(row, False, capped(row.memory, row.seconds))
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr


@each_row(lambda row: row.case.is_dear)
def test_input_past_a_limit_is_refused(wafersim, attempt, row):
    caps = (row.memory, row.seconds) if row.case.is_dear else (QUICK_MEMORY,)
    done = attempt(row, True, capped(*caps))
    assert done.returncode == 2, done.stdout[-2000:] + done.stderr
    cause, fix = done.stderr.rsplit("fix: ", 1)
    places = [file.name for file in wafersim.folder.rglob("*")]
    places += [each.partition("=")[0] for each in done.args[2:] if each.startswith("--")]
    assert any(place in cause for place in [*places, row.case.place] if place), done.stderr
    limit = quantity(row.most)
    forms = "|".join([row.case.says or re.escape(row.most), str(limit), f"{limit:,}"])
    assert re.search(rf"(?<![\d,])({forms})(?!,?\d)", cause + fix), done.stderr


def test_values_that_no_computer_holds_are_refused_before_any_is_made(wafersim):
    layers = [{"type": "dense", "units": 1 << 18, "repeat": 64}]
    workload = {"model": {"input": {"shape": [1 << 18]}, "layers": layers}}
    args = ("run", wafersim.write("huge.yaml", workload), "--set=arch.io.store_bytes=1e15")
    said = wafersim.refusal(*args, "--steps=1", "--threads=1", preexec_fn=capped(QUICK_MEMORY))
    assert "huge.yaml" in said and "TiB of memory" in said and "--timing-only" in said


@pytest.mark.parametrize("threads", [1, 8])
def test_a_lack_of_memory_is_told_wherever_it_strikes(wafersim, threads):
    """From the least in which the command starts, until it has enough."""

    def ending(mebibytes, *args):
        return wafersim(*args, preexec_fn=capped(mebibytes << 20))

    least = next(each for each in itertools.count(32, 8) if ending(each, "list").returncode == 0)
    layers = [{"type": "dense", "units": 512, "repeat": 2}]
    model = {"input": {"shape": [512]}, "layers": layers, "loss": "mean_squared_error"}
    run = {"steps": 1, "fidelity": "stream", "execution": "weight_streaming"}
    job = wafersim.write("job.yaml", {"model": model, "optimizer": {"type": "adam"}, "run": run})
    for mebibytes in range(least, 1024, 3):
        done = ending(mebibytes, "run", job, f"--threads={threads}")
        if done.returncode == 0:
            break
        assert done.returncode == 2, done.stderr
        assert "ran out of memory" in done.stderr
    assert done.returncode == 0 and mebibytes > least
