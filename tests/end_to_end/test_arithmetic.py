"""Formats, roundings, accumulators and each chip's arithmetic, against ml_dtypes and NumPy."""

import h5py
import ml_dtypes
import numpy as np
import pytest

FORMATS = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e4m3": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "e3m4": ml_dtypes.float8_e3m4,
}
OWN_FORMATS = {"arch.numerics.formats.e3m4": {"exponent_bits": 3, "fraction_bits": 4}}
ANY_POLICY = {"run.on_rule_error": "continue"}


def dense(units=1, **more):
    return {"type": "dense", "name": "dense", "units": units, "use_bias": False, **more}


ONES = dense(kernel_initializer="ones")


def run(wafersim, layers, rows, settings, labels=None, kernel=None, status="ok"):
    """Predicts for the rows, or with labels trains on them as one batch."""
    rows = np.asarray(rows, np.float32)
    model = {"input": {"shape": rows.shape[1:]}, "layers": layers}
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file["input"] = rows
        if labels is not None:
            file["label"] = np.asarray(labels, np.float32)
            model["loss"] = "mean_absolute_error"
    if kernel is not None:
        with h5py.File(wafersim.folder / "start.h5", "w") as file:
            file["dense/kernel"] = np.asarray(kernel, np.float32)
        model["weights"] = "start.h5"
    data = {"hdf5": "data.h5", "batch_size": len(rows)}
    file = wafersim.write("case.yaml", {"model": model, "data": data, "run": {"model_dir": "out"}})
    return wafersim.result("run", file, settings={**ANY_POLICY, **settings}, status=status)


def predictions(wafersim):
    with h5py.File(wafersim.folder / "out/results.h5") as file:
        return file["predictions"][()]


def trained_kernel(wafersim, step):
    with h5py.File(wafersim.folder / f"out/checkpoint-{step}.h5") as file:
        return file["weights/dense/kernel"][()]


def rounded(values, dtype):
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, np.float32).astype(dtype).astype(np.float32)


