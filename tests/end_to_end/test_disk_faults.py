"""A full disk, a read-only folder, a kill in any write and a second run lose nothing."""

import itertools
import json
import os
import shutil
import signal
from contextlib import contextmanager

import h5py
import pytest
from disks import fault, files_in, litter_in, read_only, room_for

SMALL = {
    "name": "small",
    "model": {
        "input": {"shape": [4]},
        "layers": [{"type": "dense", "name": "logits", "units": 3}],
        "loss": "softmax_cross_entropy",
    },
    "data": {"batch_size": 4, "rows": 16},
    "optimizer": {"type": "adam"},
    "run": {"steps": 4, "save_checkpoints_steps": 2, "fidelity": "stream", "grid": [2, 2]},
}
STUDY = {"workload": "reduce", "set": {"kernel.grid": [4, 1]}, "vary": {"kernel.elements": [4, 8]}}
TABLE = 'workload,kernel.grid,measured.performance.cycles\nreduce,"[4, 1]",300\n'

TRAIN = ("run", "small.yaml", "--out", "disk")
ENDLESS = (*TRAIN, "--steps", 10**8)
# Each with the number of files that it writes.
COMMANDS = {
    "train": ((*TRAIN, "--resume", "--trace", "disk/t.json", "--vcd", "disk/w.vcd"), 11),
    "predict": ((*TRAIN, "--mode", "predict"), 5),
    "compile": (("compile", "small.yaml", "--out", "disk"), 1),
    "diagnose": (("diagnose", "small.yaml", "--out", "disk"), 6),
    "convert": (("convert", "model.h5", "-o", "disk/w.yaml", "--force"), 2),
    "sweep": (("sweep", "study.yaml", "--out", "disk", "--jobs", 1), 5),
    "validate": (("validate", "table.csv", "--out", "disk"), 2),
}


@pytest.fixture
def disk(wafersim, monkeypatch):
    """The folder that goes wrong. TMPDIR is the one beside it, `spare`."""
    wafersim.write("small.yaml", SMALL)
    wafersim.write("study.yaml", STUDY)
    wafersim.write("table.csv", TABLE)
    write_keras_model(wafersim.folder / "model.h5")
    for name in ("disk", "spare"):
        (wafersim.folder / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(wafersim.folder / "spare"))
    return wafersim.folder / "disk"


def write_keras_model(path):
    dense = {"name": "dense", "units": 1, "use_bias": False, "batch_input_shape": [None, 2]}
    layers = [{"class_name": "Dense", "config": dense}]
    with h5py.File(path, "w") as file:
        config = {"class_name": "Sequential", "config": {"name": "m", "layers": layers}}
        file.attrs.update(model_config=json.dumps(config), keras_version="2.15.0")
        weights = file.create_group("model_weights")
        weights.attrs["layer_names"] = ["dense"]
        weights["dense/dense/kernel:0"] = [[1.0], [2.0]]
        weights["dense"].attrs["weight_names"] = ["dense/kernel:0"]


def lasting(files):
    """Without what tells of the host or its clock, and so differs from run to run."""
    differs = ("result.json", "report.html", "wafersim")
    return {name: data for name, data in files.items() if not name.endswith(differs)}


def assert_whole(disk, sound):
    """`sound` has the files of a run that nothing went wrong in."""
    for name, data in files_in(disk).items():
        if name.startswith(".") or "/." in name:
            continue
        if name.endswith("result.json"):
            json.loads(data)
        elif name.endswith("report.html"):
            assert data.rstrip().endswith(b"</html>")
        elif name.endswith("wafersim"):
            assert len(data) == len(sound[name])
        else:
            assert data == sound[name], name


def empty(folder):
    """But for a study's points, whose writes have a test of their own."""
    for each in set(folder.iterdir()) - {folder / "points"}:
        shutil.rmtree(each) if each.is_dir() else each.unlink()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_in_each_write_leaves_whole_files_and_the_next_run_clears_up(wafersim, disk, name):
    command, files = COMMANDS[name]
    assert wafersim(*command).returncode == 0
    sound = files_in(disk)
    assert len(sound) == files
    # A write and its rename take turns. Training has all the kinds of both.
    for moment in itertools.count(1, 1 if name in ("train", "convert") else 2):
        empty(disk)
        ended = wafersim(*command, **fault("kill", moment, disk))
        if ended.returncode == 0:
            break
        assert_whole(disk, sound)
        assert wafersim(*command).returncode == 0
        assert set(lasting(files_in(disk)).values()) >= set(lasting(sound).values())
        if (disk / "diagnosis").exists():  # It took the killed one's losses for a run's.
            wafersim.result(*TRAIN, "--timing-only")
        assert litter_in(disk) + litter_in(disk.with_name("spare")) == []
    assert moment > files


