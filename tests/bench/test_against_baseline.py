"""The statistics and the flow of scripts/bench, on stand-ins that report times and take none."""

import importlib.util
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "bench" / "against_baseline.py"

spec = importlib.util.spec_from_file_location("against_baseline", SCRIPT)
against_baseline = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(against_baseline)

# Each line of the .times file is a name and its next CPU time. The clock's time is always 7.
STAND_IN = r"""#!/bin/sh
for flag; do case $flag in --benchmark_filter=*) filter=${flag#*=} ;; esac; done
if [ "$1" = --benchmark_list_tests ]; then
  cut -d ' ' -f 1 "$0.times" | uniq | grep -E "$filter"
  exit 0
fi
line=$(cut -d ' ' -f 1 "$0.times" | grep -Enm 1 "$filter" | cut -d : -f 1)
time=$(sed -n "${line}s/.* //p" "$0.times")
sed -i "${line}d" "$0.times"
printf '%s' "${0##*/}" >>"${0%/*}/order"
[ "$time" = crash ] && exit 3
echo "{\"benchmarks\": [{\"cpu_time\": $time, \"real_time\": 7, \"time_unit\": \"ms\"}]}"
"""
STEADY = [10] * 6


@pytest.fixture
def bench(tmp_path):
    def run(base, new, *flags):
        for name, times in (("A", base), ("B", new)):
            (tmp_path / name).write_text(STAND_IN)
            (tmp_path / name).chmod(0o755)
            lines = [f"{case} {time}\n" for case, listed in times.items() for time in listed]
            (tmp_path / f"{name}.times").write_text("".join(lines))
        command = [sys.executable, SCRIPT, "A", "B", "--rounds=6", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("count", "rank"), [(6, 1), (8, 1), (9, 2), (12, 3), (20, 6), (100, 40)])
def test_the_interval_is_that_of_the_sign_tests_tables(count, rank):
    assert against_baseline.median_interval([*range(count, 0, -1)]) == (rank, count + 1 - rank)


def test_skewed_noise_on_a_drifting_machine_seldom_raises_an_alarm_or_hides_a_slowdown():
    draw = random.Random(0)

    def alarms(slowdown):
        def times(scale):
            return [scale * (1 + turn / 4) * (1 + draw.expovariate(30)) for turn in range(9)]

        found = (against_baseline.compare("", times(1), times(slowdown), 0) for _ in range(1000))
        return sum(each.verdict == "slower" for each in found)

    assert 5 < alarms(1) < 35
    assert alarms(1.2) > 980


@pytest.mark.parametrize(
    ("new", "verdict", "status"),
    [
        ([12, 11, 13, 12, 12, 12], "slower", 1),
        ([12, 9, 13, 12, 12, 12], "within noise", 0),
        ([10.2] * 6, "within tolerance", 0),
        ([5] * 6, "faster", 0),
    ],
)
def test_only_a_slowdown_beyond_the_tolerance_and_the_noise_fails(bench, new, verdict, status):
    done = bench({"a": STEADY}, {"a": new}, "--tolerance=0.05")
    assert done.stdout.endswith(f"  {verdict}\n")
    assert done.returncode == status


def test_the_programs_take_turns_and_swap_places(bench, tmp_path):
    done = bench({"a": STEADY}, {"a": [20] * 6})
    assert (tmp_path / "order").read_text() == "ABBA" * 3
    assert done.stdout.splitlines()[1].split()[:6] == ["a", "10", "ms", "20", "ms", "2.000"]
    assert done.returncode == 0


def test_benchmarks_are_matched_by_their_whole_names(bench):
    base = {"f/1x5": [1] * 6, "f/1.5": STEADY, "f/real_time": STEADY, "f_old": [1], "g": [1]}
    new = {"f_new": [1], "f/1.5": [30] * 6, "f/real_time": [30] * 6, "g": [1]}
    report = json.loads(bench(base, new, "--filter=^f", "--json").stdout)
    ratios = {row["name"]: row["ratio"] for row in report["benchmarks"]}
    assert ratios == {"f/1.5": pytest.approx(3), "f/real_time": 1}
    assert (report["only_in_base"], report["only_in_new"]) == (["f/1x5", "f_old"], ["f_new"])


@pytest.mark.parametrize(
    ("new", "flag", "cause"),
    [
        ([10, "crash"], "--json", "exited with 3"),
        (["garbage"], "--json", "gave no time for a"),
        ([0], "--json", "it took no time"),
        (STEADY, "--filter=b", "no benchmark of both"),
        (STEADY, "--rounds=5", "from 6 to"),
        (STEADY, "--tolerance=nan", "0 or more"),
    ],
)
def test_what_cannot_be_compared_is_no_pass(bench, new, flag, cause):
    done = bench({"a": STEADY}, {"a": new}, flag)
    assert done.returncode == 2
    assert cause in done.stderr
