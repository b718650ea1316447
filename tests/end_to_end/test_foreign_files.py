"""What holds for any foreign file, tried on a Keras model that needs no Keras to write."""

import io
import json
import pickle
import resource
import signal
import zipfile

import h5py
import numpy as np
import pytest
import yaml

ODD_NAME = 'a: "b" #c\n- ü'


def config(units=4, name="hidden"):
    layers = [
        ("InputLayer", {"name": "x", "batch_shape": [None, 3]}),
        ("Dense", {"name": name, "units": units, "activation": "relu"}),
        ("Dense", {"name": "null", "units": 2}),
    ]
    members = [{"class_name": kind, "config": arguments} for kind, arguments in layers]
    optimizer = {"class_name": "Adam", "config": {"learning_rate": 1e-05, "beta_1": 0.5}}
    return {
        "class_name": "Sequential",
        "config": {"layers": members},
        "compile_config": {"loss": "mse", "optimizer": optimizer},
    }


def weights(change=None):
    rng, image = np.random.default_rng(0), io.BytesIO()
    with h5py.File(image, "w") as file:
        for layer, shape in [("dense", (3, 4)), ("dense_1", (4, 2))]:
            file[f"layers/{layer}/vars/0"] = rng.normal(size=shape)
            file[f"layers/{layer}/vars/1"] = rng.normal(size=shape[1])
        if change:
            del file["layers/dense/vars/0"]
            change(file, "layers/dense/vars/0")
    return image.getvalue()


