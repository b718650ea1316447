"""A study that is stopped, edited, or run twice at once."""

import os
import resource
import signal
from pathlib import Path

import onnx
import pytest
from onnx_runs import model_of
from waiting import wait_until

from studies import KERNELS, HeldStudy, rows_of, sweep, sweeping, table_of


def children_of(process):
    listed = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [int(child) for child in listed.split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_study_goes_on_to_the_same_table(wafersim, stop, status):
    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--jobs", 2) as process:
        wait_until(lambda: held.stored() == 3)
        workers = wait_until(lambda: children_of(process))
        process.send_signal(stop)
        assert process.wait() == status
    wait_until(lambda: not any(map(is_running, workers)))
    assert not (wafersim.folder / "out" / "points.csv").exists()

    held.release()
    assert sweep(wafersim, held.study, "--jobs", 1)["reused"] == 3
    assert table_of(wafersim) == held.undisturbed_table()
    left = [file for file in (wafersim.folder / "out").rglob("*") if file.suffix in (".h5", ".bin")]
    assert not left


def test_a_crash_is_a_row_and_is_tried_again(wafersim):
    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--jobs", 1, preexec_fn=forbid_core_dumps) as process:
        wait_until(lambda: held.stored() == 3)
        struck = set()
        for _ in range(6):
            [worker] = wait_until(lambda: waiting_workers(process) - struck)
            os.kill(worker, signal.SIGSEGV)
            struck.add(worker)
        assert process.wait() == 0
    rows = rows_of(wafersim)
    assert [row["status"] for row in rows] == ["ok"] * 3 + ["internal_error"] * 3
    assert "Segmentation fault" in rows[-1]["reason"]

    with sweeping(wafersim, "--jobs", 1) as process:
        for _ in range(3):
            wait_until(held.feed)
        assert process.wait() == 0
    assert {row["status"] for row in rows_of(wafersim)} == {"ok"}


def forbid_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def waiting_workers(process):
    """A point's folder is made before its data is read, and removed when it has ended."""
    folders = Path(f"/proc/{process.pid}/cwd/out/.running")
    workers = set(children_of(process))
    still_there = any(folders.glob("*")) and workers == set(children_of(process))
    return {pid for pid in workers if is_running(pid)} if still_there else set()


def test_files_that_were_cut_off_cost_only_their_own_points(wafersim):
    sweep(wafersim, KERNELS)
    whole = table_of(wafersim)
    out = wafersim.folder / "out"
    cut, empty, newer, *_ = sorted((out / "points").iterdir())
    cut.write_bytes(cut.read_bytes()[:200])
    empty.write_bytes(b"")
    newer.write_text(newer.read_text().replace('"format_version":1', '"format_version":2'))
    (out / "points.csv").write_bytes(whole[:-50])
    (out / ".wafersim-temporary-1234abcd").write_bytes(whole[:50])
    assert sweep(wafersim, KERNELS)["reused"] == 6
    assert table_of(wafersim) == whole
    assert not list(out.glob(".*"))


def test_an_edited_study_reuses_just_the_points_that_are_the_same(wafersim):
    def reused(study):
        count = sweep(wafersim, study)["reused"]
        sweep(wafersim, study, out=(fresh := f"fresh{len(list(wafersim.folder.iterdir()))}"))
        assert table_of(wafersim) == table_of(wafersim, fresh)
        return count

    kernel = {"type": "reduce", "grid": [4, 1], "elements": 8}
    wafersim.write("work.yaml", {"kernel": kernel, "run": {"arch": "chip.yaml"}})
    wafersim.write("chip.yaml", {"base": "parent.yaml"})
    wafersim.write("parent.yaml", {"base": "cs2"})
    study = {"workload": "work.yaml", "vary": {"kernel.elements": [8, 16]}}
    assert reused(study) == 0
    study["vary"] = {"kernel.elements": [32, 1.6e1, 8]}
    assert reused(study) == 2
    assert reused({**study, "set": {"kernel.grid": [4, 1], "description": "the same"}}) == 3
    assert reused({**study, "set": {"kernel.grid": [5, 1]}}) == 0
    assert reused({**study, "hold": "area.mm2", "vary": {"arch.pe.lanes": [8]}}) == 0
    assert reused({**study, "vary": {"arch.pe.lanes": [8]}}) == 0
    wafersim.write("parent.yaml", {"base": "cs2", "fabric": {"hop_latency": 3}})
    assert reused(study) == 0
    wafersim.write(
        "work.yaml", {"kernel": {**kernel, "grid": [6, 1]}, "run": {"arch": "chip.yaml"}}
    )
    assert reused(study) == 0


def test_changed_weights_beside_a_foreign_model_are_noticed(wafersim):
    model = model_of("(float[N,64] x) => (float[] y) { y = MatMul(x, w) }", w=(64, 8))
    onnx.save(model, wafersim.folder / "m.onnx", save_as_external_data=True, location="m.data")
    run = {"on_rule_error": "continue", "steps": 1, "grid": [4, 4]}
    wafersim.write("work.yaml", {"model": {"from": "m.onnx"}, "run": run})
    study = {"workload": "work.yaml", "vary": {"data.batch_size": [2]}}
    assert [sweep(wafersim, study)["reused"] for _ in range(2)] == [0, 1]
    wafersim.write("m.data", bytes(4 * 64 * 8))
    assert sweep(wafersim, study)["reused"] == 0


def test_changed_data_is_noticed_even_while_a_study_runs(wafersim):
    held = HeldStudy(wafersim)
    free = wafersim.folder / "free.csv"
    with sweeping(wafersim, "--jobs", 1) as process:
        wait_until(lambda: held.stored() == 3)
        free.write_text(free.read_text().replace("5.1", "6.25"))
        wait_until(held.feed)
        assert process.wait() == 2
        assert "has changed while it ran" in process.stderr.read()
    held.release()
    assert sweep(wafersim, held.study)["reused"] == 0


def test_a_second_sweep_into_a_folder_waits_for_the_first(wafersim):
    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--jobs", 1) as first:
        wait_until(lambda: held.stored() == 3)
        with sweeping(
            wafersim,
        ) as second:
            assert "waiting for another sweep" in second.stderr.readline()
            for _ in range(3):
                wait_until(held.feed)
            assert (first.wait(), second.wait()) == (0, 0)
            assert "6 points (6 from before): 6 ok" in second.stdout.read()


def test_a_full_disk_ends_the_study_and_loses_nothing(wafersim):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    sweep(wafersim, {**KERNELS, "sample": 4})
    before = table_of(wafersim)
    wafersim.write("study.yaml", KERNELS)
    refusal = wafersim.refusal("sweep", "study.yaml", "--out", "out", preexec_fn=fill_disk)
    assert "free some space" in refusal
    assert table_of(wafersim) == before
    assert sweep(wafersim, KERNELS)["reused"] == 4
