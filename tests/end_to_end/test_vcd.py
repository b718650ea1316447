"""Waveforms, as pyvcd reads them, against the counters of the same run."""

import re
from collections import defaultdict

import h5py
import numpy as np
import pytest
from vcd.reader import TokenKind, tokenize

LINKS = ["east", "west", "south", "north"]
CHAIN = {"kernel.grid": [5, 3], "kernel.algorithm": "chain"}
SMALL_MODEL = {
    "model": {
        "input": {"shape": [6]},
        "layers": [
            {"type": "dense", "units": 8, "activation": "relu"},
            {"type": "dense", "units": 4},
        ],
        "loss": "mean_squared_error",
    },
    "data": {"batch_size": 8},
    "run": {"steps": 1, "fidelity": "cycle"},
}


class Waves:
    """`waves["x0_y0.pe.setup"]` is a signal's value in each cycle, with -1 for x."""

    def __init__(self, file):
        scopes, self.codes, self.changes, times = [], {}, defaultdict(list), []
        with file.open("rb") as stream:
            for token in tokenize(stream):
                if token.kind is TokenKind.SCOPE:
                    scopes.append(token.scope.ident)
                elif token.kind is TokenKind.UPSCOPE:
                    scopes.pop()
                elif token.kind is TokenKind.VAR:
                    self.codes[".".join([*scopes[1:], token.var.reference])] = token.var.id_code
                elif token.kind is TokenKind.CHANGE_TIME:
                    times.append(token.time_change)
                elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                    code, value = token.data
                    self.changes[code].append((times[-1], -1 if value == "x" else int(value)))
        assert not scopes
        assert times == sorted(set(times))
        assert len(set(self.codes.values())) == len(self.codes)
        self.first, self.end = times[0], times[-1]

    def __getitem__(self, name):
        times, values = zip(*self.changes[self.codes[name]], strict=True)
        assert times[0] == self.first
        return np.repeat(values, np.diff([*times, self.end]))

    def sent(self, link):
        return self[f"{link}.data"][self[f"{link}.valid"] == 1]

    def totals(self, shape, signals):
        return np.array(
            [
                [
                    [
                        self[name].sum() if (name := f"x{x}_y{y}.{signal}") in self.codes else 0
                        for signal in signals
                    ]
                    for x in range(shape[1])
                ]
                for y in range(shape[0])
            ]
        )


def record(wafersim, *args, **options):
    result = wafersim.result("run", *args, "--vcd=waves/w.vcd", **options)
    return result, Waves(wafersim.folder / result["files"]["vcd"])


def counter(wafersim, result, name):
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        return file["counters"][name][()]


def test_a_chain_shows_each_hop_and_each_sum(wafersim):
    result, waves = record(wafersim, "reduce", "--vcd-tiles=0,0,5,3", settings=CHAIN)
    valid = waves.totals((3, 5), [f"{link}.valid" for link in LINKS])
    np.testing.assert_array_equal(valid, counter(wafersim, result, "links/flits")[:3])
    assert valid.sum() == result["fabric"]["flit_hops"]
    assert 0 <= waves.end - result["performance"]["cycles"] <= 3

    # What leaves a core goes on to its neighbour's, and a hop takes one cycle.
    sums = waves.sent("x3_y1.from_core")
    assert len(set(sums)) > 1
    assert list(sums) == list(waves.sent("x3_y1.west")) == list(waves.sent("x2_y1.to_core"))
    assert waves["x2_y1.to_core.valid"].argmax() == waves["x3_y1.west.valid"].argmax() + 1
    assert (sums.astype(np.uint32).view(np.float32) % 1 == 0).all()
    assert waves["x3_y1.west.colour"][-1] != waves["x2_y1.west.colour"][-1]


def test_a_queue_holds_what_came_and_has_not_left(wafersim):
    _, waves = record(
        wafersim, "reduce", "--vcd-tiles=3,1,2,1", settings={**CHAIN, "arch.pe.lanes": 1}
    )
    came = np.roll(waves["x4_y1.west.valid"].cumsum(), 1)[1:]
    left = waves["x3_y1.to_core.valid"].cumsum()[1:]
    np.testing.assert_array_equal(waves["x3_y1.queued.from_east"][1:], came - left)
    assert (came - left).max() > 1
    assert waves["x3_y1.queued.in_core"].max() > 1


