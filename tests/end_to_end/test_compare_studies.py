"""The regression gate on two studies."""

import csv

import pytest

from studies import KERNELS, rows_of, sweep, table_of

STUDY = {**KERNELS, "vary": {"kernel.elements": [16, 64], "kernel.grid": [[4, 1], [8, 1]]}}


def regressions(wafersim, *sides, tolerance=0.02):
    done = wafersim("compare", *sides, "--tolerance", tolerance)
    status = "rejected" if done.returncode == 1 else "ok"
    answer = wafersim.result("compare", *sides, "--tolerance", tolerance, status=status)
    failed = [each for each in answer["differences"] if each["regressed"]]
    assert bool(failed) == (status == "rejected")
    assert all(each["point"] in done.stdout for each in failed)
    return [(each["point"], each["key"]) for each in failed]


def test_only_a_rise_beyond_the_tolerance_fails(wafersim):
    sweep(wafersim, STUDY, out="base")
    sweep(wafersim, STUDY, "--set=arch.fabric.hop_latency=2", out="slow")
    slower = regressions(wafersim, "base", "slow/points.csv")
    assert ("kernel.elements=16 kernel.grid=[8,1]", "performance.cycles_per_step") in slower
    assert not regressions(wafersim, "base", "slow", tolerance=1)
    assert not regressions(wafersim, "slow", "base", tolerance=0)
    assert wafersim("compare", "base", "slow").returncode == 0


def test_points_pair_up_by_their_settings(wafersim):
    sweep(wafersim, STUDY, out="base")
    vary = {"kernel.grid": [[8, 1], [4, 1]], "kernel.elements": [256, 64, 16]}
    sweep(wafersim, {**STUDY, "vary": vary}, out="more")
    with (wafersim.folder / "kept.csv").open("w", newline="") as file:
        rows = rows_of(wafersim, "base")
        csv.writer(file, delimiter=";").writerows([rows[0], *map(dict.values, rows)])
    assert not regressions(wafersim, "kept.csv", "more", tolerance=0)
    assert regressions(wafersim, "more", "base") == [
        (f"kernel.grid=[{width},1] kernel.elements=256", "status") for width in (8, 4)
    ]


def test_a_point_that_no_longer_runs_fails(wafersim):
    sweep(wafersim, STUDY, out="base")
    sweep(wafersim, STUDY, "--set=arch.fabric.width=6", out="narrow")
    failed = regressions(wafersim, "base", "narrow", tolerance=10)
    assert [point for point, key in failed if key == "status"] == [
        f"kernel.elements={elements} kernel.grid=[8,1]" for elements in (16, 64)
    ]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda table: table[:-20], "new.csv:5: "),
        (lambda table: table.replace(b",ok,", b",fine,"), "new.csv:2: unknown status"),
        (lambda table: table.replace(b",1\n", b",2\n"), "has format version 2"),
        (lambda table: table.splitlines()[0], "has no points"),
        (lambda table: b"step,loss\n0,1.5\n", "nothing to compare: base has a study"),
    ],
)
def test_a_damaged_table_is_no_pass(wafersim, damage, complaint):
    sweep(wafersim, STUDY, out="base")
    wafersim.write("new.csv", damage(table_of(wafersim, "base")))
    assert complaint in wafersim.refusal("compare", "base", "new.csv", "--tolerance=0.02")
