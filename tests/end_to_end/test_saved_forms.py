"""Workloads, chips and tables give the same answer however an editor or a spreadsheet saved them,
and files that are cut off or blown up are refused in little memory."""

import gzip
import re
import resource
import struct

import h5py
import pytest

FILES = {
    "w.yaml": """\
model:
  input: {shape: [2]}
  layers:
    - {type: dense, units: 2, activation: leaky_relu}
  loss: softmax_cross_entropy
data: {csv: d.csv, label: espèce, batch_size: 2}
optimizer: {type: adam, learning_rate: 0.00001}
precision: {policy: mixed_float16, loss_scale: dynamic}
run: {arch: chip.yaml, steps: 2, fidelity: stream, grid: [1, 1]}
""",
    "chip.yaml": "base: cs2\nclock_hz: 900000000\n",
    "d.csv": "length,width,espèce\n0.5,1.25,rosé\n0.00001,2.5,blue\n",
    "m.csv": "kernel.type,kernel.elements,kernel.count,run.arch,measured.performance.seconds\n"
    "axpy,8,2,cs2,0.00001\n",
}
ENCODINGS = ["utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le", "cp1252"]
TABLE_FORMS = {
    "semicolons": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", "  "),
    "title": lambda text: "Saved in May\n\n" + text.replace("\n", "\n,,\n"),
    "headers": lambda text: text.replace("kernel", "KERNEL").replace("espèce", "Espèce"),
    "values": lambda text: text.replace("axpy", "AXPY").replace("cs2", "CS2"),
    "exponents": lambda text: text.replace("0.00001", "1E-5"),
}


def answers(wafersim, change=lambda name, text: text):
    for name, text in FILES.items():
        wafersim.write(name, change(name, text))
    result = wafersim.result("run", "w.yaml")
    table = wafersim("validate", "m.csv")
    assert table.returncode == 0, table.stderr
    figures = table.stdout.splitlines()[1].split()[1:]
    return result["precision"], result["numerics"], result["performance"], figures


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings_of_windows(wafersim, encoding):
    mark = "\ufeff" if encoding.endswith("e") else ""

    def encoded(_, text):
        return (mark + text.replace("\n", "\r\n")).encode(encoding)

    assert answers(wafersim, encoded) == answers(wafersim)


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_forms_of_tables(wafersim, form):
    def saved(name, text):
        return TABLE_FORMS[form](text) if name.endswith(".csv") else text

    assert answers(wafersim, saved) == answers(wafersim)


def test_names_in_any_case_and_numbers_with_exponents(wafersim):
    def typed(_, text):
        text = re.sub(r"(?<=: )[a-z_0-9]+(?=[,}\n])", lambda value: value[0].upper(), text)
        text = text.replace("LEAKY_RELU", "LeakyReLU")
        return text.replace("0.00001", "1e-5").replace("900000000", "9e8")

    assert answers(wafersim, typed) == answers(wafersim)


@pytest.mark.parametrize("name", ["w.yaml", "chip.yaml"])
def test_a_key_in_capitals_is_named_with_its_spelling(wafersim, name):
    wafersim.write("w.yaml", FILES["w.yaml"])
    wafersim.write("chip.yaml", FILES["chip.yaml"])
    for key in set(re.findall(r"(\w+):", FILES[name])):
        wafersim.write(name, re.sub(rf"\b{key}:", f"{key.upper()}:", FILES[name]))
        message = wafersim.refusal("check", "w.yaml")
        assert key.upper() in message and f"did you mean '{key}'" in message


@pytest.mark.parametrize(
    "optimizer", [" {type: sgd, momentum: 0,5}", "\n type: sgd\n momentum: 0,5"]
)
def test_a_decimal_comma_in_yaml_is_explained(wafersim, optimizer):
    assert "no comma" in wafersim.refusal("check", "iris", "--set", f"optimizer={optimizer}")


def refusal_in_1_gb(wafersim, *args):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    message = wafersim.refusal(*args, preexec_fn=cap)
    assert "ran out of memory" not in message
    return message


@pytest.mark.parametrize("args", [["bomb.yaml"], ["iris", "--arch", "bomb.yaml"]])
@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb(wafersim, args, form):
    levels = [f"a{n}: &a{n} " + form.format(f"*a{n - 1}, " * 9) for n in range(1, 30)]
    wafersim.write("bomb.yaml", "\n".join(["a0: &a0 {x: 1}", *levels]))
    assert "with aliases expanded" in refusal_in_1_gb(wafersim, "check", *args)


@pytest.mark.parametrize(
    ("key", "content"),
    [
        ("run.arch", b"base: cs2\nfabric: {width: 8, hei"),
        ("data.csv", b"a,b,c,d,species\n1,2,3,4,x\n1,2,"),
        ("data.csv", gzip.compress(b"a,b,c,d,species\n1,2,3,4,x\n", mtime=0)[:-9]),
        ("data.csv", "a,b,c,d,species\n1,2,3,4,x\n".encode("utf-16")[:-1]),
        ("data.idx", struct.pack(">HBB2I", 0, 0x0D, 2, 2**31, 4) + bytes(16)),
        ("data.hdf5", None),
        ("model.weights", None),
    ],
)
def test_a_file_that_is_cut_off(wafersim, key, content):
    with h5py.File(wafersim.folder / "whole.h5", "w") as file:
        file["input"] = [[1.0, 2.0, 3.0, 4.0]]
    wafersim.write("cut", content or (wafersim.folder / "whole.h5").read_bytes()[:-9])
    value = "{images: cut, labels: cut}" if key == "data.idx" else "cut"
    message = refusal_in_1_gb(wafersim, "run", "iris", "--set", f"{key}={value}")
    assert re.search(r"\bcut:", message)
