"""`--trace`. PERFETTO_TRACE_PROCESSOR may name Perfetto's trace_processor_shell."""

import csv
import json
import os
import shutil
import subprocess
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

RUNS = {
    "pipeline": (["lenet"], {}, {"stage 0", "stage 1", "host link"}),
    "streaming": (
        ["tiny-gpt"],
        {"run.execution": "weight_streaming"},
        {"wafer", "host link", "weight store"},
    ),
    "cluster": (
        ["lenet", "--arch=tpu-v3"],
        {"run.systems": 4},
        {"cores", "host link", "exchanges"},
    ),
    "starved": (
        ["lenet", "--arch=tpu-v3"],
        {"arch.io.bytes_per_second": 1e6},
        {"cores", "host link"},
    ),
}


def traced(wafersim, args, settings):
    flags = ["--timing-only", "--fidelity=stream", "--steps=4", "--trace=trace.json"]
    result = wafersim.result("run", *args, *flags, settings=settings)
    assert result["files"]["trace"] == "trace.json"
    return result, json.loads((wafersim.folder / "trace.json").read_text())


def tracks_of(trace):
    events = trace["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["tid"]]].append(event)
    return tracks


def nanoseconds(event):
    """Without the fractions, as Perfetto's trace processor 47 takes them."""
    start = int(1000 * event["ts"])
    return start, start + int(1000 * event["dur"])


@pytest.mark.parametrize("kind", RUNS)
def test_a_trace_has_the_runs_time_and_no_slices_that_overlap(wafersim, kind):
    args, settings, names = RUNS[kind]
    result, trace = traced(wafersim, args, settings)
    tracks = tracks_of(trace)
    assert names <= set(tracks)
    assert trace["otherData"]["format_version"] == 1
    for events in tracks.values():
        assert all(a[1] <= b[0] for a, b in pairwise(map(nanoseconds, events)))
    end = max(nanoseconds(events[-1])[1] for events in tracks.values())
    assert end == pytest.approx(1e9 * result["performance"]["seconds"], rel=1e-3)


def test_a_layers_slices_add_up_to_its_time(wafersim):
    result, trace = traced(wafersim, ["iris"], {})
    cycles = Counter()
    for event in tracks_of(trace)["wafer"]:
        cycles[event["name"]] += event["args"]["cycles"] / 4
    expected = {layer["name"]: layer["cycles_per_step"] for layer in result["layers"]}
    assert cycles == pytest.approx(expected, rel=1e-3)


def test_a_trace_of_very_many_launches_is_bounded(wafersim):
    _, trace = traced(wafersim, ["gpt3-175b"], {"model.transformer.layers": 24})
    events = [event for track in tracks_of(trace).values() for event in track]
    assert len(events) <= 100_000 < sum(event["args"].get("parts", 1) for event in events)
    assert len({event["args"].get("micro_batch") for event in events}) > 2


def test_each_chip_of_a_list_gets_its_own_trace(wafersim):
    wafersim.result(
        "run", "iris", "--timing-only", "--fidelity=stream", "--arch=cs2,tpu-v3", "--trace=t.json"
    )
    assert {file.name for file in wafersim.folder.glob("*.json")} == {"t-cs2.json", "t-tpu-v3.json"}


def test_a_trace_that_cannot_be_had_is_refused_before_the_run(wafersim):
    assert "cannot be written" in wafersim.cheap_refusal(
        "run", "iris", "--steps=1000000", "--trace=."
    )
    assert "no launches" in wafersim.cheap_refusal("run", "uniform-traffic", "--trace=t.json")


@pytest.mark.parametrize("kind", ["pipeline", "streaming", "cluster"])
def test_perfettos_trace_processor_reads_every_slice(wafersim, kind):
    program = os.environ.get("PERFETTO_TRACE_PROCESSOR") or shutil.which("trace_processor_shell")
    if not program:
        pytest.skip("needs Perfetto's trace_processor_shell, which Debian does not package")
    _, trace = traced(wafersim, *RUNS[kind][:2])

    def query(sql):
        command = [program, "-q", wafersim.write("query.sql", sql), wafersim.folder / "trace.json"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return list(csv.reader(done.stdout.strip().splitlines()))[1:]

    assert query("select name from stats where severity != 'info' and value > 0") == []
    read = query("""select thread.name, slice.name, ts, ts + dur, depth from slice
        join thread_track on track_id = thread_track.id join thread using (utid)""")
    assert sorted(read) == sorted(
        [track, event["name"], *map(str, nanoseconds(event)), "0"]
        for track, events in tracks_of(trace).items()
        for event in events
    )
