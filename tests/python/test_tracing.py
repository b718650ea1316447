"""The tracer of TensorFlow graphs. Each script in tracing/ holds many checks, for one process."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("tracing")


def failures(tf_scripts, script, *names):
    tf_scripts(FOLDER / f"{script}.py", arguments=names).succeeded()
    outcomes = json.loads((tf_scripts.folder / "failures.json").read_text())
    assert outcomes
    return "\n".join(f"{name}: {failure}" for name, failure in outcomes.items() if failure)


@pytest.mark.parametrize("script", ["families", "losses", "layers", "graphs", "optimizers"])
def test_against_tensorflow(tf_scripts, script):
    failed = failures(tf_scripts, script)
    assert not failed, failed


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["sequences", "recurrent", "augmentation_on_the_host", "MobileNetV2", "ResNet50"]
)
def test_larger_models(tf_scripts, model):
    failed = failures(tf_scripts, "layers", model)
    assert not failed, failed
