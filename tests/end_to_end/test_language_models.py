"""The shipped transformers, text as data, and transformers on the cycle engine."""

import h5py
import numpy as np
import pytest

STREAM = ("--fidelity", "stream")
SMALL = {"layers": 1, "hidden": 8, "heads": 2, "ffn": 12, "vocab": 128}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("bert-base", 110_106_428),
        ("bert-large", 336_226_108),
        ("gpt2-small", 124_439_808),
        ("gpt3-175b", 174_604_259_328),
        ("llama-7b", 6_738_415_616),
    ],
)
def test_a_shipped_transformer_has_its_published_size(wafersim, name, parameters):
    result = wafersim.result("check", name)
    assert result["findings"] == []
    assert result["model"]["parameters"] == parameters


def test_tiny_gpt_learns_its_text(wafersim):
    assert wafersim.result("run", "tiny-gpt")["numerics"]["accuracy"] > 0.9


@pytest.mark.parametrize("execution", ["pipeline", "weight_streaming"])
@pytest.mark.parametrize(
    "keys",
    [
        {"family": "gpt2", "dropout": 0.1},
        {"family": "bert", "positions": 4},
        {"family": "llama", "kv_heads": 1, "experts": 3},
        {"family": "t5"},
    ],
    ids=lambda keys: keys["family"],
)
def test_the_cycle_engine_trains_to_the_same_bits(wafersim, keys, execution):
    workload = {
        "model": {"transformer": SMALL | {"vocab": 10} | keys},
        "data": {"sequence_length": 4, "batch_size": 2, "rows": 2},
        "optimizer": {"type": "adam", "global_clipnorm": 0.1},
        "precision": {"loss_scale": 128},
        "run": {"steps": 2, "execution": execution, "grid": [16, 16]},
    }
    file = wafersim.write("small.yaml", workload)
    by_cycle, by_stream = (
        wafersim.result("run", file, "--fidelity", f) for f in ("cycle", "stream")
    )
    assert by_cycle["engines"]["values"] == "cycle"
    assert by_cycle["numerics"]["skipped_steps"] == 0
    assert by_cycle["numerics"] == by_stream["numerics"]
    cycles = by_cycle["performance"]["cycles"]
    assert by_stream["performance"]["cycles"] == pytest.approx(cycles, rel=0.15)


def on_text(wafersim, text, **keys):
    wafersim.write("text.txt", text)
    workload = {
        "model": {"transformer": {"family": "gpt2", **SMALL, **keys}},
        "data": {"text": "text.txt", "sequence_length": 4, "batch_size": 2},
        "run": {"steps": 1, "grid": [4, 4]},
    }
    return wafersim.write("text.yaml", workload)


def test_each_byte_of_a_text_is_labelled_with_the_next(wafersim):
    text = b"one two three"
    file, tokens = on_text(wafersim, text), np.frombuffer(text, np.uint8)
    with h5py.File(wafersim.folder / "rows.h5", "w") as rows:
        rows["input"], rows["label"] = tokens[:-1].reshape(3, 4), tokens[1:].reshape(3, 4)
    from_text = wafersim.result("run", file, *STREAM, "--steps", 3)
    from_rows = wafersim.result("run", file, *STREAM, "--steps", 3, "--set", "data.hdf5=rows.h5")
    assert from_text["numerics"] == from_rows["numerics"]


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("four", {}, "has 4 bytes, and a sample takes 5"),
        ("plain\ncafé", {}, "text.txt:2: the byte 195 is not among the model's 128 tokens"),
        ("long enough", {"head": "classifier"}, "use a decoder with the head lm"),
    ],
)
def test_a_text_that_does_not_suit_the_model_is_refused(wafersim, text, keys, expected):
    assert expected in wafersim.refusal("run", on_text(wafersim, text, **keys))


def test_the_test_data_has_no_length_of_its_own(wafersim):
    assert "one length" in wafersim.refusal("run", "tiny-gpt", "--set=eval_data.sequence_length=8")


def test_a_schedule_sets_each_steps_rate(wafersim):
    def weights(steps, rate):
        settings = {"optimizer.learning_rate": rate, "precision.loss_scale": "none"}
        result = wafersim.result("run", "iris", *STREAM, "--steps", steps, settings=settings)
        return result["numerics"]["weights_sha256"]

    stopping = {"type": "piecewise_constant_decay", "boundaries": [2], "values": [0.01, 0]}
    assert weights(6, stopping) == weights(3, 0.01) != weights(2, 0.01)
