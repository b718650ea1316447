"""The commands, their flags and the shape of their answers."""

import json
import os
import pty

import pytest
from conftest import Wafersim

QUICK = ("--steps", 3, "--fidelity", "stream")


def test_list_names_the_shipped_files(wafersim):
    listed = json.loads(wafersim("list", "--json").stdout)
    assert {"iris", "fashion-mnist"} <= {entry["name"] for entry in listed["workloads"]}
    assert {"cs1", "cs2", "cs3"} <= {entry["name"] for entry in listed["chips"]}
    text = wafersim("list").stdout
    assert all(entry["description"] in text for entry in listed["workloads"] + listed["chips"])


@pytest.mark.parametrize("name", sorted(file.stem for file in Wafersim.workloads.glob("*.yaml")))
def test_every_shipped_workload_compiles_and_passes_the_checker(wafersim, name):
    result = wafersim.result("compile", name)
    if name != "uniform-traffic":  # Traffic has no program.
        assert result["memory"]["peak_bytes_per_pe"] <= result["memory"]["capacity_bytes_per_pe"]


def test_help_and_version_succeed(wafersim):
    for args, text in [(["--help"], "compile"), (["run", "-h"], "--set"), (["--version"], ".")]:
        done = wafersim(*args)
        assert done.returncode == 0
        assert text in done.stdout


def test_check_counts_the_model_and_writes_nothing(wafersim):
    result = wafersim.result("check", "iris")
    assert result["findings"] == []
    assert result["model"] == {
        "parameters": 5 * 256 + 257 * 128 + 129 * 3,
        "flops_per_sample": 2 * (4 * 256 + 256 * 128 + 128 * 3),
    }
    assert list(wafersim.folder.iterdir()) == []


@pytest.mark.parametrize("command", ["check", "compile", "run"])
def test_every_broken_rule_is_listed_at_once(wafersim, command):
    unported = {
        "precision": {"policy": "float32"},
        "data.repeat": False,
        "data.drop_remainder": False,
        "run.steps": None,
    }
    result = wafersim.result(command, "iris", settings=unported, status="rejected")
    assert sorted(finding["rule"] for finding in result["findings"]) == [
        "fixed-batch",
        "infinite-dataset",
        "mixed-precision-required",
        "steps-required",
    ]
    assert "mapping" not in result
    text = wafersim(command, "iris", settings=unported).stdout
    assert all(finding["fix"] in text for finding in result["findings"])


@pytest.mark.parametrize(("drop_remainder", "steps"), [(True, 4), (False, 5)])
def test_a_run_may_go_on_past_broken_rules(wafersim, drop_remainder, steps):
    settings = {
        "run.on_rule_error": "continue",
        "data.repeat": False,
        "data.drop_remainder": drop_remainder,
    }
    result = wafersim.result("run", "iris", "--fidelity", "stream", settings=settings)
    assert {"infinite-dataset", "data-exhausted"} <= {f["rule"] for f in result["findings"]}
    assert result["performance"]["steps"] == steps


def test_a_program_is_reloaded_until_something_it_depends_on_changes(wafersim):
    def reloaded(*args, **settings):
        return wafersim.result(*args, settings=settings)["mapping"]["reloaded"]

    assert not reloaded("compile", "iris")
    assert (wafersim.folder / "out/iris/program-train.bin").exists()
    assert reloaded("run", "iris", *QUICK, "--seed", 5)
    assert not reloaded("compile", "iris", "--batch", 16)
    assert not reloaded("compile", "iris", "--batch", 16, "--set", "arch.pe.lanes=2")


def test_dump_prints_the_program_and_keeps_out_of_the_json(wafersim):
    assert "hidden1" in wafersim("compile", "iris", "--dump").stdout
    done = wafersim("compile", "iris", "--dump", "--json")
    assert json.loads(done.stdout)["status"] == "ok"
    assert "hidden1" in done.stderr


def test_flags_set_keys_and_the_last_one_wins(wafersim):
    flags = ("--arch", "cs3", "--mode", "eval", "--precision", "mixed_bfloat16", "--timing-only")
    order = ("--batch", 4, "--set", "data.batch_size=8", "--set", "run.steps=9", "--steps", 7)
    result = wafersim.result("run", *flags, *order, "iris", "--out", "#it's: [here]")
    assert (result["arch"], result["mode"]) == ("cs3", "eval")
    assert (result["precision"], result["batch_size"]) == ("mixed_bfloat16", 8)
    assert result["performance"]["steps"] == 7
    assert (wafersim.folder / "#it's: [here]" / "result.json").exists()


def test_paths_start_from_where_they_were_written(wafersim):
    text = (wafersim.workloads / "iris.yaml").read_text()
    table = (wafersim.workloads / "data/iris.csv").read_text()
    workload = wafersim.write("far/mine.yaml", text)
    wafersim.write("near.csv", table)
    assert "far/data/iris.csv" in wafersim.refusal("run", workload)
    wafersim.result("run", workload, *QUICK, "--set", "data.csv=near.csv")


def test_the_result_adds_up_and_is_stored(wafersim):
    done = wafersim("run", "iris", *QUICK, "--json")
    assert done.stderr == ""
    assert (wafersim.folder / "out/iris/result.json").read_text() == done.stdout

    result = json.loads(done.stdout)
    performance, memory, layers = result["performance"], result["memory"], result["layers"]
    assert (result["format_version"], result["workload"], result["arch"]) == (1, "iris", "cs2")
    assert performance["cycles"] == 3 * performance["cycles_per_step"] + performance["fill_cycles"]
    assert performance["seconds"] == pytest.approx(performance["cycles"] / 850e6)
    steady_seconds = performance["cycles_per_step"] / 850e6
    assert performance["samples_per_second"] * steady_seconds == pytest.approx(32)
    assert 0 < performance["chip_utilization"] <= performance["utilization"] <= 1
    assert 0 < memory["peak_bytes_per_pe"] <= memory["capacity_bytes_per_pe"] == 48 * 1024
    assert sum(memory["by_kind"].values()) == memory["total_bytes"]
    assert result["fabric"]["flit_hops"] == 3 * result["fabric"]["flit_hops_per_step"]
    assert [layer["name"] for layer in layers] == ["hidden1", "hidden2", "logits", "loss"]
    assert sum(layer["parameters"] for layer in layers) == result["model"]["parameters"]
    assert sum(layer["underflows"] for layer in layers) == result["numerics"]["underflows"]
    assert result["host"]["seconds"] > 0


def test_the_summary_names_what_matters(wafersim):
    text = wafersim("run", "iris", *QUICK).stdout
    for word in ("samples/s", "48 KiB", "bottleneck", "overflow", "loss scale", "hidden2"):
        assert word in text


def test_a_terminal_gets_a_progress_bar(wafersim):
    screen, terminal = pty.openpty()
    try:
        wafersim.result("run", "iris", *QUICK, stderr=terminal)
        os.set_blocking(screen, False)
        assert "train ░" in os.read(screen, 1 << 16).decode()
    finally:
        os.close(screen)
        os.close(terminal)