@pytest.mark.parametrize("name", COMMANDS)
def test_a_disk_that_fills_at_each_write_is_named_and_the_answer_is_given(wafersim, disk, name):
    command, _ = COMMANDS[name]
    expected = json.loads(wafersim(*command, "--json").stdout)
    sound = files_in(disk)
    for moment in itertools.count(1):
        empty(disk)
        ended = wafersim(*command, "--json", **fault("full", moment, disk))
        if "No space left" not in ended.stdout + ended.stderr:
            break
        assert_whole(disk, sound)
        assert litter_in(disk) == []
        result = json.loads(ended.stdout)
        if ended.returncode == 0:
            assert result["findings"][-1]["rule"] == "no-report"
        else:
            assert ended.returncode == 2
            assert "disk/" in ended.stderr and "fix: free some space" in ended.stderr
        if moment > 1 or name in ("compile", "sweep", "validate"):  # Else it ends before the work.
            assert {"performance", "numerics"} & set(expected) <= set(result)
            for part in {"memory", "rows", "front"} & set(expected):
                assert result[part] == expected[part]
    assert ended.returncode == 0 and moment > 1


@pytest.mark.parametrize(("kind", "status"), [("kill", -signal.SIGKILL), ("full", 2)])
def test_a_sweep_goes_on_after_a_fault_in_the_write_of_a_point(wafersim, disk, kind, status):
    command, _ = COMMANDS["sweep"]
    ended = wafersim(*command, **fault(kind, 1, disk / "points"))
    assert ended.returncode == status
    assert kind == "kill" or "cannot be written: No space left on device" in ended.stderr
    assert wafersim.result(*command)["by_status"] == {"ok": 2}
    assert litter_in(disk) == []


def test_a_result_that_cannot_be_stored_is_printed_and_the_last_one_stays(wafersim, disk):
    command = (*TRAIN, "--timing-only")
    wafersim.result(*command)
    before = files_in(disk)
    ended = wafersim(*command, **room_for(100))
    assert ended.returncode == 2
    assert "throughput" in ended.stdout
    assert "disk/result.json: cannot be written: File too large" in ended.stderr
    assert files_in(disk) == before


def test_weights_that_the_disk_cannot_take_go_to_another(wafersim, disk):
    unbroken = wafersim.result("run", "small.yaml", "--out", "unbroken")
    result = wafersim.result(*ENDLESS, status="bad_input", **fault("full", 3, disk))
    (rescued,) = disk.with_name("spare").glob("wafersim-rescued-*/checkpoint-2.h5")
    assert str(rescued) in result["findings"][0]["fix"]
    shutil.move(rescued, disk)
    resumed = wafersim.result(*TRAIN, "--resume")["numerics"]
    assert resumed == unbroken["numerics"] | {"resumed_from_step": 2}


def test_with_no_room_anywhere_training_goes_on_to_its_next_checkpoint(wafersim, disk):
    result = wafersim.result(*TRAIN, **fault("brief", 3, disk, TMPDIR=disk / "absent"))
    assert [finding["rule"] for finding in result["findings"]] == ["checkpoint-missed"]
    assert [file.name for file in disk.glob("checkpoint-*")] == ["checkpoint-4.h5"]


def test_training_does_not_start_without_room_for_a_checkpoint(wafersim, disk):
    wide = ("--set", "model.input.shape=[8000]", "--set", "run.grid=[8, 8]")
    refusal = wafersim.refusal(*ENDLESS, *wide, **room_for(200_000))
    assert "needs room for a file of" in refusal


@pytest.mark.parametrize(
    "command",
    [
        ENDLESS,
        (*ENDLESS, "--mode", "eval"),
        ("run", "small.yaml", "--steps", 10**8, "--trace", "disk/t.json"),
        ("run", "small.yaml", "--steps", 10**8, "--vcd", "disk/w.vcd"),
        ("run", "small.yaml", "--steps", 10**8, "--set", "run.compile_dir=disk"),
        ("run", "uniform-traffic", "--set", "traffic.cycles=10000000", "--out", "disk"),
        ("diagnose", *ENDLESS[1:]),
        COMMANDS["convert"][0],
        COMMANDS["sweep"][0],
        COMMANDS["validate"][0],
    ],
    ids=[
        "train",
        "eval",
        "trace",
        "vcd",
        "program",
        "traffic",
        "diagnose",
        "convert",
        "sweep",
        "validate",
    ],
)
def test_a_read_only_folder_is_found_before_the_work(wafersim, disk, command):
    with read_only(disk) as options:
        refusal = wafersim.refusal(*command, **options)
    assert "disk" in refusal and "cannot be written: Permission denied" in refusal


