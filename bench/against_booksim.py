"""Times the packet routers and BookSim2 on the same mesh and load, turn about, and gives the ratio.

    python3 bench/against_booksim.py PATH/TO/booksim

Both are timed as whole processes on one core, by their CPU time.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

PACKET_FLITS = 4
# BookSim is slow enough to need fewer cycles; each side runs for some seconds.
BOOKSIM_PERIOD = 2_000
OUR_CYCLES = 60_000

# The router that configs/mesh.yaml describes.
BOOKSIM_SETTINGS: dict[str, object] = {
    "topology": "mesh",
    "n": 2,
    "routing_function": "dor",
    "num_vcs": 1,
    "vc_buf_size": 8,
    "wait_for_tail_credit": 0,
    "speculative": 1,
    "vc_allocator": "piggyback",
    "sw_allocator": "separable_input_first",
    "routing_delay": 0,
    "credit_delay": 0,
    "traffic": "uniform",
    "packet_size": PACKET_FLITS,
    "injection_rate_uses_flits": 1,
    "warmup_periods": 1,
    "sample_period": BOOKSIM_PERIOD,
    "max_samples": 4,
    "stopping_thres": -1.0,
    "acc_stopping_thres": -1.0,
}


def run(command: list[str]) -> tuple[str, float]:
    """Gives a command's output and its CPU seconds. BookSim's exit status means nothing."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    output = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout
    return output, spent() - before


def booksim(program: Path, side: int, rate: float, folder: Path) -> tuple[float, float]:
    """Gives the flit-hops a second, and the mean latency of a packet."""
    settings = BOOKSIM_SETTINGS | {"k": side, "injection_rate": rate}
    file = folder / "mesh.cfg"
    file.write_text("".join(f"{key} = {value};\n" for key, value in settings.items()))
    output, seconds = run([str(program), str(file)])

    def last(label: str) -> float:
        found = re.findall(rf"{label} ?=? ([\d.]+)", output)
        if not found:
            raise SystemExit(f"{program} did not print '{label}': is the load past saturation?")
        return float(found[-1])

    flits = last("Time taken is") * side * side * last("Accepted flit rate average")
    # BookSim counts the routers on a path, which are one more than its links.
    return flits * (last("Hops average") - 1) / seconds, last("Packet latency average")


def wafersim(program: Path, side: int, rate: float, folder: Path) -> tuple[float, float]:
    """Likewise."""
    traffic = {
        "pattern": "uniform",
        "grid": [side, side],
        "rate": rate,
        "packet_flits": PACKET_FLITS,
        "cycles": OUR_CYCLES,
    }
    file = folder / "mesh.yaml"
    file.write_text(json.dumps({"traffic": traffic, "run": {"arch": "mesh", "model_dir": "out"}}))
    output, seconds = run([str(program), "run", str(file), "--json", "--threads", "1"])
    fabric = json.loads(output)["fabric"]
    return fabric["flit_hops"] / seconds, fabric["mean_packet_latency"]


def main() -> None:
    built = Path(__file__).resolve().parents[1] / "build" / "wafersim"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("booksim", type=Path, help="a BookSim2 binary")
    parser.add_argument("--program", type=Path, default=built, help="the built wafersim")
    parser.add_argument("--side", type=int, default=32, help="of the square mesh")
    parser.add_argument("--rate", type=float, help="flits a node and cycle; default: 1.5 / side")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    for program in (args.booksim, args.program):
        if not program.is_file():
            parser.error(f"{program} is not a file")
    rate = args.rate or 1.5 / args.side  # About half the load that saturates the mesh.

    print("M flit-hops/s (packet latency): wafersim, BookSim, ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(args.turns):
            ours, our_latency = wafersim(args.program.resolve(), args.side, rate, Path(folder))
            theirs, their_latency = booksim(args.booksim.resolve(), args.side, rate, Path(folder))
            ratios.append(ours / theirs)
            print(
                f"{ours / 1e6:7.2f} ({our_latency:.1f})"
                f" {theirs / 1e6:7.3f} ({their_latency:.1f}) {ratios[-1]:6.0f}"
            )
    print(f"median ratio {statistics.median(ratios):.0f}")


if __name__ == "__main__":
    main()
