"""`diagnose` names each numerical fault where it arises, and its cure gives the right value."""

import json
import shlex

import numpy as np
import pytest
from fault_cases import CASES, MASKED, SHARES, Case, dense, predictions


def numerical(result, severity="error"):
    """Conversion rules have no layer."""
    return [f for f in result["findings"] if "layer" in f and f["severity"] == severity]


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_named_and_cured(wafersim, name):
    case = CASES[name]
    file = case.write(wafersim)
    result = wafersim.result("diagnose", file, settings=case.settings, status=case.status)
    (finding,) = numerical(result)
    assert (finding["rule"], finding["layer"], finding["step"]) == (
        case.rule,
        case.layer,
        case.step,
    )
    if case.cure is None:
        assert "cure" not in result["diagnosis"]
        assert "--set" not in finding["fix"]
        assert "NaNs" in finding["fix"]
        return

    assert result["diagnosis"]["cure"]["set"] == case.cure
    given = [f"--set={key}={json.dumps(value)}" for key, value in case.settings.items()]
    printed = shlex.split(finding["fix"][finding["fix"].index("--set") :])
    cured = wafersim.result("run", file, *given, *printed)
    read = case.read or predictions
    np.testing.assert_allclose(read(wafersim, cured), case.right, rtol=case.rtol)

    safe = wafersim.result("diagnose", file, settings=case.settings | case.safe)
    assert numerical(safe) == []


def test_the_values_that_caused_a_fault(wafersim):
    case = CASES["a mask rescaled by -1e9"]
    result = wafersim.result("diagnose", case.write(wafersim))
    fault = result["diagnosis"]["faults"][0]
    assert (fault["op"], fault["exact"], fault["result"]) == ("constant", -1e9, None)
    assert "-1e+09 is -inf in float16; then 0 * -inf is NaN" in numerical(result)[0]["message"]
    errors = {row["policy"]: row["output_error"] for row in result["diagnosis"]["formats"]}
    assert errors["float32"] == 0
    assert errors["mixed_float16"] is errors["mixed_cbfloat16"] is None
    assert 0 < errors["mixed_bfloat16"] < 2**-8


def test_a_mask_that_is_added_overflows_without_harm(wafersim):
    case = Case(
        [{"type": "add", "name": "masked", "inputs": ["input", "input_1"]}, MASKED[1]],
        {"input": [[1, 2, 3]], "input_1": [[0, 0, -1e9]]},
        *("overflow", "masked", None),
    )
    result = wafersim.result("diagnose", case.write(wafersim))
    assert numerical(result) == []
    assert [(f["rule"], f["layer"]) for f in numerical(result, "warning")] == [
        ("overflow", "masked")
    ]
    np.testing.assert_allclose(predictions(wafersim, result), SHARES, rtol=1e-3)


def test_the_logarithm_of_0_is_traced_to_an_underflow(wafersim):
    layers = [MASKED[1], {"type": "formula", "name": "logarithm", "formula": "log(a)"}]
    case = Case(layers, {"input": [[0, 30]]}, "overflow", "logarithm", None)
    (finding,) = numerical(wafersim.result("diagnose", case.write(wafersim)))
    assert (finding["rule"], finding["layer"]) == (case.rule, case.layer)
    assert "log(0) is -inf; that 0 comes from shares, where" in finding["message"]


def test_values_that_cancel_get_a_warning(wafersim):
    norm = {"type": "layer_normalization", "name": "norm"}
    case = Case([norm, dense("after")], {"input": [[3000.2, 3000.7]]}, "digits-lost", "norm", None)
    file = case.write(wafersim)
    result = wafersim.result("diagnose", file)
    assert numerical(result) == []
    assert [(f["rule"], f["layer"]) for f in numerical(result, "warning")] == [(case.rule, "norm")]
    cured = wafersim.result("diagnose", file, settings={"precision.layers.norm": "float32"})
    assert numerical(cured, "warning") == []


