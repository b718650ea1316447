"""`wafersim validate`, on tables whose measurements are the simulator's own, scaled."""

import json
import os

import pytest

HEADER = "group,workload,run.timing_only,run.fidelity,data.batch_size,measured.performance.cycles"


@pytest.fixture
def cycles(wafersim, tmp_path_factory):
    flags = ["--timing-only", "--fidelity=stream", "--out", tmp_path_factory.mktemp("out")]
    return wafersim.result("run", "iris", "--batch=8", *flags)["performance"]["cycles"]


def table(*rows, header=HEADER):
    """Each row is a group, a batch size and a measurement."""
    lines = [f"{group},iris,true,stream,{batch},{measured}" for group, batch, measured in rows]
    return "\n".join([header, *lines]) + "\n"


def validate(wafersim, *args, exit_status=0, **options):
    done = wafersim("validate", *args, "--json", **options)
    assert done.returncode == exit_status, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_errors_are_given_by_row_group_and_in_all(wafersim, cycles):
    wafersim.write("a.csv", table(("exact", 8, cycles), ("off", 8, 2 * cycles)))
    wafersim.write("b.csv", table(("unmeasured", 8, ""), ("off", 8, 0.8 * cycles)))
    answer = validate(wafersim, "a.csv", "b.csv")
    rows = answer["rows"]
    assert [f"{row['table']}:{row['line']}" for row in rows] == ["a.csv:2", "a.csv:3", "b.csv:3"]
    assert {(row["key"], row["simulated"]) for row in rows} == {("performance.cycles", cycles)}
    assert [row["error"] for row in rows] == pytest.approx([0, -0.5, 0.25])
    assert answer["summary"] == pytest.approx(
        {"rows": 3, "failed": 0, "mean_abs_error": 0.25, "max_abs_error": 0.5}
    )
    assert list(answer["groups"]) == ["exact", "off"]
    assert answer["groups"]["off"]["mean_abs_error"] == pytest.approx(0.375)

    text = wafersim("validate", "a.csv", "b.csv").stdout
    assert all(part in text for part in ["a.csv:3", "-50.0%", "+25.0%", "37.5%"])


@pytest.mark.parametrize(("tolerance", "exit_status"), [(0.51, 0), (0.49, 1), (-1, 2)])
def test_the_tolerance_bounds_the_mean_error(wafersim, cycles, tolerance, exit_status):
    wafersim.write("t.csv", table(("", 8, 2 * cycles)))
    assert wafersim("validate", "t.csv", f"--tolerance={tolerance}").returncode == exit_status


def test_a_row_that_cannot_run_stops_no_other(wafersim, cycles):
    wafersim.write("t.csv", table(("g", 0, 100), ("g", 8, 2 * cycles)))
    answer = validate(wafersim, "t.csv", exit_status=1)
    failed, good = answer["rows"]
    assert (failed["status"], failed["simulated"], failed["error"]) == ("bad_input", None, None)
    assert failed["message"].startswith("t.csv:2: data.batch_size")
    assert good["error"] == -0.5
    assert answer["summary"] == {
        "rows": 2,
        "failed": 1,
        "mean_abs_error": 0.5,
        "max_abs_error": 0.5,
    }


def test_rows_leave_no_file_and_find_theirs_beside_the_table(wafersim, tmp_path_factory):
    model = {"input": {"shape": [2]}, "layers": [{"type": "dense", "units": 2}]}
    wafersim.write("lab/own.yaml", {"model": {**model, "loss": "mean_squared_error"}})
    wafersim.write("lab/t.csv", "workload,run.steps,measured.model.parameters\nown.yaml,2,6\n")
    before = sorted(wafersim.folder.rglob("*"))
    temporary = tmp_path_factory.mktemp("temporary")
    answer = validate(wafersim, "lab/t.csv", env={**os.environ, "TMPDIR": str(temporary)})
    assert answer["rows"][0]["error"] == 0
    assert sorted(wafersim.folder.rglob("*")) == before
    assert list(temporary.iterdir()) == []


def test_a_spreadsheet_s_table_reads_alike(wafersim):
    wafersim.write(
        "t.csv",
        "\ufeffLab results;;;\r\n"
        "Workload;Run.Timing Only;Arch.Clock_Hz;Measured.Performance.Seconds\r\n"
        "iris;TRUE;1000,5;0,5\r\n",
    )
    (row,) = validate(wafersim, "t.csv")["rows"]
    result = wafersim.result("run", "iris", "--timing-only", "--set=arch.clock_hz=1000.5")
    assert (row["line"], row["measured"]) == (3, 0.5)
    assert row["simulated"] == result["performance"]["seconds"]


@pytest.mark.parametrize(
    ("written", "mistyped", "expected"),
    [
        ("batch_size", "batch_sise", ["t.csv:2", "data.batch_sise", "batch_size"]),
        (".cycles", ".cycels", ["t.csv:1", "measured.performance.cycles"]),
        ("performance.cycles", "energy", ["t.csv:2", "no number", "energy"]),
        ("measured.", "", ["t.csv:1", "no measurement"]),
        ("run.fidelity", "Group", ["t.csv:1", "two columns"]),
        ("iris", "irsi", ["t.csv:2", "iris"]),
        ("100", "fast", ["t.csv:2", "fast"]),
        ("100", "0", ["t.csv:2", "is 0"]),
        (",8,", ",#DIV/0!,", ["t.csv:2", "data.batch_size", "#DIV/0!"]),
        ("\ng,", "\nTotal,", ["t.csv:2", "sum of the others"]),
    ],
)
def test_a_slip_in_the_table_is_named(wafersim, written, mistyped, expected):
    wafersim.write("t.csv", table(("g", 8, 100)).replace(written, mistyped))
    done = wafersim("validate", "t.csv")
    assert done.returncode == 2
    assert all(part in done.stderr for part in [*expected, "fix: "]), done.stderr
