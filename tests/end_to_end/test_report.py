"""The pages of `report`, in a real browser, and the files behind them."""

import json
import re

import h5py
import numpy as np
import pytest
from browser import Browser

QUICK = ["--fidelity", "stream", "--out", "out"]
FLOAT16_ADAM = {
    "precision.policy": "float16",
    "run.on_rule_error": "continue",
    "optimizer": {"type": "adam", "epsilon": 1e-8},
}
TIMED = ["floor-plan", "timeline", "roofline", "layers"]
ODD_NAMES = [
    "<script>window.alert(1)</script>",
    "=1+1",
    "$(x)",
    "<img src=x onerror=alert(1)><!--{{data}}",
]
# What JavaScript prints for a figure that is missing.
SLIPS = r"(?<!is )NaN(?!s)|undefined|Infinity|(?<!=)null|\[object"


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


def stored(wafersim, name):
    return json.loads((wafersim.folder / "out" / name).read_text())


def page_of(wafersim):
    return wafersim.folder / "out" / "report.html"


def data_of(wafersim):
    return json.loads(re.search('id="data">(.*?)</script>', page_of(wafersim).read_text())[1])


def open_page(browser, wafersim):
    browser.open(page_of(wafersim))
    assert not re.search(SLIPS, browser.text())


def check_zoom(browser, chart):
    whole = browser.drawing(chart)
    browser.zoom(chart)
    zoomed = browser.drawing(chart)
    assert zoomed != whole
    browser.drag(chart, 40, 10)
    assert browser.drawing(chart) not in (whole, zoomed)
    browser.pointer_on(chart).double_click().perform()
    assert browser.drawing(chart) == whole


def tooltips(browser, selector=".chart"):
    """All that the charts say to a pointer that goes over them."""
    script = """
        const seen = new Set(), tooltip = document.getElementById("tooltip");
        for (const chart of document.querySelectorAll(arguments[0])) {
          const { left, top, width, height } = chart.querySelector("svg").getBoundingClientRect();
          for (let i = 0; i < 144; ++i) {
            const clientX = left + (width * (i % 12 + 0.5)) / 12;
            const clientY = top + (height * (Math.floor(i / 12) + 0.5)) / 12;
            chart.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
            const lines = [...tooltip.children].map((line) => line.textContent);
            if (!tooltip.hidden) seen.add(lines.join("|"));
          }
        }
        return [...seen].join("\\n");"""
    text = browser.driver.execute_script(script, selector)
    assert not re.search(SLIPS, text)
    browser.assert_quiet()
    return text


def test_a_training_run_has_every_picture_and_they_zoom_and_hover(wafersim, browser):
    result = wafersim.result("run", "iris", "--steps", 30, *QUICK)
    assert result["files"]["report"] == "out/report.html"
    assert stored(wafersim, "result.json") == result
    open_page(browser, wafersim)
    assert browser.driver.title == "iris on cs2 · wafersim"
    assert browser.sections() == [*TIMED, "loss", "exponents", "energy"]
    assert f"{result['mapping']['pes_used']:,} of 745,500 PEs" in browser.text("#verdict")

    memory = browser.all("#floor-plan .chart")[2]
    kibibytes = result["memory"]["peak_bytes_per_pe"] / 1024
    assert re.search(rf"PE \(\d+, \d+\).*Memory: {kibibytes:.3g} KiB", browser.hover(memory), re.S)
    check_zoom(browser, memory)
    check_zoom(browser, browser.all("#timeline .chart")[0])
    assert re.search(r"Step \d+\nloss", browser.hover(browser.all("#loss .chart")[0]))
    assert "hidden2|wafer, step 1, micro-batch 0" in tooltips(browser)


