"""Python's files outlast faults of the disk and later releases, and so do its names."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import public_names
import pytest
from disks import fault, files_in, litter_in, read_only

import wafersim

RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("*.*.*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

SMALL = {
    "name": "small",
    "model": {
        "input": {"shape": [2]},
        "layers": [{"type": "dense", "name": "head", "units": 1}],
        "loss": "mean_squared_error",
    },
    "data": {"batch_size": 2},
    "run": {"steps": 2, "fidelity": "stream", "grid": [2, 2], "model_dir": "disk"},
}
BATCH = np.ones((2, 2)), np.ones((2, 1))

# Within it, writes fail as on a full disk.
FULL = """
import contextlib, resource
@contextlib.contextmanager
def full():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
"""


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "disk"


@each_release
def test_names_are_still_there(release):
    names = json.loads((release / "expected.json").read_text())["python"]
    assert "Session.train(labels)" in names and set(names) <= public_names.python_names()


@each_release
def test_a_state_dict_loads_and_a_newer_one_is_refused(torch_scripts, release):
    shutil.copy(release / "state_dict.h5", torch_scripts.folder)
    ending = torch_scripts("""
        import cerebras.framework.torch as cbtorch, h5py
        print(cbtorch.load("state_dict.h5"))
        with h5py.File("state_dict.h5", "r+") as file:
            file.attrs["format_version"] = 99
        cbtorch.load("state_dict.h5")
        """)
    weights = "{'weight': tensor([[ 1.5000, -2.0000]], dtype=torch.bfloat16)}"
    assert ending.stdout == f"{{'model': {weights}, 'step': 3, 'betas': (0.5, 0.25)}}\n"
    assert ending.status == 2 and "state_dict.h5: has format version 99" in ending.stderr


def test_a_session_keeps_other_processes_out_once_it_trains(scripts, disk):
    def other():
        command = [sys.executable, "-c", f"import wafersim; wafersim.run({SMALL})"]
        return subprocess.run(command, env=scripts.environment, capture_output=True, text=True)

    session = wafersim.Session(SMALL)
    session.predict(BATCH[0])
    assert other().returncode == 0
    earlier = files_in(disk)
    session.train(*BATCH)
    assert "disk: another run is writing" in other().stderr
    assert session.result()["files"]["earlier_run"] == "disk/earlier-1"
    assert set(earlier.values()) <= set(files_in(disk).values())
    del session
    assert litter_in(disk) == []


def test_two_sessions_of_a_process_both_keep_their_losses(disk):
    sessions = [wafersim.Session(SMALL, seed=seed) for seed in (1, 2)]
    losses = [session.train(*BATCH).loss for session in sessions]
    for session in sessions:
        session.result()
    stored = [wafersim.native.core.read_arrays(file, "/loss") for file in disk.rglob("results.h5")]
    assert sorted(each["/loss"][0] for each in stored) == pytest.approx(sorted(losses))


def test_a_result_has_its_own_weights_after_a_later_run(disk):
    read_at_once = wafersim.run(SMALL, out="other").weights["head/kernel"]
    first = wafersim.run(SMALL)
    wafersim.run(SMALL, seed=1)
    assert np.array_equal(first.weights["head/kernel"], read_at_once)


def test_a_full_disk_costs_a_session_neither_its_weights_nor_its_result(scripts, disk):
    ending = scripts(f"""{FULL}
import numpy as np, wafersim
session = wafersim.Session({SMALL})
session.train(np.ones((2, 2)), np.ones((2, 1)))
try:
    with full():
        session.result()
except wafersim.InputError as error:
    print(error, error.result["performance"]["steps"], len(session.weights()))
""")
    assert "disk/results.h5: cannot be written: File too large" in ending.stdout
    assert ending.stdout.endswith(" 1 2\n")


def test_json_out_is_tried_before_the_script(scripts, disk):
    Path("script.py").write_text("print('ran')")
    command = [sys.executable, "-m", "wafersim", "--json-out", "disk/r.json", "script.py"]
    with read_only(disk) as options:
        ending = subprocess.run(command, env=scripts.environment, capture_output=True, **options)
    assert (ending.returncode, ending.stdout) == (2, b"")
    assert b"disk/r.json: cannot be written: Permission denied" in ending.stderr


@pytest.mark.parametrize("save", ["cbtorch.save", "cm.save"])
def test_a_state_dict_that_cannot_be_written_goes_elsewhere(torch_scripts, disk, save):
    (disk.parent / "spare").mkdir()
    ending = torch_scripts(
        f"""{FULL}