@pytest.mark.parametrize(
    "settings",
    [
        {"run.grid": [4, 4], "run.execution": "pipeline"},
        {"run.grid": [4, 4], "run.execution": "weight_streaming", "run.systems": 2},
        {"run.arch": "tpu-v3"},
    ],
)
def test_a_step_has_the_hops_and_the_work_that_were_counted(wafersim, settings):
    file = wafersim.write("w.yaml", SMALL_MODEL)
    result, waves = record(wafersim, file, "--vcd-tiles=0,0,8,8", settings=settings)
    flits = counter(wafersim, result, "links/flits")
    count = "wavelets" if "run.arch" in settings else "valid"
    np.testing.assert_array_equal(
        waves.totals(flits.shape, [f"{link}.{count}" for link in LINKS]), flits
    )
    work = counter(wafersim, result, "pes/arithmetic") + counter(wafersim, result, "pes/setup")
    shown = waves.totals(work.shape, ["pe.arithmetic", "pe.setup"]).sum(axis=2)
    np.testing.assert_allclose(shown, work, rtol=0.2)
    assert set(waves["layer"]) <= set(range(len(result["layers"])))

    plain = wafersim.result("run", file, settings=settings)
    for key in ("performance", "fabric", "energy", "numerics", "engines", "findings"):
        assert plain[key] == result[key]


def test_a_lone_pe_shows_its_phases_to_the_cycle(wafersim):
    file = wafersim.write("k.yaml", {"kernel": {"type": "axpy", "elements": 40, "count": 3}})
    result, waves = record(wafersim, file)
    for phase in ("setup", "arithmetic"):
        assert waves[f"x0_y0.pe.{phase}"].sum() == result["performance"]["busiest_pe"][phase]
    assert set(waves["x0_y0.pe.turn"]) == {0, 1, 2, -1}


def test_a_window_is_a_part_of_the_whole_and_needs_no_values(wafersim):
    _, whole = record(wafersim, "reduce", settings=CHAIN)
    flags = ["--vcd-tiles=2,1,2,1", "--vcd-cycles=30,59", "--timing-only", "--fidelity=stream"]
    result, part = record(wafersim, "reduce", *flags, settings=CHAIN)
    assert (part.first, part.end, result["findings"]) == (30, 60, [])
    assert "x2_y1.west.data" not in part.codes
    for name in part.codes:
        np.testing.assert_array_equal(part[name], whole[name][30:60], name)


@pytest.mark.parametrize("channels", [1, 3])
def test_packets_show_each_hop(wafersim, channels):
    traffic = {"traffic.grid": [4, 3], "traffic.cycles": 150, "traffic.rate": 0.5}
    settings = {**traffic, "arch.fabric.virtual_channels": channels}
    result, waves = record(wafersim, "uniform-traffic", settings=settings)
    valid = waves.totals((3, 4), [f"{link}.valid" for link in LINKS])
    np.testing.assert_array_equal(valid, counter(wafersim, result, "links/flits"))
    assert waves.end == result["performance"]["cycles"]
    assert waves["x1_y1.east.channel"].max() == channels - 1
    assert list(waves.sent("x1_y1.from_core")[:8] >> 31) == [0, 0, 0, 1] * 2
    assert waves["x1_y1.queued.from_west"].max() > 0


def test_each_of_several_chips_has_its_own_file(wafersim):
    wafersim.result("run", "reduce", "--arch=cs2,cs3", "--vcd=w.vcd", settings=CHAIN)
    assert Waves(wafersim.folder / "w-cs2.vcd").end < Waves(wafersim.folder / "w-cs3.vcd").end


@pytest.mark.parametrize("flag", ["--vcd-tiles=100,100,2,2", "--vcd-cycles=9000,9999"])
def test_a_window_that_misses_the_work_is_a_warning(wafersim, flag):
    result = wafersim.result("run", "reduce", "--vcd=w.vcd", flag, settings=CHAIN)
    assert [finding["rule"] for finding in result["findings"]] == ["vcd-empty"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--vcd-tiles=0,0,2,2"], "add --vcd FILE"),
        (["--vcd=."], "a folder"),
        (["--vcd=w", "--vcd-tiles=0,0,4"], "expected 4 numbers"),
        (["--vcd=w", "--vcd-tiles=4x4"], "expected 4 numbers"),
        (["--vcd=w", "--set=run.vcd_tiles=[750, 0, 1, 1]"], "750 is out of range"),
        (["--vcd=w", "--vcd-cycles=9,8"], "8 is out of range"),
    ],
)
def test_bad_requests_are_refused(wafersim, flags, cause):
    assert cause in wafersim.refusal("run", "reduce", *flags)


def test_the_first_iris_goes_the_way_that_the_manual_tells(wafersim):
    page = (wafersim.workloads.parent / "docs" / "architecture.md").read_text()
    wafersim.write("small.yaml", re.search(r"`small.yaml`:\n\n```yaml\n(.*?)```", page, re.S)[1])
    command = re.search(r"^wafersim run (iris .*) \\\n +--vcd \S+ (.*)", page, re.M)
    _, waves = record(wafersim, *command[1].split(), *command[2].split())
    wavelet = int(np.array([5.1, 4.9], np.float16).view(np.uint32)[0])
    assert f"`{wavelet:#x}`" in page
    told = re.findall(r"^\| (\d+) \| `(x\d_y\d\.\w+)` \|", page, re.M)
    seen = [np.flatnonzero(waves[f"{link}.data"] == wavelet)[0] for _, link in told]
    assert [cycle - seen[0] for cycle in seen] == [int(later) for later, _ in told] != []
