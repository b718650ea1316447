"""Bad input gets exit status 2, and a message with the place, the cause and the fix."""

import h5py
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], "no command"),
        (["rnu", "iris"], "run"),
        (["run"], "workload"),
        (["run", "irsi"], "iris"),
        (["run", "absent.yaml"], "absent.yaml: no such file"),
        (["run", "iris", "iris"], "unexpected argument"),
        (["run", "iris", "--step", "5"], "--steps"),
        (["run", "iris", "--steps", "many"], "whole number"),
        (["run", "iris", "--threads", "0"], "--threads"),
        (["run", "iris", "--arch", "cs9"], "cs9"),
        (["run", "iris", "--fidelity", "cylce"], "cycle"),
        (["run", "iris", "--set", "run.steps"], "KEY=VALUE"),
        (["run", "iris", "--set", "arch.pe.lane=2"], "lanes"),
        (["run", "iris", "--set", "model.input.shape=[5]"], "iris.csv:1"),
        (["run", "iris", "--set", "data.csv=absent.csv"], "absent.csv: no such file"),
        (["run", "iris", "--set", "data.label=specie"], "species"),
        (["run", "iris", "--set", "model.weights=absent.h5"], "absent.h5: no such file"),
        (["run", "iris", "--set", "model.layers.2.units=2"], "out of range"),
    ],
)
def test_bad_usage(wafersim, args, expected):
    assert expected in wafersim.refusal(*args)
    (finding,) = wafersim.result(*args, status="bad_input")["findings"]
    assert expected in finding["message"] + finding["fix"]


def test_a_misspelt_key_is_named_with_its_line(wafersim):
    text = (wafersim.workloads / "iris.yaml").read_text().replace("batch_size", "batchsize")
    line = text[: text.index("batchsize")].count("\n") + 1
    message = wafersim.refusal("check", wafersim.write("mine.yaml", text))
    assert f"mine.yaml:{line}:" in message
    assert "batch_size" in message


@pytest.mark.parametrize(
    "row",
    [b"5,3,1,setosa", b"5,3,1,0,0,setosa", b"5,3,x,0,setosa", b"5,3,1,0,rose", b"5,3,\xff,0,"],
)
def test_a_bad_row_is_named_by_its_line(wafersim, row):
    lines = (wafersim.workloads / "data/iris.csv").read_bytes().splitlines()
    lines[41] = row
    wafersim.write("bad.csv", b"\n".join(lines))
    result = wafersim.result("run", "iris", "--set", "data.csv=bad.csv", status="bad_input")
    assert result["findings"][0]["message"].startswith("bad.csv:42:")


def test_weights_of_the_wrong_shape(wafersim):
    with h5py.File(wafersim.folder / "start.h5", "w") as file:
        file["hidden1/kernel"] = np.zeros((256, 4))
    message = wafersim.refusal("run", "iris", "--set", "model.weights=start.h5")
    assert "/hidden1/kernel has shape [256, 4]" in message


def test_bad_input_leaves_the_run_before_it_alone(wafersim):
    def stored():
        return {file: file.read_bytes() for file in (wafersim.folder / "out/iris").iterdir()}

    wafersim.result("run", "iris", "--steps", 3, "--fidelity", "stream")
    before = stored()
    wafersim.refusal("run", "iris", "--set", "data.csv=absent.csv")
    assert stored() == before


def test_a_folder_that_cannot_be_made(wafersim):
    wafersim.write("file", "")
    assert "cannot be written" in wafersim.refusal("run", "iris", "--out", "file/out")