@pytest.mark.parametrize(
    ("args", "settings", "status", "sections", "words"),
    [
        (["bert-base"], {}, "ok", [*TIMED, "energy"], "the run was only timed"),
        (
            ["lenet", "--timing-only", "--arch=tpu-v3"],
            {"run.systems": 4},
            "ok",
            [*TIMED, "energy"],
            "exchanges",
        ),
        (
            ["iris", "--mode=predict", "--arch=ascend-910"],
            {},
            "ok",
            [*TIMED, "exponents", "energy"],
            "ports to HBM",
        ),
        (["reduce"], {"kernel.grid": [512, 1]}, "ok", [*TIMED[:3], "energy"], "measured"),
        (
            ["uniform-traffic"],
            {"traffic.cycles": 500},
            "ok",
            ["floor-plan", "energy"],
            "Mean latency",
        ),
        (["iris", "--precision=float32"], {}, "rejected", ["layers"], "does not convert"),
        (
            ["iris"],
            {"run.grid": [1, 1], "run.execution": "pipeline"},
            "does_not_fit",
            ["layers"],
            "does not fit",
        ),
        (
            ["iris", "--fidelity=stream"],
            FLOAT16_ADAM,
            "diverged",
            [*TIMED, "loss", "exponents", "energy"],
            "not finite in step 1",
        ),
    ],
    ids=["streaming", "tpu", "ascend", "kernel", "traffic", "rejected", "too-large", "diverged"],
)
def test_each_kind_of_run_has_a_page(wafersim, browser, args, settings, status, sections, words):
    result = wafersim.result("run", *args, "--out", "out", settings=settings, status=status)
    assert page_of(wafersim).stat().st_size < 5_000_000
    open_page(browser, wafersim)
    assert browser.sections() == sections
    assert words in browser.text()
    for finding in result["findings"]:
        assert finding["fix"] in browser.text("#verdict")
    assert tooltips(browser)
    if "floor-plan" in sections:
        chart = browser.all("#floor-plan .chart")[1]
        whole = browser.drawing(chart)
        browser.all("#floor-plan button")[0].click()
        assert browser.drawing(chart) != whole or result["mapping"]["grid"] == [2, 1]
        browser.assert_quiet()


def test_a_diagnosis_shows_its_cure_and_the_shadow(wafersim, browser):
    args = ["diagnose", "iris", "--steps", 5, *QUICK]
    wafersim.result(*args, "--precision", "float16", status="rejected")
    assert data_of(wafersim)["result"]["status"] == "rejected"
    result = wafersim.result(*args, settings=FLOAT16_ADAM, status="diverged")
    open_page(browser, wafersim)
    assert result["diagnosis"]["cure"]["flags"] in browser.text("#diagnosis")
    assert "constant-flushed in logits" in browser.text("#verdict")
    assert "in the float32 shadow" in tooltips(browser, "#exponents .chart")


def test_names_stay_text(wafersim, browser):
    layers = [{"type": "dense", "name": name, "units": 4} for name in ODD_NAMES]
    layers[-1]["shares"] = {"bias": f"{ODD_NAMES[0]}/bias"}
    model = {"input": {"shape": [4]}, "layers": layers, "loss": "mean_squared_error"}
    file = wafersim.write("odd.yaml", {"name": ODD_NAMES[0], "model": model, "run": {"steps": 2}})
    wafersim.result("run", file, "--trace", "trace.json", *QUICK)
    assert "<script>window" not in page_of(wafersim).read_text()
    wafersim.result("run", file, *QUICK, "--resume", "--steps", 3)
    open_page(browser, wafersim)
    assert browser.text("h1") == f"{ODD_NAMES[0]} on cs2"
    said = tooltips(browser, "#layers .chart")
    traced = {
        event["name"]
        for event in json.loads((file.parent / "trace.json").read_text())["traceEvents"]
    }
    assert all(name in said and name in traced for name in ODD_NAMES)
    assert len(browser.all("script")) == 2 and not browser.all("img")


def test_a_study_shows_its_front_its_trends_and_its_failures(wafersim, browser):
    study = {
        "workload": "iris",
        "set": {"run.timing_only": True, "run.fidelity": "stream", "run.grid": [8, 8]},
        "vary": {
            "arch.pe.sram_bytes": [4096, 49152],
            "data.batch_size": [8, 64],
            "name": ODD_NAMES[:2],
        },
        "objectives": {
            "maximize": ["performance.samples_per_second"],
            "minimize": ["energy.watts"],
        },
    }
    wafersim.result("sweep", wafersim.write("study.yaml", study), "--out", "out")
    open_page(browser, wafersim)
    assert browser.sections() == ["front", "influence", "trends", "failures"]
    assert "data.batch_size matters most" in browser.text("#verdict")
    assert "4 of 8" in browser.text("#verdict")
    assert ODD_NAMES[0] in browser.text("#failures")
    assert "On the front" in tooltips(browser, "#front .chart")
    check_zoom(browser, browser.all("#front .chart")[0])
    assert "Does not fit|arch.pe.sram_bytes = 4096" in tooltips(browser, "#trends .chart")


def test_a_validation_shows_simulated_against_measured(wafersim, browser):
    table = wafersim.write(
        "table.csv",
        "group,kernel.type,kernel.grid,kernel.elements,measured.performance.cycles\n"
        f'{ODD_NAMES[0]},broadcast,"[8, 1]",64,110\n'
        ',broadcast,"[64, 1]",64,220\n'
        ',no-such-kernel,"[64, 1]",64,220\n',
    )
    done = wafersim("validate", table, "--out", "out", "--json")
    assert stored(wafersim, "validation.json") == json.loads(done.stdout)
    open_page(browser, wafersim)
    assert browser.sections() == ["agreement", "errors", "failures"]
    assert ODD_NAMES[0] in browser.text("#errors table")
    simulated = json.loads(done.stdout)["rows"][0]["simulated"]
    assert f"measured 110, simulated {simulated:g}" in tooltips(browser)
    check_zoom(browser, browser.all("#agreement .chart")[0])


