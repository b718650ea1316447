"""`compare` on results, tensor files and loss logs. Event files are in test_tensorboard.py."""

import copy
import json

import h5py
import ml_dtypes
import numpy as np
import pytest

RESULT = {
    "format_version": 1,
    "status": "ok",
    "performance": {"cycles_per_step": 1000, "samples_per_second": 5.0},
    "memory": {"peak_bytes_per_pe": 1000},
    "numerics": {"final_loss": 0.5},
    "layers": [{"name": "a", "pes_used": 4}],
    "host": {"seconds": 1.0},
}
LOSSES = "step,loss\n0,2.5\n1,1.25\n2,0.625\n3,0.3125\n"


def compare(wafersim, *args, exits=0):
    """Gives the JSON, once the text has been seen to end in the same way."""
    for flags in ([], ["--json"]):
        done = wafersim("compare", *args, *flags)
        assert done.returncode == exits, done.stdout + done.stderr
    return json.loads(done.stdout)


def regressed(answer):
    return [difference["key"] for difference in answer["differences"] if difference["regressed"]]


def changed(key, value):
    result = part = copy.deepcopy(RESULT)
    *parents, last = key.split(".")
    for parent in parents:
        part = part[parent]
    part[last] = value
    return result


def store(wafersim, name, tensors):
    with h5py.File(wafersim.folder / name, "w") as file:
        for path, values in tensors.items():
            file[path] = values
    return name


def train(wafersim, out, *args):
    return wafersim.result("run", "iris", "--steps", 30, "--fidelity=stream", "--out", out, *args)


@pytest.mark.parametrize(
    ("key", "value", "fails"),
    [
        ("performance.cycles_per_step", 1020, False),
        ("performance.cycles_per_step", 1021, True),
        ("performance.cycles_per_step", 500, False),
        ("memory.peak_bytes_per_pe", 1021, True),
        ("numerics.final_loss", 0.52, True),
        ("numerics.final_loss", 0.1, False),
        ("numerics.final_loss", None, True),
        ("performance.samples_per_second", 50.0, False),
        ("status", "diverged", True),
    ],
)
def test_the_gate(wafersim, key, value, fails):
    files = wafersim.write("a.json", RESULT), wafersim.write("b.json", changed(key, value))
    (difference,) = compare(wafersim, *files, "--tolerance", 0.02, exits=fails)["differences"]
    assert changed(key, difference.pop("base")) == RESULT
    assert difference == {"key": key, "new": value, "regressed": fails}
    assert regressed(compare(wafersim, *files)) == []
    if fails:
        compare(wafersim, *reversed(files), "--tolerance", 0)


@pytest.mark.parametrize(("loss", "fails"), [(-1.01, False), (-0.99, False), (-0.97, True)])
def test_the_tolerance_of_a_negative_loss_is_of_its_size(wafersim, loss, fails):
    base = wafersim.write("a.json", changed("numerics.final_loss", -1.0))
    new = wafersim.write("b.json", changed("numerics.final_loss", loss))
    compare(wafersim, base, new, "--tolerance", 0.02, exits=fails)


def test_the_host_is_left_out_and_layers_go_by_name(wafersim):
    new = changed("host.seconds", 99.0)
    new["layers"].insert(0, {"name": "first"})
    files = wafersim.write("a.json", RESULT), wafersim.write("b.json", new)
    answer = compare(wafersim, *files, "--tolerance", 0)
    assert [difference["key"] for difference in answer["differences"]] == ["layers.first.name"]


def test_two_runs_are_judged_by_their_results_alone(wafersim):
    slow, fast = (
        train(wafersim, "slow"),
        train(wafersim, "fast", "--set=optimizer.learning_rate=.01"),
    )
    assert fast["numerics"]["final_loss"] < 0.98 * slow["numerics"]["final_loss"]
    answer = compare(wafersim, "slow", "fast", "--tolerance", 0.001)
    assert answer["losses"]["first_parting"]["step"] > 0
    assert "/weights/logits/kernel" in [t["name"] for t in answer["tensors"] if t["differing"]]
    answer = compare(wafersim, "fast", "slow/result.json", "--tolerance", 0.02, exits=1)
    assert regressed(answer) == ["numerics.final_loss"]