def test_ranges_and_errors_are_those_of_numpy(wafersim):
    random = np.random.default_rng(0)
    x, first, second = (random.normal(size=s).astype("f") for s in [(8, 16), (16, 16), (16, 4)])
    case = Case(
        [dense("first", 16, activation="relu"), dense("second", 4)],
        {"input": x},
        *("", "", None),
        weights={"first/kernel": first, "second/kernel": second},
    )
    file = case.write(wafersim)
    result = wafersim.result("diagnose", file, settings={"precision.accumulate": "float32"})

    def half(values):
        return values.astype(np.float16).astype(np.float32)

    def error(values, reference):
        return pytest.approx(np.linalg.norm(values - reference) / np.linalg.norm(reference), 0.05)

    sums = half(half(x) @ half(first))
    hidden = np.maximum(sums, 0)
    run, local = half(hidden @ half(second)), hidden @ second
    shadow = np.maximum(x @ first, 0) @ second
    one, two = (layer["activations"] for layer in result["layers"])
    assert (one["largest"], one["largest_inside"]) == (hidden.max(), np.abs(sums).max())
    assert one["headroom_bits"] == pytest.approx(np.log2(65504 / np.abs(sums).max()), abs=0.01)
    assert one["inherited_error"] == 0
    assert two["shadow_largest"] == pytest.approx(np.abs(shadow).max())
    assert two["error"] == error(run, shadow)
    assert two["inherited_error"] == error(local, shadow)
    assert two["added_error"] == error(run, local)
    exponents = np.floor(np.log2(hidden[hidden > 0])).astype(int)
    assert one["exponents"] == {
        "lowest": exponents.min(),
        "counts": np.bincount(exponents - exponents.min()).tolist(),
        "zeros": (hidden == 0).sum(),
        "not_finite": 0,
    }


def test_a_plain_run_counts_each_kind_and_says_where_it_diverged(wafersim):
    case = CASES["adam's epsilon, with a gradient of 0"]
    result = wafersim.result("run", case.write(wafersim), settings=case.settings, status="diverged")
    (finding,) = numerical(result)
    assert (finding["layer"], finding["step"]) == ("unit", 0)
    assert "NaN in step 1" in finding["message"]
    assert finding["fix"].startswith("`wafersim diagnose`")
    unit = result["layers"][0]
    assert (unit["weights"]["nans"], unit["gradients"]["nans"], unit["nans"]) == (2, 0, 2)


def test_a_rate_that_is_far_too_high_is_lowered(wafersim):
    settings = {"optimizer.learning_rate": 50, "precision.loss_scale": "none", "run.steps": 30}
    result = wafersim.result(
        "diagnose", "iris", "--fidelity=stream", settings=settings, status="diverged"
    )
    assert list(result["diagnosis"]["cure"]["set"]) == ["optimizer.learning_rate"]


def test_steps_that_a_dynamic_scale_skips_are_no_fault(wafersim):
    start = {f"arch.numerics.loss_scaling.{key}": 2**24 for key in ("initial", "maximum")}
    result = wafersim.result("diagnose", "iris", "--fidelity=stream", "--steps=50", settings=start)
    assert result["numerics"]["skipped_steps"] > 3
    assert result["findings"] == []


@pytest.mark.parametrize(
    ("workload", "steps"),
    [
        ("iris", 1000),
        ("tiny-gpt", 3),
        *(
            pytest.param(name, steps, marks=pytest.mark.slow)
            for name, steps in [("tiny-gpt", 300), ("fashion-mnist", 1200), ("lenet", 2000)]
        ),
    ],
)
def test_a_healthy_workload_has_no_fault(wafersim, workload, steps):
    result = wafersim.result("diagnose", workload, "--fidelity=stream", "--steps", steps)
    assert result["findings"] == []
    assert result["diagnosis"]["steps_examined"][-1] == steps - 1
    for layer in result["layers"]:
        assert layer["activations"]["error"] < 0.05


def test_a_training_run_keeps_its_files(wafersim):
    flags = ("iris", "--fidelity=stream", "--steps", 20)
    trained = wafersim.result("run", *flags)
    folder = wafersim.folder / "out/iris"
    before = {file: file.read_bytes() for file in folder.iterdir()}
    again = wafersim.result("diagnose", *flags)
    assert again["numerics"] == trained["numerics"]
    later = wafersim.result("diagnose", *flags, "--steps", 22, "--resume")
    assert later["diagnosis"]["steps_examined"] == [20, 21]
    assert {file: file.read_bytes() for file in folder.iterdir() if file.is_file()} == before
    assert json.loads((folder / "diagnosis/result.json").read_text())["layers"] == later["layers"]


def test_a_rejected_run_says_how_to_go_on(wafersim):
    result = wafersim.result("diagnose", "iris", "--precision=float16", status="rejected")
    assert "--set run.on_rule_error=continue" in result["findings"][0]["fix"]
    assert "only a model" in wafersim.refusal("diagnose", "reduce")
    assert "timed" in wafersim.refusal("diagnose", "iris", "--timing-only")


def test_the_report(wafersim):
    done = wafersim("diagnose", CASES["large raw inputs"].write(wafersim))
    assert "error [overflow]: in step 0, in the forward pass of first, input holds" in done.stdout
    assert "--set precision.layers.first=float32\n" in done.stdout
    assert "-0.6 bits" in done.stdout
    assert "mixed_cbfloat16" in done.stdout
