"""What a study's keys mean, and what its table holds."""

import itertools
import json
import math
import resource

import pytest

from studies import KERNELS, rows_of, sweep

IRIS = {
    "workload": "iris",
    "set": {"run.timing_only": True, "run.fidelity": "stream", "run.grid": [8, 8]},
}
SPEED = "performance.samples_per_second"


def column(rows, key):
    return [row[key] for row in rows]


def test_each_row_is_what_a_run_gives(wafersim):
    grids = [{"kernel.grid": [4, 1]}, {"kernel.grid": [6, 1], "arch.fabric.hop_latency": 2}]
    sweep(wafersim, {"workload": "reduce", "points": grids, "vary": {"kernel.elements": [8, 32]}})
    rows = rows_of(wafersim)
    keys = ["kernel.grid", "arch.fabric.hop_latency", "kernel.elements", "status", "pareto"]
    assert list(rows[0])[:5] == keys
    assert column(rows, "arch.fabric.hop_latency") == ["", "", "2", "2"]
    assert not [key for key in rows[0] if key.startswith(("host.", "files."))]
    for row, (grid, elements) in zip(rows, itertools.product(grids, [8, 32]), strict=True):
        run = wafersim.result("run", "reduce", settings={**grid, "kernel.elements": elements})
        assert int(row["performance.cycles"]) == run["performance"]["cycles"]
        assert float(row["energy.watts"]) == run["energy"]["watts"]
        assert row["format_version"] == "1"


def test_the_front_is_what_no_other_point_beats(wafersim):
    objectives = {"maximize": "kernel.elements", "minimize": ["performance.cycles", "area.mm2"]}
    vary = {**KERNELS["vary"], "arch.fabric.link_bits": [16, 32], "run.seed": [0, 1]}
    answer = sweep(wafersim, {**KERNELS, "vary": vary, "objectives": objectives})
    rows = rows_of(wafersim)
    costs = [
        (-int(row["kernel.elements"]), int(row["performance.cycles"]), float(row["area.mm2"]))
        for row in rows
    ]
    beaten = [
        any(other != own and all(map(lambda a, b: a <= b, other, own)) for other in costs)
        for own in costs
    ]
    assert column(rows, "pareto") == ["false" if lost else "true" for lost in beaten]
    assert 2 < len(answer["front"]) == beaten.count(False) < len(rows)


def test_shares_of_variance_follow_the_exponents(wafersim):
    """A kernel's time is its cycles over the clock, so the logarithms of the two add."""
    vary = {"arch.clock_hz": [1e8, 8e8], "kernel.elements": [16, 64], "run.seed": [0, 1]}
    study = {**KERNELS, "vary": vary, "objectives": {"minimize": ["performance.seconds"]}}
    influences = sweep(wafersim, study)["influences"]
    cycles = [int(text) for text in column(rows_of(wafersim), "performance.cycles")]
    clock, size = math.log(8) ** 2, math.log(max(cycles) / min(cycles)) ** 2
    assert [each["key"] for each in influences] == list(vary)
    expected = [clock / (clock + size), size / (clock + size), 0]
    assert [each["share"] for each in influences] == pytest.approx(expected, abs=1e-4)
    assert "arch.clock_hz matters most" in wafersim("sweep", "study.yaml", "--out", "out").stdout


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"from": 0.1, "to": 0.3, "step": 0.1}, ["0.1", "0.2", "0.3"]),
        ({"from": 0.25, "to": 1, "factor": 2}, ["0.25", "0.5", "1"]),
        ([0.5, 1, 5e-1], ["0.5", "1"]),
    ],
)
def test_ranges_and_repeats(wafersim, values, expected):
    sweep(wafersim, {**KERNELS, "vary": {"arch.fabric.link_duty": values}})
    assert column(rows_of(wafersim), "arch.fabric.link_duty") == expected


def test_a_sample_of_a_vast_space_is_seeded_and_can_grow(wafersim):
    wide = {"from": 1, "to": 500}
    vary = dict.fromkeys(["run.seed", "kernel.elements", "arch.pe.setup_cycles"], wide)
    study = {**KERNELS, "vary": vary}
    assert "add `sample:" in wafersim.refusal("sweep", wafersim.write("vast.yaml", study))

    def drawn(**keys):
        reused = sweep(wafersim, {**study, **keys})["reused"]
        return reused, {tuple(row[key] for key in vary) for row in rows_of(wafersim)}

    _, first = drawn(sample=6)
    reused, larger = drawn(sample=10)
    assert (len(first), reused, len(larger)) == (6, 6, 10)
    assert first < larger
    assert drawn(sample=6, seed=1)[1].isdisjoint(first)


def test_a_held_area_trades_pes_for_sram(wafersim):
    sram = [24576, 49152, 98304]
    sweep(wafersim, {**IRIS, "vary": {"arch.pe.sram_bytes": sram}, "hold": "area.mm2"})
    small, usual, large = rows = rows_of(wafersim)
    assert (usual["arch.fabric.width"], usual["arch.fabric.height"]) == ("750", "994")
    assert int(small["mapping.pes_available"]) > 750 * 994 > int(large["mapping.pes_available"])
    assert all(0.998 < float(row["area.mm2"]) / float(usual["area.mm2"]) <= 1 for row in rows)