def values_ties_and_neighbours(dtype):
    size = np.dtype(dtype).itemsize
    with np.errstate(invalid="ignore"):
        values = np.arange(256**size // 2, dtype=f"u{size}").view(dtype).astype(np.float64)
    values = values[np.isfinite(values)]
    beyond = np.append(values[1:], 2 * values[-1] - values[-2])
    marks = np.concatenate([values, (values + beyond) / 2]).astype(np.float32)
    cases = np.concatenate([marks, np.nextafter(marks, 0), np.nextafter(marks, np.inf)])
    return np.concatenate([cases, -cases])


@pytest.mark.parametrize("name", FORMATS)
def test_rounding_agrees_with_ml_dtypes(wafersim, name):
    cases = values_ties_and_neighbours(FORMATS[name])
    cases = np.resize(cases, (12, -(-len(cases) // 12)))
    layers = [
        {"type": "activation", "activation": "linear"},
        {"type": "activation", "activation": "linear", "name": "narrow"},
    ]
    settings = {
        "precision": {"policy": "float32", "layers": {"narrow": name}},
        # That takes each value through its bits, in SRAM and in a wavelet.
        "run.fidelity": "cycle" if cases.size < 5000 else "stream",
    }
    run(wafersim, layers, cases, {**settings, **OWN_FORMATS})
    ours, theirs = predictions(wafersim), rounded(cases, FORMATS[name])
    np.testing.assert_array_equal(ours, theirs)
    numbers = ~np.isnan(theirs)
    np.testing.assert_array_equal(np.signbit(ours[numbers]), np.signbit(theirs[numbers]))


@pytest.mark.parametrize(
    ("accumulate", "total"), [("float32", 4096), ("bfloat16", 256), ("float16", 2048)]
)
@pytest.mark.parametrize("pooled", [False, True])
def test_a_long_sum_on_one_pe_stalls_in_16_bits(wafersim, accumulate, total, pooled):
    layer = {"type": "global_average_pooling1d"} if pooled else ONES
    settings = {"precision": {"policy": "bfloat16", "accumulate": accumulate}, "run.grid": [1, 1]}
    run(wafersim, [layer], np.ones((1, 4096, 1) if pooled else (1, 4096)), settings)
    assert predictions(wafersim).item() == (total / 4096 if pooled else total)


def test_sums_between_pes_are_rounded_too(wafersim):
    # No other PE's share is large enough to move 256, but together they are.
    rows = [[256] + [1 / 32] * 63]
    settings = {"run.grid": [8, 8], "run.fidelity": "cycle", "precision.policy": "mixed_bfloat16"}
    totals = {}
    for accumulate in ["float32", "bfloat16"]:
        result = run(wafersim, [ONES], rows, {**settings, "precision.accumulate": accumulate})
        assert result["mapping"]["pes_used"] > 2
        totals[accumulate] = predictions(wafersim).item()
    assert totals == {"float32": 258, "bfloat16": 256}


def test_stochastic_rounding_cures_stalled_updates_and_repeats_with_its_seed(wafersim):
    def weights(rounding, **more):
        # The gradient of each of the 64 weights is 1.
        settings = {
            "precision": {"policy": "bfloat16", "rounding": rounding},
            "optimizer": {"type": "sgd", "learning_rate": 1e-4},
            "run.steps": 1000,
        }
        run(wafersim, [ONES], np.ones((1, 64)), {**settings, **more}, labels=[[0]])
        return trained_kernel(wafersim, 1000)

    assert (weights("nearest_even") == 1).all()
    first = weights("stochastic")
    # Each takes about 26 steps of 2^-8, so the mean of 64 has a deviation of 0.0025.
    assert first.mean() == pytest.approx(0.9, abs=0.01)
    np.testing.assert_array_equal(weights("stochastic", **{"run.grid": [3, 2]}), first)
    assert (weights("stochastic", **{"run.seed": 1}) != first).any()


def test_the_totals_of_products_are_rounded_stochastically(wafersim):
    settings = {"precision": {"policy": "mixed_bfloat16", "rounding": "stochastic"}}
    run(wafersim, [{**ONES, "units": 100}], [[1, 2**-9]] * 40, settings)
    totals = predictions(wafersim)
    assert set(totals.flat) == {1, 1 + 2**-7}
    assert (totals > 1).mean() == pytest.approx(0.25, abs=0.03)


@pytest.fixture(params=["chip", "wafer"])
def on(request, wafersim):
    """Gives the settings for a chip's arithmetic: on that chip, or on a wafer."""

    def settings(chip):
        if request.param == "chip":
            return {"run.arch": chip}
        wafer = (wafersim.workloads.parent / "configs/cs2.yaml").read_text().split("\nnumerics:")[0]
        own = (wafersim.workloads.parent / f"configs/{chip}.yaml").read_text()
        numerics = own[own.index("\nnumerics:") :].split("\nrules:")[0]
        return {"run.arch": str(wafersim.write("chip.yaml", wafer + numerics))}

    return settings


@pytest.mark.parametrize(
    ("chip", "mode", "operands", "results"),
    [
        ("tpu-v3", None, ml_dtypes.bfloat16, np.float32),
        ("ascend-910", None, np.float16, np.float16),
        ("ascend-910", "cube_fp16in_fp32out", np.float16, np.float32),
        ("ascend-910", "allow_fp32_to_bf16", ml_dtypes.bfloat16, ml_dtypes.bfloat16),
    ],
)
def test_a_matrix_unit_rounds_a_float32_model(wafersim, on, chip, mode, operands, results):
    random = np.random.default_rng(0)
    # Two terms have only one order.
    rows, kernel = random.normal(size=(8, 2)), random.normal(size=(2, 5))
    precision = {"policy": "float32", "precision_mode": mode}
    run(wafersim, [dense(5)], rows, {**on(chip), "precision": precision}, kernel=kernel)
    products = rounded(rows, operands)[:, :, None] * rounded(kernel, operands)
    np.testing.assert_array_equal(predictions(wafersim), rounded(products.sum(1), results))


def test_statistics_do_not_go_through_the_matrix_unit(wafersim, on):
    rows = np.random.default_rng(0).normal(size=(4, 16)) * 1000
    layer = {"type": "layer_normalization"}
    run(wafersim, [layer], rows, {**on("ascend-910"), "precision.policy": "float32"})
    expected = (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True)
    np.testing.assert_allclose(predictions(wafersim), expected, atol=1e-5)


def test_a_tpu_flushes_subnormals(wafersim, on):
    result = run(wafersim, [ONES], [[2.0**-126], [2.0**-127]], on("tpu-v3"))
    assert predictions(wafersim).tolist() == [[2.0**-126], [0]]
    assert result["numerics"]["underflows"] == 1


def test_an_ascend_saturates(wafersim, on):
    result = run(wafersim, [ONES], [[60000, 60000], [-60000, -60000], [1, 2]], on("ascend-910"))
    assert predictions(wafersim).tolist() == [[65504], [-65504], [3]]
    assert result["numerics"]["overflows"] == 2
    assert [finding["rule"] for finding in result["findings"]] == ["saturated"]


@pytest.mark.parametrize("flag", [True, False])
def test_the_status_flag_skips_a_step_whose_gradient_saturated(wafersim, on, flag):
    # The scaled gradient saturates at the loss, and is far below the largest value at the weight.
    settings = {
        **on("ascend-910"),
        "arch.numerics.status_flag": flag,
        "precision.loss_scaling": {"initial": 102400},
        "optimizer": {"type": "sgd", "learning_rate": 1},
        "run.steps": 7,
        "run.fidelity": "cycle",
    }
    numerics = run(wafersim, [ONES], [[0.25]], settings, labels=[[-10]])["numerics"]
    # Each second bad step takes a fifth off the scale. 65536 is still too large.
    assert numerics["skipped_steps"] == (6 if flag else 0)
    assert numerics["loss_scale"] == pytest.approx(102400 * 0.8**3 if flag else 102400)
    expected = 1 - 0.25 * (1 if flag else 7 * 65504 / 102400)
    assert trained_kernel(wafersim, 7).item() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("chip", "precision", "rules"),
    [
        ("cs2", {"policy": "mixed_cbfloat16"}, []),
        ("cs2", {"layers": {"hidden1": "mixed_float8_e4m3"}}, ["format-on-chip"]),
        ("tpu-v3", {"policy": "float32"}, []),
        ("tpu-v3", {"policy": "mixed_float16"}, ["bfloat16-not-float16"]),
        ("tpu-v3", {"policy": "bfloat16"}, ["float32-output"]),
        ("ascend-910", {"policy": "mixed_bfloat16"}, ["format-on-chip"]),
        ("ascend-910", {"precision_mode": "must_keep_origin_dtype"}, []),
        (
            "ascend-910",
            {"policy": "float32", "precision_mode": "must_keep_origin_dtype"},
            ["matrix-format-required"],
        ),
    ],
)
def test_rules_about_formats(wafersim, chip, precision, rules):
    status = "rejected" if rules == ["matrix-format-required"] else "ok"
    settings = {"run.arch": chip, "precision": precision}
    result = wafersim.result("check", "iris", settings=settings, status=status)
    assert [finding["rule"] for finding in result["findings"]] == rules


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"precision.policy": "mixed_float8_e4m4"}, "did you mean 'mixed_float8_e4m3'"),
        ({"precision.accumulate": "float8_e5m2"}, "unknown value"),
        ({"precision.accumulate": "mixed", "run.arch": "tpu-v3"}, "every running sum in float32"),
        ({"precision.precision_mode": "force_fp8"}, "unknown value"),
        ({"arch.numerics.formats.mine": {"exponent_bits": 4}}, "fraction_bits"),
        ({"arch.numerics.formats.x": {"exponent_bits": 8, "fraction_bits": 3, "bias": 9}}, "bias"),
        ({"arch.numerics.formats.float16": {"bias": 14}}, "unknown key"),
        ({"arch.numerics.formats.float32": {"nan": "zero"}}, "this name is taken"),
    ],
)
def test_senseless_arithmetic_is_refused(wafersim, settings, words):
    assert words in wafersim.refusal("check", "iris", settings=settings)
