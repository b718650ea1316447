"""However h5py stores data, wafersim reads the numbers that h5py does."""

import h5py
import numpy as np
import pytest

EVERY_HALF = np.arange(2**16, dtype="u2").view("f2")
RAMP = np.arange(-12, 12).reshape(6, 4)
FORMS = {
    "every finite float16": (EVERY_HALF[np.isfinite(EVERY_HALF)].reshape(-1, 1024), {}, {}),
    "big-endian": ((RAMP / 7).astype(">f8"), {}, {}),
    "booleans": (RAMP > 2, {}, {}),
    "unsigned": (RAMP.astype("u8"), {}, {}),
    "checksums and ragged chunks": (RAMP, {"chunks": (4, 3), "fletcher32": True}, {}),
    "scale and offset": (RAMP, {"scaleoffset": 0}, {}),
    "growable": (RAMP, {"maxshape": (None, 4), "compression": "gzip", "shuffle": True}, {}),
    "a user block": (RAMP, {}, {"userblock_size": 512}),
    "ordered links in the format of 1.10": (RAMP, {}, {"libver": "v110", "track_order": True}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_dataset(wafersim, form):
    values, of_dataset, of_file = FORMS[form]
    model = {"input": {"shape": values.shape[1:]}, "layers": [{"type": "identity"}]}
    workload = {
        "model": model,
        "data": {"hdf5": "rows.h5", "batch_size": len(values)},
        "precision": {"policy": "float32"},
        "run": {"on_rule_error": "continue", "fidelity": "stream", "grid": [8, 8]},
    }
    with h5py.File(wafersim.folder / "rows.h5", "w", **of_file) as file:
        file.create_dataset("stored", data=values, **of_dataset)
        file["input"] = h5py.SoftLink("/stored")
    # A reader elsewhere holds a lock on the file.
    with h5py.File(wafersim.folder / "rows.h5"):
        wafersim.result("run", wafersim.write("w.yaml", workload), "--out", "out")
    with h5py.File(wafersim.folder / "out/results.h5") as results:
        np.testing.assert_array_equal(results["predictions"], values.astype("f"))
