"""The counters of each link and PE in results.h5."""

import h5py
import numpy as np
import pytest

EAST, WEST, SOUTH, NORTH = range(4)


def counters(wafersim, result):
    """Reads them, and checks that the parts of each link and PE make up the cycles."""
    with h5py.File(wafersim.folder / result["files"]["results"]) as file:
        group = file["counters"]
        cycles = group.attrs["cycles"]
        links = {name: data[()] for name, data in group["links"].items()}
        pes = {name: data[()] for name, data in group.get("pes", {}).items()}
        assert group["links/flits"].compression == "gzip"
    flits = links.pop("flits")
    for parts in filter(None, [links, pes]):
        assert min(part.min() for part in parts.values()) > -1e-6
        np.testing.assert_allclose(sum(parts.values()), cycles)
    return cycles, flits, links, pes


def test_a_chain_sends_west_and_then_north(wafersim):
    settings = {"kernel.grid": [5, 3], "kernel.algorithm": "chain"}
    result = wafersim.result("run", "reduce", settings=settings)
    cycles, flits, links, pes = counters(wafersim, result)
    expected = np.zeros((4, 5, 4))
    expected[:3, 1:, WEST] = expected[1:3, 0, NORTH] = 64
    np.testing.assert_array_equal(flits, expected)
    np.testing.assert_array_equal(links["busy"], expected)
    assert flits.sum() == result["fabric"]["flit_hops"]
    assert cycles == result["performance"]["cycles"]
    # The east column only sends.
    assert (pes["arithmetic"][:, :4] > 0).all()
    assert (pes["arithmetic"][:, 4] == 0).all()


@pytest.mark.parametrize("mode", ["train", "eval", "predict"])
def test_a_model_has_those_of_one_step(wafersim, mode):
    settings = {"run.mode": mode, "run.steps": 1, "run.grid": [8, 8], "run.arch": "cs3"}
    result = wafersim.result("run", "iris", "--fidelity=cycle", settings=settings)
    cycles, flits, _, pes = counters(wafersim, result)
    assert cycles == result["performance"]["cycles_per_step"]
    assert 0 < flits.sum() <= result["fabric"]["flit_hops_per_step"]
    assert flits.sum() * result["mapping"]["panels"] >= result["fabric"]["flit_hops_per_step"]
    busiest = result["performance"]["busiest_pe"]
    assert (pes["arithmetic"] + pes["setup"]).max() == pytest.approx(
        busiest["arithmetic"] + busiest["setup"], rel=0.25
    )


def test_only_the_cycle_engine_counts(wafersim):
    assert "results" not in wafersim.result("run", "reduce", "--fidelity=stream")["files"]


def test_traffic_has_links_alone(wafersim):
    result = wafersim.result("run", "uniform-traffic")
    cycles, flits, _, pes = counters(wafersim, result)
    assert pes == {}
    assert flits.sum() == result["fabric"]["flit_hops"]
    # Half the packets of a row's four western nodes cross its middle.
    assert flits[:, 3, EAST].mean() == pytest.approx(4 * 0.2 / 2 * cycles, rel=0.02)
    assert flits[:, 7, EAST].sum() == flits[0, :, NORTH].sum() == 0