def test_a_run_against_what_hardware_gave(wafersim):
    result = train(wafersim, "run")
    with h5py.File(wafersim.folder / result["files"]["checkpoint"]) as file:
        losses = file["loss"][:]
        weights = {
            f"{a}/{b}": file["weights"][a][b][:]
            for a in file["weights"]
            for b in file["weights"][a]
        }

    def log(first_step, spoilt_from=30):
        rows = [
            f"{i + first_step},{losses[i] * (1.1 if i >= spoilt_from else 1)}\n"
            for i in range(0, 30, 4)
        ]
        return wafersim.write("log.csv", "step,loss\n" + "".join(rows))

    assert compare(wafersim, "run", log(0), "--tolerance", 0)["losses"]["common_steps"] == 8
    answer = compare(wafersim, "run", log(0, spoilt_from=10), "--tolerance", 0.05, exits=1)
    assert answer["losses"]["first_parting"]["step"] == 12
    answer = compare(wafersim, "run", log(1), "--tolerance", 0, exits=1)
    assert "--step-offset=-1" in answer["notes"][0]
    compare(wafersim, "run", log(1), "--tolerance", 0, "--step-offset=-1")

    answer = compare(wafersim, "run", store(wafersim, "w.h5", weights), "--tolerance", 0)
    assert len(answer["tensors"]) == len(weights)
    for form in ("{0}/{0}/{1}:0", "model_weights/{0}/sequential/{0}/{1}"):
        keras = {form.format(*path.split("/")): values for path, values in weights.items()}
        answer = compare(wafersim, "run", store(wafersim, "k.h5", keras), "--tolerance", 0)
        assert len(answer["tensors"]) == len(weights)
    del weights["logits/bias"]
    answer = compare(wafersim, "run", store(wafersim, "w.h5", weights), "--tolerance", 0, exits=1)
    assert regressed(answer) == ["/weights/logits/bias"]


@pytest.mark.parametrize(("shape", "dtype"), [((7, 5), "f8"), ((4100, 1025), "f4")])
def test_errors_of_a_tensor(wafersim, shape, dtype):
    random = np.random.default_rng(0)
    base = random.uniform(1, 2, shape).astype(dtype)
    new = (base + random.normal(0, 1e-3, shape)).astype(dtype)
    new[-1, -1] += 0.25
    files = store(wafersim, "a.h5", {"x/y": base}), store(wafersim, "b.h5", {"x/y": new})
    (tensor,) = json.loads(wafersim("compare", *files, "--json").stdout)["tensors"]
    error = np.abs(new.astype("f8") - base)
    assert tensor["differing"] == np.count_nonzero(error)
    assert tensor["worst_index"] == base.size - 1
    assert tensor["max_abs_error"] == error.max()
    assert tensor["relative_error"] == error.max() / base.max()
    assert tensor["max_pointwise_error"] == (error / base).max()
    assert tensor["rms_error"] == pytest.approx(np.sqrt(np.mean(error**2)))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_units_in_the_last_place_count_bit_patterns(wafersim, dtype):
    """Among subnormals, across zero and across powers of two."""
    name, width = np.dtype(dtype).name, np.dtype(dtype).itemsize
    one, sign = int(np.ones(1, dtype).view(f"u{width}")[0]), 1 << (8 * width - 1)
    cases = {1: (one, one - 1), 5: (one - 2, one + 3), 7: (sign + 3, 4), 3000: (9, 3009)}

    def side(file, i):
        stored = "V2" if name == "bfloat16" else dtype
        values = {
            str(n): np.array([bits[i]], f"u{width}").view(stored) for n, bits in cases.items()
        }
        return store(wafersim, file, values)

    tensors = compare(wafersim, side("a.h5", 0), side("b.h5", 1))["tensors"]
    assert {(t["name"], t["max_ulps"], t["format"]) for t in tensors} == {
        (f"/{n}", n, name) for n in cases
    }


def test_the_unit_is_the_coarser_sides_or_the_one_asked_for(wafersim):
    base = store(wafersim, "a.h5", {"x": np.float32(1 + 2**-11)})
    new = store(wafersim, "b.h5", {"x": np.float16(1)})
    for flags, units in ([], 0.5), (["--format", "float32"], 2**12):
        assert compare(wafersim, base, new, *flags)["tensors"][0]["max_ulps"] == units


