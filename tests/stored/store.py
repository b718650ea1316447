"""Stores in tests/stored/<version>/ the files of this build, which every later one must open."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests" / "support")]
PROGRAM = Path(os.environ.get("WAFERSIM", ROOT / "build" / "wafersim")).resolve()

# A program of each execution, by its folder.
RUNS = {
    "pipeline": ["--set=run.execution=pipeline"],
    "streaming": ["--set=run.execution=weight_streaming"],
    "tiled": [
        *("--arch=tpu-v3.yaml", "--set=run.systems=2", "--set=run.grid=null"),
        "--set=precision={policy: mixed_bfloat16}",
    ],
}
STOPPED_AT = 6


def wafersim(*words):
    return subprocess.run([PROGRAM, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def store_runs():
    """Each keeps its program. One is stopped half-way, and keeps all that it wrote."""
    for chip in ("cs2.yaml", "tpu-v3.yaml"):  # Their own copies: the shipped chips may change.
        keys = yaml.safe_load((ROOT / "configs" / chip).read_text())
        del keys["validated"]
        Path(chip).write_text(yaml.safe_dump(keys, default_flow_style=None, sort_keys=False))
    runs = {}
    for name, flags in RUNS.items():
        flags = [*flags, f"--set=run.compile_dir={name}"]
        result = json.loads(wafersim("run", "workload.yaml", *flags, "--out=out", "--json"))
        runs[name] = {"flags": flags, "numerics": result["numerics"]}
    wafersim(
        "run", "workload.yaml", *runs["pipeline"]["flags"], f"--steps={STOPPED_AT}", "--out=run"
    )
    return runs


def store_state_dict():
    import torch

    from wafersim.pytorch import checkpoint

    weights = {"weight": torch.tensor([[1.5, -2.0]], dtype=torch.bfloat16)}
    checkpoint.save({"model": weights, "step": 3, "betas": (0.5, 0.25)}, "state_dict.h5")


def store_all():
    import public_names

    shutil.copytree(HERE / "source", ".", dirs_exist_ok=True)
    expected = {
        "runs": store_runs(),
        "flags": sorted(public_names.flags(lambda *command: wafersim(*command, "--help"))),
        "python": sorted(public_names.python_names()),
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    wafersim("sweep", "study.yaml", "--out=study")
    store_state_dict()
    # Pages are large, and can be made again. So can points, which only their own build reuses.
    for folder in ("out", "study/points"):
        shutil.rmtree(folder)
    for page in Path().glob("*/report.html"):
        page.unlink()


def main():
    target = HERE / wafersim("--version").split()[-1]
    if target.exists() and sys.argv[1:] != ["--replace"]:
        sys.exit(f"{target} is there already. If that version is not released, pass --replace.")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        store_all()
        for file in Path().rglob("*.*"):
            if any(os.fsencode(path) in file.read_bytes() for path in (ROOT, scratch)):
                sys.exit(f"{file} holds a path of this computer")
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(scratch, target)
    target.chmod(0o755)
    print(f"stored {target}")


if __name__ == "__main__":
    main()