import glob, os, torch, wafersim
import cerebras.framework.torch as cbtorch
import cerebras.framework.torch.core.cb_model as cm
{save}({{"step": torch.tensor(1)}}, "disk/state")
try:
    with full():
        {save}({{"step": torch.tensor(2)}}, "disk/state")
except wafersim.InputError as error:
    print(error)
os.mkdir("disk/folder")
try:
    {save}({{"step": torch.tensor(3)}}, "disk/folder")
except wafersim.InputError as error:
    (copy,) = glob.glob("spare/*/folder")
    assert copy in str(error)
    print(cbtorch.load("disk/state"), cbtorch.load(copy))
""",
        environment={"TMPDIR": str(disk.parent / "spare")},
    )
    assert "disk/state: cannot be written: File too large" in ending.succeeded().stdout
    assert ending.stdout.endswith("{'step': tensor(1)} {'step': tensor(3)}\n")
    assert litter_in(disk) == []


ESTIMATOR = """
import numpy as np, tempfile
import tensorflow.compat.v1 as tf
from cerebras.tf.cs_estimator import CerebrasEstimator
from cerebras.tf.run_config import CSRunConfig

def input_fn(params):
    rows = tf.data.Dataset.from_tensors(np.ones(2, np.float32))
    return rows.repeat().batch(2, drop_remainder=True)

def model_fn(features, mode):
    weight = tf.get_variable("weight", initializer=tf.ones([2, 1]))
    product = tf.cast(tf.cast(features, tf.float16) @ tf.cast(weight, tf.float16), tf.float32)
    loss = tf.reduce_mean(tf.square(product))
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, product, loss, train_op)

config = CSRunConfig(cs_ip="cs2.invalid:9000", save_checkpoints_steps=2)
estimator = CerebrasEstimator(model_fn, "disk", config=config, use_cs=True)
"""
QUICK = ("--set", "run.fidelity=stream", "--set", "run.grid=[2, 2]", "--threads", "1")


def test_an_estimators_checkpoint_goes_elsewhere_and_training_goes_on_from_it(tf_scripts, disk):
    (disk / "model.ckpt-2.data-00000-of-00001" / "in the way").mkdir(parents=True)
    (disk.parent / "spare").mkdir()
    text = ESTIMATOR + "tempfile.tempdir = 'spare'; estimator.train(input_fn, max_steps=3)"
    ending = tf_scripts(text, *QUICK)
    (rescued,) = disk.parent.glob("spare/wafersim-rescued-*")
    assert (
        ending.status == 2
        and "disk/model.ckpt-2: cannot be written: Is a directory" in ending.stderr
    )
    assert rescued.name in ending.stderr and not list(disk.glob("*temp*"))
    shutil.rmtree(disk / "model.ckpt-2.data-00000-of-00001")
    shutil.copytree(rescued, disk, dirs_exist_ok=True)
    assert tf_scripts(text, *QUICK).succeeded().result["numerics"]["resumed_from_step"] == 2


def test_an_export_that_fails_leaves_nothing_to_serve(tf_scripts, disk):
    ending = tf_scripts(
        f"""{FULL}{ESTIMATOR}
import os, wafersim
estimator.train(input_fn, max_steps=1)
def receiver():
    features = tf.placeholder(tf.float32, [None, 2])
    return tf.estimator.export.TensorServingInputReceiver(features, features)
try:
    with full():
        estimator.export_saved_model("served", receiver)
except wafersim.InputError as error:
    print(error, os.listdir("served"))
print(sorted(os.listdir(estimator.export_saved_model("served", receiver))))
""",
        *QUICK,
    )
    assert "served: the model cannot be exported: File too large" in ending.succeeded().stdout
    assert ending.stdout.endswith(" []\n[b'saved_model.pb', b'variables']\n")
    assert litter_in(disk.parent / "served") == []


@pytest.mark.slow
@pytest.mark.parametrize("moment", range(1, 24, 2))
def test_an_estimator_that_is_killed_in_a_write_goes_on_and_clears_up(scripts, disk, moment):
    disk.mkdir()
    text = ESTIMATOR + "estimator.train(input_fn, max_steps=8)\n"
    text += "print(estimator.get_variable_value('weight'))"
    killing = fault("kill", moment, disk)["env"] | {"PYTHONPATH": scripts.environment["PYTHONPATH"]}
    assert scripts(text, *QUICK, environment=killing).status == -9
    resumed = scripts(text, *QUICK).succeeded()
    assert litter_in(disk) + list(disk.glob("*te*mp*")) + list(disk.glob("*.tmp*")) == []
    shutil.rmtree(disk)
    assert scripts(text, *QUICK).stdout == resumed.stdout
