"""`sweep --slurm`, on a real Slurm."""

import json
import os
import signal

import pytest
from one_node_slurm import MOST_ARRAY_TASKS, slurm  # noqa: F401
from waiting import wait_until

from studies import KERNELS, HeldStudy, rows_of, sweep, sweeping, table_of


@pytest.fixture
def cluster(slurm):  # noqa: F811
    """Knows which jobs are this test's."""
    earlier = set(slurm.tasks("%F"))
    slurm.new_jobs = lambda: sorted(set(slurm.tasks("%F")) - earlier)
    yield slurm
    slurm.cancel_all()


def test_it_gives_the_same_table_and_runs_no_name(wafersim, cluster):
    out = "it's $(touch ran) `touch ran` %a \\ #SBATCH"
    study = {**KERNELS, "points": [{"name": "$(touch ran)"}, {"name": "=1+1", "arch.clock_hz": -1}]}
    flags = ["--set=arch.pe.lanes=2", "--seed=7"]
    options = ["--slurm", "--partition=main", "--time=7", "--sbatch=--comment=$(touch ran)"]
    sweep(wafersim, study, *flags, *options, out=out, env=cluster.environment)
    sweep(wafersim, study, *flags, out="here")
    assert table_of(wafersim, out) == table_of(wafersim, "here")
    assert {row["status"] for row in rows_of(wafersim, out)} == {"ok", "bad_input"}
    assert not list(wafersim.folder.rglob("ran"))
    [job] = cluster.new_jobs()
    tasks = [line for line in cluster.tasks("%F %T %l %k") if line.startswith(f"{job} ")]
    assert tasks == [f"{job} COMPLETED 7:00 $(touch ran)"] * MOST_ARRAY_TASKS


def test_running_again_follows_the_job_that_is_there(wafersim, cluster):
    wafersim.write("study.yaml", KERNELS)
    flags = ["--slurm", "--partition=closed"]
    for stop, word in [(signal.SIGINT, "submitted"), (signal.SIGKILL, "waiting for")]:
        with sweeping(wafersim, *flags, env=cluster.environment) as process:
            assert process.stderr.readline().startswith(word)
            assert "PartitionDown" in process.stderr.readline()
            process.send_signal(stop)
            assert ("scancel" in process.stderr.read()) == (stop == signal.SIGINT)

    with sweeping(wafersim, *flags, env=cluster.environment) as process:
        assert process.stderr.readline().startswith("waiting for")
        # What is queued is the study as it was.
        wafersim.write("study.yaml", "not: a study")
        cluster("scontrol", "update", "PartitionName=closed", "State=UP")
        assert process.wait() == 0
    assert len(cluster.new_jobs()) == 1
    sweep(wafersim, KERNELS, out="here")
    assert table_of(wafersim) == table_of(wafersim, "here")


def test_cancelled_tasks_are_rows_and_are_not_submitted_again(wafersim, cluster):
    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--slurm", "--json", env=cluster.environment) as process:
        wait_until(lambda: held.stored() == 3)
        cluster.cancel_all()
        assert process.wait() == 1
        assert json.load(process.stdout)["by_status"] == {"ok": 3, "interrupted": 3}
    assert "CANCELLED" in rows_of(wafersim)[-1]["reason"]
    assert len(cluster.new_jobs()) == 1

    held.release()
    assert sweep(wafersim, held.study, "--slurm", env=cluster.environment)["reused"] == 3
    assert table_of(wafersim) == held.undisturbed_table()


def test_a_task_that_is_put_on_hold_is_told_of(wafersim, cluster):
    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--slurm", "--jobs", 1, env=cluster.environment) as process:
        job = process.stderr.readline().split()[3].rstrip(":")
        wait_until(lambda: held.stored() == 3)
        cluster("scontrol", "requeuehold", "State=SpecialExit", job)
        assert "waits: SPECIAL_EXIT" in process.stderr.readline()


def test_killed_tasks_are_submitted_again_while_that_helps(wafersim, cluster):
    def kill_the_task_of(job):
        wait_until(lambda: any((wafersim.folder / "out/slurm/running").glob("0/*")))
        _, *lines = cluster("scontrol", "listpids", job)
        os.kill(min(int(line.split()[0]) for line in lines if "batch" in line), signal.SIGKILL)

    held = HeldStudy(wafersim)
    with sweeping(wafersim, "--slurm", "--jobs", 1, env=cluster.environment) as process:
        for points in (6, 3):
            words = process.stderr.readline().split()
            assert int(words[4]) == points
            wait_until(lambda: held.stored() == 3)
            kill_the_task_of(words[3].rstrip(":"))
        assert process.wait() == 1
    assert len(cluster.new_jobs()) == 2
    assert "FAILED" in rows_of(wafersim)[-1]["reason"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--slurm", "--partition=nowhere"], "invalid partition"),
        (["--slurm", "--sbatch=--array=1-9"], "--jobs sets the number of tasks"),
        (["--slurm", "--sbatch=--quiet"], "could not follow"),
        (["--slurm", "--sbatch=--test"], "could not follow"),
        (["--slurm", "--sbatch=-vQ"], "could not follow"),
        (["--slurm", "--sbatch=other.sh"], "is not an option"),
        (["--time=5"], "add --slurm"),
    ],
)
def test_bad_options_submit_nothing(wafersim, cluster, flags, complaint):
    study = wafersim.write("study.yaml", KERNELS)
    assert complaint in wafersim.refusal("sweep", study, *flags, env=cluster.environment)
    assert not cluster.new_jobs()


def test_a_variable_that_only_sbatch_reads_submits_nothing(wafersim, cluster):
    study = wafersim.write("study.yaml", KERNELS)
    environment = cluster.environment | {"SBATCH_CLUSTERS": "other"}
    assert "in SLURM_CLUSTERS" in wafersim.refusal("sweep", study, "--slurm", env=environment)
    assert not cluster.new_jobs()


def test_without_slurm_it_says_so(wafersim):
    study = wafersim.write("study.yaml", KERNELS)
    refusal = wafersim.refusal("sweep", study, "--slurm", env={"PATH": str(wafersim.folder)})
    assert "squeue: No such file" in refusal


def test_a_plan_whose_point_has_no_place_is_refused(wafersim):
    plan = {"format_version": 1, "file": "s.yaml", "text": "", "flags": [], "tasks": [[[1e30, ""]]]}
    wafersim.write("out/slurm/job.json", plan)
    assert "has no task 0" in wafersim.refusal("sweep", "out", "--task", 0)