def test_what_fails_among_tensors(wafersim):
    ones = np.ones(3)
    both = {"same": [np.nan, np.inf, 1], "text": "words"}
    base = both | dict.fromkeys(["near", "far", "nan", "shape", "lost"], ones)
    new = both | {
        "near": 1.009 * ones,
        "far": 0.98 * ones,
        "nan": [1, np.nan, 1],
        "shape": [ones],
        "extra": ones,
    }
    files = store(wafersim, "a.h5", base), store(wafersim, "b.h5", new)
    answer = compare(wafersim, *files, "--tolerance", 0.01, exits=1)
    assert sorted(regressed(answer)) == ["/far", "/lost", "/nan", "/shape"]
    assert {t["name"]: t["new"]["nans"] for t in answer["tensors"]} == {
        "/far": 0,
        "/nan": 1,
        "/near": 0,
        "/same": 1,
    }
    assert answer["unmatched_tensors"] == [
        {"name": "/lost", "base_shape": [3]},
        {"name": "/shape", "base_shape": [3], "new_shape": [1, 3]},
        {"name": "/extra", "new_shape": [3]},
    ]
    assert "/text" in answer["notes"][0]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Wall time,Step,Value\r\n1.7e9,0,2.5\r\n1.7e9,3,0.3125\r\n", 2),
        ("\ufeffRun 7\n\nGlobal Step;Train Loss;Val Loss\n0;2,5;9\n2;6,25E-1;9\n", 2),
        ("0\t2.5\n1\t1.25", 2),
        (",step,loss,loss_scale\n0,3.0,0.3125,8\n1,1.0,1.25,8\n", 2),
        ("epoch,step,train_loss,val_loss\n0,0,2.5,\n0,0,,9\n1,1,1.25,\n", 2),
        ("Step,run-1 - loss,run-1 - loss__MIN,run-1 - loss__MAX\n1,1.25,0,9\n", 1),
        ("step,loss\n0,2.5\n1,9\n2,9\n3,9\nstep,loss\n1,1.25\n2,0.625\n", 3),
        ("step,loss\n0,2.5\n1,1.25\n2", 2),
        ("step,loss\n0,2.5\n1,1.25\n2,6.25e-", 2),
        ("step,loss\n0,2.5000\n1,1.2500\n2,0.6250\n3,0.3", 3),
    ],
)
def test_loss_logs_as_people_save_them(wafersim, text, steps):
    files = wafersim.write("a.csv", LOSSES), wafersim.write("b.csv", text)
    assert compare(wafersim, *files, "--tolerance", 0)["losses"]["common_steps"] == steps


@pytest.mark.parametrize("loss", ["NaN", "-inf", "0.6", "0.65"])
def test_losses_part_in_either_direction(wafersim, loss):
    files = wafersim.write("a.csv", LOSSES), wafersim.write("b.csv", LOSSES.replace("0.625", loss))
    answer = compare(wafersim, *files, "--tolerance", 0.03, exits=1)
    assert (answer["losses"]["first_parting"]["step"], regressed(answer)) == (2, ["loss.2"])


def test_an_empty_loss_is_noted(wafersim):
    files = wafersim.write("a.csv", LOSSES), wafersim.write("b.csv", LOSSES.replace("0.625", ""))
    assert "empty in 1 of its steps" in compare(wafersim, *files)["notes"][0]


def test_the_loss_may_be_named(wafersim):
    files = (
        wafersim.write("a.csv", LOSSES),
        wafersim.write("b.csv", "step,a_loss,b_loss\n0,9,2.5\n"),
    )
    assert "--loss" in wafersim.refusal("compare", *files)
    compare(wafersim, *files, "--loss", "b_loss", "--loss", "loss", "--tolerance", 0)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("b.csv", "step,loss\n50,1\n", "nothing to compare"),
        ("b.json", RESULT, "nothing to compare"),
        ("b.csv", "step,loss\n", "holds no loss"),
        ("b.csv", "a,loss\n1,2\n", "no column holds the step"),
        ("b.csv", "step,loss\n0,2.5\n1,high\n2,1\n", "b.csv:3:"),
        ("b.csv", "step,loss\n0.5,2.5\n", "is not a step"),
        ("b.csv", "epoch,step,loss\n0,0,2\n0,1,2\n1,0,1\n", "start again with each epoch"),
        ("b.json", json.dumps(RESULT)[:-9], "cut off"),
        ("b.json", {"model_type": "bert"}, "is not a result"),
        ("b.json", changed("format_version", 2), "format version"),
        pytest.param(
            "b.json",
            '{"status":"ok","a":' + "[" * 10**5 + "]" * 10**5 + "}",
            "dotted key",
            id="deep",
        ),
        ("b/notes.txt", "", "holds no result"),
    ],
)
def test_refusals(wafersim, name, content, expected):
    wafersim.write(name, content)
    base = wafersim.write("a.csv", LOSSES)
    assert expected in wafersim.refusal("compare", base, name.split("/")[0], "--tolerance", 1)


def test_tensor_files_with_no_value_in_common_do_not_pass(wafersim):
    base = store(wafersim, "a.h5", {"x": [1.0], "empty": []})
    new = store(wafersim, "b.h5", {"y": [1.0], "empty": []})
    assert "nothing to compare" in wafersim.refusal("compare", base, new)
