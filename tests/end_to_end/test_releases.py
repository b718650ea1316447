"""What each release stored still opens, and what a newer one stored is left alone."""

import json
import re
import shutil
from pathlib import Path

import h5py
import public_names
import pytest
import yaml
from disks import files_in

RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("*.*.*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(wafersim, request):
    """Copies a release's files to the current folder, and gives what that release found."""
    shutil.copytree(request.param, wafersim.folder, dirs_exist_ok=True)
    return json.loads((wafersim.folder / "expected.json").read_text())


def run(wafersim, stored, name, *flags):
    return wafersim.result("run", "workload.yaml", *stored["runs"][name]["flags"], *flags)


def assert_same_values(result, expected):
    assert result["numerics"].items() >= expected["numerics"].items()


def test_this_release_has_stored_its_files(wafersim):
    assert wafersim("--version").stdout.split()[-1] in [folder.name for folder in RELEASES]


@pytest.mark.parametrize("name", ["pipeline", "streaming", "tiled"])
def test_a_program_is_reloaded_and_both_engines_give_its_values(wafersim, stored, name):
    before = files_in(wafersim.folder / name)
    result = run(wafersim, stored, name, "--fidelity=cycle")
    assert result["mapping"]["reloaded"]
    assert_same_values(result, stored["runs"][name])
    assert files_in(wafersim.folder / name) == before


def test_a_checkpoint_resumes_to_the_weights_of_an_unbroken_run(wafersim, stored):
    resumed = run(wafersim, stored, "pipeline", "--resume", "--out=run")
    assert resumed["numerics"]["resumed_from_step"] > 0
    assert_same_values(resumed, stored["runs"]["pipeline"])
    run(wafersim, stored, "pipeline", "--out=unbroken")
    losses = []
    for folder in ("run", "unbroken"):
        with h5py.File(wafersim.folder / folder / "results.h5") as file:
            losses.append(file["loss"][:].tolist())
    assert losses[0] == losses[1]


def test_a_result_is_reported_and_compared_and_its_keys_are_still_given(wafersim, stored):
    old = json.loads((wafersim.folder / "run/result.json").read_text())
    page = (wafersim.folder / wafersim.result("report", "run")["files"]["report"]).read_text()
    assert old["numerics"]["weights_sha256"] in page and '"steps_each"' in page

    new = run(wafersim, stored, "pipeline", f"--steps={old['performance']['steps']}", "--out=new")
    assert public_names.dotted_keys(old) <= public_names.dotted_keys(new)
    differences = wafersim.result("compare", "run", "new")["differences"]
    assert not [each for each in differences if each["key"].startswith("numerics")]
    (events,) = wafersim.folder.glob("run/events.*")
    wafersim.result("compare", events, "new/results.h5", "--tolerance=0")
    run(wafersim, stored, "pipeline", "--steps=1", "--out=worse")
    wafersim.result("compare", "run", "worse", "--tolerance=0", status="rejected")


def test_a_study_is_reported_and_compared_and_run_again(wafersim, stored):
    page = wafersim.folder / wafersim.result("report", "study")["files"]["report"]
    assert "kernel.elements" in page.read_text()
    wafersim.result("sweep", "study.yaml", "--out=new")
    wafersim.result("compare", "study", "new", "--tolerance=10")
    old, new = ((wafersim.folder / name / "points.csv").read_text() for name in ("study", "new"))
    assert set(old.split("\n")[0].split(",")) <= set(new.split("\n")[0].split(","))
    assert wafersim.result("sweep", "study.yaml", "--out=study")["points"] == 2


def test_commands_flags_and_keys_are_still_known(wafersim, stored):
    flags = public_names.flags(lambda *command: wafersim(*command, "--help").stdout)
    assert "run --resume" in stored["flags"] and set(stored["flags"]) <= flags

    def is_known(workload, key):
        return "unknown key" not in wafersim("check", workload, f"--set={key}=[[]]").stderr

    for workload, groups in yaml.safe_load((wafersim.folder / "keys.yaml").read_text()).items():
        for prefix, keys in groups.items():
            assert not is_known(workload, prefix + "never_was")
            assert [key for key in keys if not is_known(workload, prefix + key)] == []


def make_newer(file):
    if file.suffix == ".h5":
        with h5py.File(file, "r+") as stored:
            stored.attrs["format_version"] = 99
    elif file.suffix == ".csv":
        file.write_text(re.sub(r",\d+$", ",99", file.read_text(), flags=re.MULTILINE))
    else:
        file.write_bytes(re.sub(rb'(format_version"?:? ?)\d+', rb"\g<1>99", file.read_bytes()))


RUN = "run workload.yaml --set=run.execution=pipeline --set=run.compile_dir=pipeline"


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("pipeline/program-train.bin", [RUN, RUN.replace("run ", "compile ") + " --batch=2"]),
        (
            "run/checkpoint-6.h5",
            [
                f"{RUN} --resume --out=run",
                f"{RUN} --set=model.weights=run/checkpoint-6.h5",
                "compare run run",
            ],
        ),
        ("run/result.json", [f"{RUN} --out=run", "report run", "compare run run"]),
        ("run/results.h5", [f"{RUN} --resume --out=run", "report run", "compare run run"]),
        ("run/plots.json", ["report run"]),
        ("study/study.json", ["sweep study.yaml --out=study", "report study"]),
        ("study/points.csv", ["report study", "compare study study"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_newer_format_is_refused_and_left_untouched(wafersim, name, commands):
    shutil.copytree(RELEASES[-1], wafersim.folder, dirs_exist_ok=True)
    make_newer(wafersim.folder / name)
    before = files_in(wafersim.folder)
    for command in commands:
        refusal = wafersim.refusal(*command.split())
        assert name in refusal and "has format version 99" in refusal, command
        assert "use the newer wafersim" in refusal, command
        assert files_in(wafersim.folder) == before
