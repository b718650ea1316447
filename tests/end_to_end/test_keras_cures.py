"""A cure for a Keras file is told in Keras's terms, and works when it is made there."""

import h5py
import keras
import numpy as np
import pytest
from keras import layers, ops

SAMPLES = np.array([[[2**-10, 1]] * 3, [[0.5, 2]] * 3], "float32")
SMALL = {"data.hdf5": "data.h5", "data.batch_size": 2, "run.fidelity": "stream", "run.grid": [4, 4]}


@pytest.fixture(autouse=True)
def mixed_float16(wafersim):
    keras.mixed_precision.set_global_policy("mixed_float16")
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file["input"] = SAMPLES
    yield
    keras.mixed_precision.set_global_policy("float32")


def log_of_mean_cube(cured):
    keras.backend.clear_session()
    keras.mixed_precision.set_global_policy("mixed_float16")
    samples = keras.Input((3, 2))
    x = layers.ReLU()(samples)
    x = ops.power(ops.cast(x, "float32") if cured else x, 3)
    x = layers.GlobalAveragePooling1D(name="pool", dtype="float32" if cured else None)(x)
    return keras.Model(samples, ops.log(x))


def test_a_cure_that_is_made_in_keras_holds_there_and_here(wafersim):
    broken, cured = log_of_mean_cube(False), log_of_mean_cube(True)
    assert not np.isfinite(broken(SAMPLES)).all()
    broken.save(wafersim.folder / "broken.keras")
    (finding,) = wafersim.result("diagnose", "broken.keras", settings=SMALL)["findings"]
    assert finding["fix"].startswith(
        'in Keras, call keras.mixed_precision.set_global_policy("mixed_float16") and '
        "compute power, pool, log in float32"
    )

    cured.save(wafersim.folder / "cured.keras")
    result = wafersim.result("diagnose", "cured.keras", settings=SMALL)
    assert result["findings"] == []
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        np.testing.assert_allclose(file["predictions"], cured(SAMPLES), rtol=1e-5, atol=1e-6)


def test_an_operation_takes_the_wider_of_its_operands_formats(wafersim):
    samples = keras.Input((3, 2))
    narrow = layers.ReLU()(samples)
    model = keras.Model(samples, ops.add(narrow, ops.cast(narrow, "float32") * 1e9))
    model.save(wafersim.folder / "model.keras")
    result = wafersim.result("run", "model.keras", settings=SMALL)
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        np.testing.assert_allclose(file["predictions"], model(SAMPLES), rtol=1e-6)


def test_the_fix_of_a_rule_is_a_flag_since_the_file_has_no_keys(wafersim):
    keras.mixed_precision.set_global_policy("float32")
    keras.Sequential([keras.Input((2,)), layers.Dense(1)]).save(wafersim.folder / "model.keras")
    (finding,) = wafersim.result("check", "model.keras", status="rejected")["findings"]
    wafersim.result("check", "model.keras", *finding["fix"].removeprefix("pass ").split())
