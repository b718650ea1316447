"""Keras on the simulator in float32, against the same calls in TensorFlow alone."""

import json
from pathlib import Path

import pytest

TWINS = Path(__file__).with_name("twins.py")
IN_FLOAT32 = ("--threads", 1, "--set", "arch.numerics.matrix_format=float32")
IN_EVERY_KERAS = [
    "arrays_with_short_batches",
    "callbacks_see_the_weights",
    "datasets_and_schedules",
    "frozen_embedding_and_dropout",
    "generators_and_sequences",
    "going_on_after_changes",
    "normalized_images",
    "normalized_inputs",
    "several_inputs_and_outputs",
    "subclassed_with_a_loss_of_its_own",
]
WHEN_EAGER = ["own_loop", "own_train_step"]


@pytest.mark.parametrize(
    ("keras", "cases"),
    [
        ("keras2", ["arrays_with_short_batches", "callbacks_see_the_weights", "own_loop"]),
        ("keras3", ["going_on_after_changes"]),
        ("graph", ["normalized_images"]),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [
                ("keras2", [*IN_EVERY_KERAS, *WHEN_EAGER, "old_optimizers"]),
                ("keras3", [*IN_EVERY_KERAS, *WHEN_EAGER]),
                ("graph", [*IN_EVERY_KERAS, "old_optimizers"]),
            ]
        ),
    ],
)
def test_losses_metrics_and_weights_agree(tf_scripts, keras, cases):
    outcome = tf_scripts(TWINS, *IN_FLOAT32, arguments=[keras, *cases]).succeeded()
    gaps = json.loads((tf_scripts.folder / "gaps.json").read_text())
    assert list(gaps) == cases
    assert all(gap < 1e-4 for gap in gaps.values()), gaps
    assert outcome.stderr.count("on tpu-v3: train") >= len(cases)