def test_a_point_that_fails_is_a_row_with_its_reason(wafersim):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    huge = {"run.timing_only": False, "data.csv": "/dev/zero"}
    points = [
        {"data.batch_size": 0},
        {"arch.pe.sram_bytes": 4300},
        {"data.repeat": False},
        huge,
        {},
    ]
    sweep(wafersim, {**IRIS, "points": points}, preexec_fn=limit_memory)
    rows = rows_of(wafersim)
    assert column(rows, "status") == ["bad_input", "does_not_fit", "rejected", "bad_input", "ok"]
    assert column(rows, "pareto") == ["false"] * 4 + ["true"]
    assert rows[0]["reason"] == "data.batch_size: 0 is out of range"
    assert "bytes of SRAM" in rows[1]["reason"]
    assert "out of memory" in rows[3]["reason"]
    # Only the lack of memory may be different the next time.
    assert sweep(wafersim, {**IRIS, "points": points}, preexec_fn=limit_memory)["reused"] == 4


def test_a_key_that_only_some_chips_have_fails_only_the_others(wafersim):
    vary = {"run.arch": ["cs2", "tpu-v3"], "arch.pe.array_rows": [64, 128]}
    sweep(wafersim, {"workload": "iris", "vary": vary}, "--timing-only", "--fidelity=stream")
    assert column(rows_of(wafersim), "status") == ["bad_input", "bad_input", "ok", "ok"]


def test_workloads_of_any_kind_are_found_beside_the_study(wafersim):
    wafersim.write("in/gemms.csv", "Layer,M,N,K,\nfirst,32,32,32,\n")
    traffic = {"pattern": "uniform", "grid": [3, 3], "rate": 0.1, "cycles": 500}
    wafersim.write("in/mesh.yaml", {"traffic": traffic})
    points = [{"workload": "gemms.csv", "run.arch": "systolic"}, {"workload": "mesh.yaml"}]
    wafersim.write("in/study.yaml", {"points": points})
    wafersim.result("sweep", "in/study.yaml")
    assert column(rows_of(wafersim, "out/study"), "arch") == ["systolic", "mesh"]


def test_every_number_in_the_table_can_be_an_objective(wafersim):
    study = {**IRIS, "set": {**IRIS["set"], "run.timing_only": False, "run.steps": 2}}
    sweep(wafersim, study)
    [row] = rows_of(wafersim)
    del row["format_version"], row["numerics.weights_sha256"]
    numbers = [key for key, text in row.items() if text[:1].isdigit()]
    assert len(numbers) > 50
    assert sweep(wafersim, {**study, "objectives": {"minimize": numbers}})["reused"] == 1


def test_an_objective_that_no_point_has_is_told(wafersim):
    study = wafersim.write(
        "study.yaml", {**IRIS, "objectives": {"minimize": "numerics.final_loss"}}
    )
    assert "no point has a number for the objective numerics" in wafersim.refusal("sweep", study)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("vary: {arch.pe.sram_byts: [1, 2]}", "did you mean 'sram_bytes'"),
        ("vary: {run.seed: {from: 1, to: 5000}, data.batchsize: [1, 2]}", "'batch_size'"),
        ("set: {run.timing: true}", "unknown key 'run.timing'"),
        ("set: {run.steps: many}", "expected a whole number"),
        ("points: [{run.seed: 1}, {run.sed: 2}]", "unknown key 'run.sed'"),
        ("vary: {optimizer: [{type: sgd}, {type: sgd, momentun: 0.9}]}", "'momentum'"),
        ("vary: {model.layers.7.units: [1, 2]}", "is a list of 3"),
        ("vary: {workload: [iris, irsi]}", "did you mean 'iris'"),
        ("vary: {run.seed: 3}", "expected a list"),
        ("vary: {run: {seed: [1, 2]}}", "the whole dotted key"),
        ("vary: {run.seed: []}", "the list is empty"),
        ("vary: {run.seed: {from: 1, to: 9, step: 0}}", "never rises"),
        ("vary: {run.seed: {from: 1, to: 1e18}}", "more than 10,000 values"),
        ("vary: {run.seed: [1]}\npoints: [{run.seed: 2}]", "`points` sets this key too"),
        ("varry: {run.seed: [1]}", "did you mean 'vary'"),
        ("objectives: {maximize: [performance.sample_per_second]}", f"did you mean '{SPEED}'"),
        ("objectives: {maximise: [energy.watts]}", "did you mean 'maximize'"),
        ("hold: energy.watts", "area.mm2"),
        ("hold: area.mm2\nvary: {arch.fabric.width: [9]}", "follows from the area"),
    ],
)
def test_a_slip_is_refused_with_its_line_before_any_point_runs(wafersim, text, complaint):
    wafersim.write("study.yaml", f"workload: iris\n{text}\n")
    refusal = wafersim.cheap_refusal("sweep", "study.yaml")
    assert "study.yaml:2:" in refusal
    assert complaint in refusal
    assert not (wafersim.folder / "out").exists()