def test_a_million_steps_are_drawn_by_their_means_and_ranges(wafersim, browser):
    wafersim.result("run", "iris", "--steps", 1, *QUICK)
    losses = np.linspace(2, 1, 10**6, dtype=np.float32)
    losses[123_456], losses[999_000:] = 9, np.nan
    with h5py.File(wafersim.folder / "out" / "results.h5", "w") as file:
        file["loss"] = losses
    assert wafersim("report", "out").stdout == "out/report.html\n"
    curve = data_of(wafersim)["loss"]
    assert len(curve["points"]) == 1000 and curve["points"][-1] is None
    chunk = losses[123_000:124_000]
    assert curve["points"][123] == pytest.approx([chunk.mean(), chunk.min(), 9], rel=1e-5)
    open_page(browser, wafersim)
    assert "not finite in step 999,000" in browser.text("#loss")


@pytest.mark.slow
def test_thousands_of_layers_fit_in_a_page(wafersim, browser):
    wafersim.result("run", "bert-base", "--out", "out", settings={"model.transformer.layers": 600})
    assert page_of(wafersim).stat().st_size < 5_000_000
    open_page(browser, wafersim)
    browser.all("#layers option")[1].click()
    check_zoom(browser, browser.all("#layers .chart")[0])
    assert "block" in tooltips(browser)


def test_exponents_are_those_of_the_final_weights(wafersim):
    wafersim.result("run", "iris", "--steps", 20, *QUICK)
    layer = stored(wafersim, "plots.json")["layers"][1]
    with h5py.File(wafersim.folder / "out" / "checkpoint-20.h5") as file:
        weights = np.concatenate([each[()].ravel() for each in file["weights/hidden2"].values()])
    exponents = np.frexp(weights[weights != 0])[1] - 1
    assert layer["weights"]["lowest"] == exponents.min()
    assert layer["weights"]["counts"] == np.bincount(exponents - exponents.min()).tolist()
    assert sum(layer["activations"]["counts"]) + layer["activations"]["zeros"] == 32 * 128


def test_no_layer_is_above_its_roofs(wafersim):
    for arch in ("cs2", "tpu-v3"):
        result = wafersim.result("run", "bert-base", "--arch", arch, "--out", "out")
        plots = stored(wafersim, "plots.json")
        chip = plots["chip"]
        per_cycle = (
            chip["off_chip_bytes_per_second"] * result["mapping"]["systems"] / chip["clock_hz"]
        )
        shares = [
            moved["off_chip_bytes"] / per_cycle / layer["cycles_per_step"]
            for moved, layer in zip(plots["layers"], result["layers"], strict=True)
            if layer["cycles_per_step"] > 0
        ]
        assert 0.7 < max(shares) <= 1


def test_report_writes_the_same_page_again_and_ignores_an_earlier_runs_files(wafersim):
    summary = wafersim("run", "iris", "--steps", 2, *QUICK).stdout
    assert "report.html" in summary
    first = page_of(wafersim).read_bytes()
    page_of(wafersim).unlink()
    assert wafersim.result("report", "out")["files"] == {"report": "out/report.html"}
    assert page_of(wafersim).read_bytes() == first
    wafersim.result("run", "iris", "--precision", "float32", *QUICK, status="rejected")
    assert set(data_of(wafersim)) == {"kind", "result"}


def test_a_page_that_cannot_be_written_does_not_fail_the_run(wafersim):
    page_of(wafersim).mkdir(parents=True)
    result = wafersim.result("run", "iris", "--timing-only", *QUICK)
    assert [finding["rule"] for finding in result["findings"]] == ["no-report"]
    assert "report" not in result["files"]
    assert stored(wafersim, "result.json") == result


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "is not a folder"),
        ('{"format_version": 1, "sta', "cut off or damaged"),
        ('{"format_version": 2, "status": "ok"}', "has format version 2"),
        ('{"format_version": 1, "status": ' + "[" * 10**5 + "]" * 10**5 + "}", "damaged"),
    ],
    ids=["missing", "cut", "newer", "deep"],
)
def test_report_refuses_what_it_cannot_read(wafersim, text, words):
    if text:
        wafersim.write("out/result.json", text)
    assert words in wafersim.cheap_refusal("report", "out")
    assert not page_of(wafersim).exists()