def test_a_read_only_folder_can_be_read(wafersim, disk):
    trained = wafersim.result(*TRAIN)
    settings = {"run.compile_dir": "disk", "model.weights": trained["files"]["checkpoint"]}
    with read_only(disk) as options:
        result = wafersim.result("run", "small.yaml", "--mode=eval", settings=settings, **options)
    assert result["mapping"]["reloaded"]
    assert result["numerics"]["weights_sha256"] == trained["numerics"]["weights_sha256"]


def test_a_full_standard_output_is_told_of_and_the_files_are_stored(wafersim, disk):
    with (wafersim.folder / "printed").open("a") as printed:
        printed.truncate(10**6)
        ended = wafersim(*TRAIN, stdout=printed, **room_for(10**6))
    assert ended.returncode == 2
    assert "standard output cannot be written: File too large" in ended.stderr
    assert json.loads((disk / "result.json").read_text())["status"] == "ok"


@contextmanager
def halted(wafersim, command, moment, folder):
    """A run that stands still in one of its writes, and goes on to its end afterwards."""
    with wafersim.start(*command, **fault("stop", moment, folder)) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            yield
            process.send_signal(signal.SIGCONT)
            _, errors = process.communicate(timeout=60)
            assert process.returncode == 0, errors
        finally:
            process.kill()


@pytest.mark.parametrize("moment", [3, 9], ids=["checkpoint", "report"])
def test_a_second_run_of_any_kind_keeps_out(wafersim, disk, moment):
    others = [TRAIN, (*TRAIN, "--mode=eval"), (*TRAIN, "--timing-only"), COMMANDS["validate"][0]]
    with halted(wafersim, TRAIN, moment, disk):
        before = files_in(disk)
        for other in others:
            assert "disk: another run is writing" in wafersim.refusal(*other)
        assert files_in(disk) == before
    assert litter_in(disk) == []


def test_two_runs_share_a_compile_dir_and_a_trace(wafersim, disk):
    command = ("run", "small.yaml", "--set", "run.compile_dir=disk", "--trace", "disk/t.json")
    with halted(wafersim, (*command, "--out", "first"), 1, disk):
        wafersim.result(*command, "--out", "second")
    assert wafersim.result(*command)["mapping"]["reloaded"]
    assert litter_in(disk) == []


@pytest.mark.parametrize(
    ("flag", "status"),
    [
        ("--mode=eval", "ok"),
        ("--mode=predict", "ok"),
        ("--timing-only", "ok"),
        ("--precision=float32", "rejected"),
    ],
)
def test_another_kind_of_run_sets_the_results_of_training_aside(wafersim, disk, flag, status):
    wafersim.result(*TRAIN)
    trained = files_in(disk)
    result = wafersim.result(*TRAIN, "--resume", flag, status=status)
    assert result["files"]["earlier_run"] == "disk/earlier-1"
    results = ("result.json", "results.h5", "plots.json", "report.html")
    assert files_in(disk / "earlier-1") == {name: trained[name] for name in results}
    assert "earlier_run" not in wafersim.result(*TRAIN, "--resume", flag, status=status)["files"]
    assert wafersim.result(*TRAIN, "--resume", "--steps", 6)["numerics"]["resumed_from_step"] == 4


@pytest.mark.parametrize("moment", [1, 5, 8])
def test_a_kill_while_an_earlier_run_is_set_aside_loses_none_of_it(wafersim, disk, moment):
    wafersim.result(*TRAIN)
    earlier = set(files_in(disk).values())
    killed = wafersim(*TRAIN, "--seed", 1, **fault("kill", moment, disk))
    assert killed.returncode == -signal.SIGKILL
    wafersim.result(*TRAIN, "--seed", 1)
    assert earlier <= set(files_in(disk).values())


def test_a_link_is_followed_and_a_pipe_is_not_replaced(wafersim, disk):
    (disk / "link.json").symlink_to("trace.json")
    wafersim.result(*TRAIN, "--timing-only", "--trace", "disk/link.json")
    assert (disk / "link.json").is_symlink()
    os.mkfifo(disk / "pipe")
    with wafersim.start(*TRAIN, "--timing-only", "--trace", "disk/pipe") as process:
        assert (disk / "pipe").read_bytes() == (disk / "trace.json").read_bytes()
        process.communicate()


def test_a_folder_has_the_very_name_that_was_given(wafersim, disk):
    name = " a\n\n'b' \"c\"\t\\é "
    wafersim.result("run", "small.yaml", "--timing-only", "--out", name)
    assert (wafersim.folder / name / "result.json").exists()