def test_names_stay_text_for_a_spreadsheet(wafersim):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", "'quoted"]
    others = ["<script>alert(1)</script>", "$(x)", 'a,"b"\n=c', "a;=1"]
    layers = [[{"type": "dense", "units": 3, "name": "=1+1"}]]
    sweep(wafersim, {**IRIS, "vary": {"name": formulas + others, "model.layers": layers}})
    rows = rows_of(wafersim)
    assert column(rows, "name") == [f"'{text}" for text in formulas] + others
    assert set(column(rows, "performance.busiest_layer")) <= {"'=1+1", "loss"}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@\t"))]
    # The mark is the table's, and no part of the name.
    sweep(wafersim, {**IRIS, "vary": {"name": ["other"], "model.layers": layers}}, out="other")
    missing = wafersim.result("compare", "out", "other")["differences"][: len(rows)]
    assert [each["point"].split(" model.")[0] for each in missing] == [
        f"name={text}" for text in formulas + others
    ]


def test_each_shipped_study_is_listed_and_found_by_name(wafersim):
    names = [entry["name"] for entry in json.loads(wafersim("list", "--json").stdout)["studies"]]
    assert len(names) >= 3
    for name in names:
        # With no room for its weights, every point ends before it is mapped.
        settings = {"arch.io.store_bytes": 1, "model.transformer.layers": 1}
        answer = wafersim.result("sweep", name, settings=settings)
        assert list(answer["by_status"]) == ["does_not_fit"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "digits"), [("sram-or-pes", ",.0f"), ("sparsity-io", ".1f"), ("wafers-batch", ",.0f")]
)
def test_the_page_of_a_shipped_study_has_its_present_figures(wafersim, name, digits):
    wafersim.result("sweep", name, "--out", "out")
    page = (wafersim.workloads.parent / "docs" / f"study-{name}.md").read_text()
    rates = [format(float(text), digits) for text in column(rows_of(wafersim), SPEED)]
    assert [rate for rate in rates if f"| {rate} " not in page] == []


CLOCKS = {"workload": "reduce", "set": {"kernel.grid": [4, 1], "kernel.elements": 8}}


def choosing(clocks, **choose):
    """The time is as one over the clock, so the right choice is known."""
    objectives = {"minimize": "performance.seconds"}
    return CLOCKS | {"vary": {"arch.clock_hz": clocks}, "objectives": objectives, "choose": choose}


@pytest.mark.parametrize(
    ("choose", "clock", "at_edge"),
    [
        ({"smallest": "arch.clock_hz"}, 995e6, False),
        ({"smallest": "arch.clock_hz", "within": 0}, 1000e6, False),
        ({"smallest": "arch.clock_hz", "within": 0.11}, 995e6, False),
        ({"smallest": "arch.clock_hz", "within": 0.12}, 900e6, False),
        ({"smallest": "arch.clock_hz", "within": 0.3}, 800e6, True),
        ({"largest": "performance.seconds", "within": 0.12}, 900e6, False),
    ],
)
def test_a_study_chooses_among_the_points_that_are_near_the_best(wafersim, choose, clock, at_edge):
    choice = sweep(wafersim, choosing([995e6, 800e6, 1000e6, 900e6], **choose))["choice"]
    assert (choice["point"]["arch.clock_hz"], choice["at_edge"]) == (clock, at_edge)
    assert choice["best"]["arch.clock_hz"] == 1e9


def test_a_stored_choice_that_no_point_can_meet_is_damage(wafersim):
    summary = sweep(wafersim, choosing([1e9], smallest="arch.clock_hz"))
    summary["choice"]["within"] = -1
    wafersim.write("out/study.json", summary)
    assert "study.json: is damaged" in wafersim.refusal("report", "out")


def test_the_summary_gives_the_choice_and_every_point_with_units(wafersim):
    wafersim.write("study.yaml", choosing([-1, 5e8, 995e6, 1e9], smallest="arch.clock_hz"))
    text = wafersim("sweep", "study.yaml").stdout
    assert "smallest arch.clock_hz within 1% of the best performance.seconds is 995 MHz" in text
    rows = [line.split() for line in text.splitlines()[3:7]]
    assert [row[:2] for row in rows] == [["-1", "-"], ["500", "MHz"], ["995", "MHz"], ["1", "GHz"]]
    assert [row[-1] for row in rows[2:]] == ["chosen", "best"]

    wafersim.write("study.yaml", choosing([1e9, 1e9 + 1], smallest="arch.clock_hz"))
    assert " 1000000001 " in wafersim("sweep", "study.yaml").stdout


@pytest.mark.parametrize(
    ("choose", "complaint"),
    [
        ({"within": 0.1}, "one of `smallest` and `largest`"),
        ({"smallest": "arch.clock_hs"}, "did you mean 'arch.clock_hz'"),
        ({"smallest": "arch.clock_hz", "within": 5}, "within"),
    ],
)
def test_a_faulty_choice_is_refused(wafersim, choose, complaint):
    wafersim.write("study.yaml", choosing([1e9], **choose))
    assert complaint in wafersim.refusal("sweep", "study.yaml")