def archive(model=None, stored=None):
    image = io.BytesIO()
    with zipfile.ZipFile(image, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("metadata.json", '{"keras_version": "3.0.0"}')
        file.writestr(
            "config.json", model if isinstance(model, str) else json.dumps(model or config())
        )
        file.writestr("model.weights.h5", stored or weights())
        file.writestr("../escaped", "never unpacked")
    return image.getvalue()


@pytest.fixture
def model(wafersim):
    return wafersim.write("in/model.keras", archive()).relative_to(wafersim.folder)


def test_a_file_runs_with_no_flags_and_says_what_was_assumed(wafersim, model):
    result = wafersim.result("run", model)
    assert (result["workload"], result["mode"]) == ("model", "train")
    assert (result["precision"], result["performance"]["steps"]) == ("mixed_float16", 10)
    assert {"10 steps", "a batch of 32", "synthetic data"} < set(result["assumptions"])
    assert "in place of the file's float32" in wafersim("run", model).stdout
    assert not list(wafersim.folder.rglob("escaped"))


def test_content_decides_and_not_the_name(wafersim):
    result = wafersim.result("compile", wafersim.write("model.onnx", archive()))
    assert result["imported"]["kind"] == "Keras 3 archive"


def test_check_keeps_the_files_precision(wafersim, model):
    findings = wafersim.result("check", model, status="rejected")["findings"]
    assert [finding["rule"] for finding in findings] == ["mixed-precision-required"]


def test_a_workloads_keys_win_and_flags_reach_the_translated_ones(wafersim, model):
    own = {"model": {"from": "model.keras"}, "optimizer": {"type": "sgd"}, "run": {"steps": 3}}
    workload = wafersim.write("in/own.yaml", own)
    result = wafersim.result("run", workload)
    assert (result["workload"], result["performance"]["steps"]) == ("own", 3)
    assert wafersim.result("run", workload, settings={"model.loss": None})["mode"] == "predict"
    wider = {"model.layers.0.units": 5}
    assert wafersim.result("compile", workload, settings=wider)["model"]["parameters"] == 32
    assert "'hidden' has the shape [3, 4]" in wafersim.refusal("run", workload, settings=wider)
    message = wafersim.refusal("check", model, settings={"model.layers.0.type": "flatten"})
    assert "model.keras, layer 'hidden'" in message


def test_prediction_goes_over_given_data_once(wafersim, model):
    with h5py.File(wafersim.folder / "data.h5", "w") as file:
        file["input"] = np.ones((400, 3))
    result = wafersim.result("run", model, "--mode", "predict", settings={"data.hdf5": "data.h5"})
    assert result["performance"]["steps"] == 13


def test_a_conversions_settings_do_not_drop_later_data_in_silence(wafersim, model):
    wafersim.write("rows.csv", "a,b,c\n" + "1,2,3\n" * 70)
    bare = wafersim.write("bare.json", config())
    for file, key, rule in [
        (model, "steps", "data-left-over"),
        (bare, "timing_only", "data-unread"),
    ]:
        flags = ["--mode", "predict", "--batch", 4, "--steps", 10, "--fix", "--force"]
        wafersim.result("convert", file, "-o", "w.yaml", *flags)
        lines = (wafersim.folder / "w.yaml").read_text().splitlines()
        assert any(line.startswith(f"  {key}:") and "# remove it" in line for line in lines)
        assert wafersim.result("run", "w.yaml")["findings"] == []
        data = {"data.csv": "rows.csv"}
        (warning,) = wafersim.result("run", "w.yaml", settings=data)["findings"]
        assert warning["rule"] == rule
        mended = data | {f"run.{key}": None, "run.steps": None}
        assert wafersim.result("run", "w.yaml", settings=mended)["findings"] == []


def test_a_conversion_that_fails_replaces_nothing(wafersim, model):
    def leave_room_for_the_weights_only():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    files = [wafersim.write(name, "mine") for name in ("w.yaml", "w.weights.h5")]
    command = ["convert", model, "-o", "w.yaml", "--force", "--set", "description=" + "x" * 60_000]
    assert "w.yaml" in wafersim.refusal(*command, preexec_fn=leave_room_for_the_weights_only)
    assert [file.read_text() for file in files] == ["mine", "mine"]
    assert not list(wafersim.folder.glob(".*"))


@pytest.mark.parametrize("key", ["class_name", "model_type"])
def test_pythons_words_are_json_and_a_fault_is_placed(wafersim, key):
    text = f'{{"{key}": "x", "a": [NaN, -Infinity, NaN], !'
    assert f"at byte {len(text)}\n" in wafersim.refusal("run", wafersim.write("model.json", text))
    indented = wafersim.write("edited.json", text.replace(", ", ",\n  "))
    assert "edited.json:5: " in wafersim.refusal("run", indented)


def test_keras_flags_may_be_numbers(wafersim):
    model = config()
    model["config"]["layers"][1]["config"]["use_bias"] = 0
    model["config"]["layers"] += [
        {"class_name": "BatchNormalization", "config": {"name": "n", "center": 0, "scale": 1}},
        {"class_name": "Rescaling", "config": {"name": "r", "scale": 1, "offset": 1}},
    ]
    result = wafersim.result("run", wafersim.write("model.json", json.dumps(model)))
    assert result["model"]["parameters"] == 3 * 4 + (4 * 2 + 2) + 3 * 2


def test_an_early_hugging_face_config_may_have_any_name(wafersim):
    text = json.dumps({"n_ctx": 16, "n_embd": 8, "n_head": 2, "n_layer": 1})
    said = wafersim("check", wafersim.write("model_config.json", text)).stdout
    assert "Hugging Face" in said


def test_a_fixed_conversion_passes_and_gives_the_files_result(wafersim):
    file = wafersim.write("odd\nname.keras", archive(config(name=ODD_NAME)))
    converted = wafersim.result("convert", file, "-o", "to/w.yaml", "--fix", "--arch", "cs1")
    change = {"key": "precision.policy", "before": "float32", "after": "mixed_float16"}
    assert converted["changes"] == [{"rule": "mixed-precision-required", **change}]
    written = yaml.safe_load((wafersim.folder / "to/w.yaml").read_text())
    assert [layer["name"] for layer in written["model"]["layers"]] == [
        ODD_NAME.replace("\n", "_"),
        "null",
    ]
    assert written["optimizer"]["learning_rate"] == 1e-5

    assert wafersim.result("check", "to/w.yaml")["findings"] == []
    direct, again = (
        wafersim.result("run", file, "--arch", "cs1"),
        wafersim.result("run", "to/w.yaml"),
    )
    for part in ("arch", "model", "performance", "numerics"):
        assert direct[part] == again[part]


def test_convert_keeps_the_files_settings_and_paths_from_flags(wafersim, model):
    wafersim.write("rows.csv", "a,b,c,y,z\n" + "1,2,3,4,5\n" * 32)
    settings = {"data.csv": "rows.csv", "data.label": ["y", "z"]}
    flags = ["--trace", "trace.json", "--seed", "7"]
    done = wafersim("convert", model, "-o", "to/w.yaml", *flags, settings=settings)
    assert done.returncode == 0
    assert "seed: 7\n" in (wafersim.folder / "to/w.yaml").read_text()
    assert "--fix" in done.stdout
    wafersim.result("run", "to/w.yaml", status="rejected")
    wafersim.result("run", "to/w.yaml", "--precision", "mixed_float16")
    assert (wafersim.folder / "trace.json").exists()


@pytest.mark.parametrize("taken", ["w.yaml", "w.weights.h5"])
def test_convert_overwrites_only_when_asked(wafersim, model, taken):
    file = wafersim.write(taken, "mine")
    assert "--force" in wafersim.refusal("convert", model, "-o", "w.yaml")
    assert [each.read_text() for each in wafersim.folder.glob("w.*")] == ["mine"]
    wafersim.result("convert", model, "-o", "w.yaml", "--force")
    assert file.read_bytes() != b"mine"
    assert "the file to convert" in wafersim.refusal("convert", model, "-o", model, "--force")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("model.bin", pickle.dumps({"weight": 1}), "torch.onnx.export"),
        ("model.pt", b"PK\x03\x04", "never does"),
        ("model.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.safetensors", b"\x02\0\0\0\0\0\0\0{}", "config.json"),
        ("saved/saved_model.pb", b"\x08\x01\x12", "TensorFlow"),
        ("only.weights.h5", weights(), "save_weights"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_way_on(wafersim, name, content, words):
    wafersim.write(name, content)
    assert words in wafersim.refusal("run", name.split("/")[0])


def linked(file, path):
    file[path] = h5py.ExternalLink("outside.h5", "/kernel")


def soft_linked(file, path):
    file["door"] = h5py.ExternalLink("outside.h5", "/")
    file[path] = h5py.SoftLink("/door/kernel")


def stored_outside(file, path):
    file.create_dataset(path, (3, 4), "float32", external=[("outside.h5", 0, 48)])


def virtual(file, path):
    layout = h5py.VirtualLayout((3, 4), "float32")
    layout[:] = h5py.VirtualSource("outside.h5", "kernel", (3, 4))
    file.create_virtual_dataset(path, layout)


@pytest.mark.parametrize("change", [linked, soft_linked, stored_outside, virtual])
def test_weights_cannot_come_from_another_file(wafersim, change):
    with h5py.File(wafersim.folder / "outside.h5", "w") as file:
        file["kernel"] = np.ones((3, 4))
    message = wafersim.refusal(
        "run", wafersim.write("model.keras", archive(stored=weights(change)))
    )
    assert "other file" in message or "has 1 weights" in message


def never_written(file, path):
    file.create_dataset(path, (3, 1 << 24), "float32", chunks=True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: archive()[:-30], "cut off"),
        (lambda: archive(stored=weights()[:-100]), "cut off"),
        (lambda: archive(json.dumps(config())[:-9]), "cut off"),
        (lambda: archive(" " * (20 << 20)), "would unpack to"),
        (lambda: archive("[" * 100_000), "nested"),
        (lambda: archive(config(units=10**12)), "out of range"),
        (lambda: archive(config(units=10**7)), "has the shape [3, 4]"),
        (lambda: archive(config(units=1 << 24), weights(never_written)), "never written"),
        (lambda: archive({"class_name": "Sequential", "config": {"layers": [3]}}), "not a model"),
    ],
)
def test_a_damaged_or_absurd_file_is_refused_cheaply(wafersim, content, words):
    assert words in wafersim.cheap_refusal("run", wafersim.write("model.keras", content()))


def of_class(kind, **arguments):
    return {"class_name": kind, "config": {"name": kind.lower(), **arguments}}


def stepwise(layer):
    return of_class("TimeDistributed", layer=layer)


@pytest.mark.parametrize(
    ("shape", "layer", "words"),
    [
        ([1e30], of_class("Flatten"), "impossible shape"),
        ([3, 3], of_class("Softmax", axis=[1, -1e30]), "not neighbours"),
        ([3], of_class("Dense", units=2, activation=of_class("PReLU")), "that has weights"),
        ([1024, 1024, 2], stepwise(stepwise(of_class("Softmax"))), "over 50000 layers"),
    ],
    ids=["size", "axis", "activation", "steps"],
)
def test_an_absurd_layer_is_refused(wafersim, shape, layer, words):
    layers = [of_class("InputLayer", batch_shape=[None, *shape]), layer]
    file = wafersim.write("model.json", of_class("Sequential", layers=layers))
    assert words in wafersim.refusal("check", file)
