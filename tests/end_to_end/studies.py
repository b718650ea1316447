"""What the tests of sweeps share."""

import csv
import os
import shutil
from contextlib import contextmanager

KERNELS = {
    "workload": "reduce",
    "set": {"kernel.grid": [8, 1]},
    "vary": {"kernel.elements": [16, 64, 256], "arch.fabric.hop_latency": [1, 2, 3]},
}


def rows_of(wafersim, out="out"):
    with (wafersim.folder / out / "points.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def table_of(wafersim, out="out"):
    return (wafersim.folder / out / "points.csv").read_bytes()


def sweep(wafersim, study, *flags, out="out", **options):
    """Gives what --json prints."""
    wafersim.write("study.yaml", study)
    return wafersim.result("sweep", "study.yaml", "--out", out, *flags, **options)


@contextmanager
def sweeping(wafersim, *flags, **options):
    """Starts study.yaml, and kills it at the end, so that a test that fails does not hang."""
    with wafersim.start("sweep", "study.yaml", "--out", "out", *flags, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class HeldStudy:
    """Six points. The last three read their data from a pipe, and wait until they are released."""

    def __init__(self, wafersim):
        self.wafersim = wafersim
        self.data = wafersim.workloads / "data" / "iris.csv"
        self.pipe = wafersim.folder / "held.csv"
        os.mkfifo(self.pipe)
        shutil.copy(self.data, wafersim.folder / "free.csv")
        self.study = {
            "workload": "iris",
            "set": {"run.steps": 2, "run.fidelity": "stream", "run.grid": [8, 8]},
            "vary": {"data.csv": ["free.csv", "held.csv"], "run.seed": [1, 2, 3]},
        }
        wafersim.write("study.yaml", self.study)

    def stored(self):
        return len(list((self.wafersim.folder / "out" / "points").glob("*.json")))

    def feed(self):
        """Gives the data to the one point that waits, if any does."""
        try:
            pipe = os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        # A new pipe takes this one's place first, so that the next reader waits again.
        os.mkfifo(self.pipe.with_suffix(".new"))
        self.pipe.with_suffix(".new").rename(self.pipe)
        os.write(pipe, self.data.read_bytes())
        os.close(pipe)
        return True

    def release(self):
        self.pipe.unlink()
        shutil.copy(self.data, self.pipe)

    def undisturbed_table(self):
        sweep(self.wafersim, self.study, out="undisturbed")
        return table_of(self.wafersim, "undisturbed")
