"""Runs, kernels, traffic, chips and studies."""

from limits.case import DENSE, limit, timed, workload

REDUCE = {"type": "reduce", "grid": [2, 1], "elements": 4}


@limit("a run: steps")
def _(w, size):
    return timed(w, run={"steps": size})


@limit("a run: wafers")
def _(w, size):
    return timed(w, run={"systems": size}, data={"batch_size": size})


@limit("a run: chips in a list")
def _(w, size):
    chips = [w.write(f"chip{i}.yaml", {"base": "cs2"}).name for i in range(size)]
    return workload(w, kernel=REDUCE, run={"arch": chips})


@limit("a run: --threads")
def _(w, size):
    return [*timed(w, run={"timing_only": False, "steps": 1}), f"--threads={size}"]


@limit("a run: tiles of a waveform file")
def _(w, size):
    kernel = {"type": "broadcast", "grid": [32, 33], "elements": 4}
    return workload(w, kernel=kernel, run={"vcd": "w.vcd", "vcd_tiles": [0, 0, 32, size.over(32)]})


@limit("a run: its cycles", says="262144 cycles of 16 tiles")
def _(w, size):
    cycles = size.over(16)
    traffic = {"grid": [4, 4], "rate": 0.3, "cycles": cycles}
    return workload(w, traffic=traffic, run={"vcd": "w.vcd", "vcd_cycles": [0, cycles - 1]})


@limit("a kernel: each size")
def _(w, size):
    kernel = {"type": "gemv", "grid": [512, 512], "n": size, "k": 1024}
    return workload(w, kernel=kernel, run={"fidelity": "stream"})


@limit("traffic: cycles")
def _(w, size):
    return workload(w, traffic={"grid": [2, 1], "rate": 0.01, "cycles": size})


@limit("traffic: packet_flits")
def _(w, size):
    return workload(w, traffic={"grid": [2, 2], "packet_flits": size})


@limit("traffic: flits that all routers' buffers hold")
def _(w, size):
    ports, channels, flits = 5, 16, 4096
    traffic = {"grid": [size.over(ports * channels * flits), 1], "cycles": 100}
    fabric = {"virtual_channels": channels, "buffer_flits": flits}
    return workload(w, traffic=traffic, arch={"fabric": fabric})


@limit("a chip: files in a chain of base")
def _(w, size):
    for i in range(1, size):
        w.write(f"chip{i}.yaml", {"base": f"chip{i + 1}.yaml" if i + 1 < size else "cs2"})
    return timed(w, run={"arch": "chip1.yaml"})


@limit("a chip: number formats")
def _(w, size):
    formats = {f"own{i}": {"exponent_bits": 5, "fraction_bits": 2} for i in range(size - 3)}
    return timed(w, arch={"numerics": {"formats": formats}})


def changed_chip(name, chip, part, *keys):
    @limit(f"a chip: {name}")
    def _(w, size):
        arch = {part: dict.fromkeys(keys, size)}
        if chip == "mesh":
            return workload(w, traffic={"cycles": 100}, arch=arch)
        return timed(w, run={"arch": chip}, arch=arch)


changed_chip("fabric.width", "cs2", "fabric", "width", "height")
changed_chip("fabric.colours", "cs2", "fabric", "colours")
changed_chip("fabric.virtual_channels", "mesh", "fabric", "virtual_channels")
changed_chip("fabric.link_bits", "cs2", "fabric", "link_bits")
changed_chip("pe.sram_bytes", "cs2", "pe", "sram_bytes")
changed_chip("pe.matrix_units", "tpu-v4", "pe", "matrix_units")
changed_chip("lanes", "cs2", "pe", "lanes", "sram_banks")
changed_chip("cycles of any one delay", "cs2", "pe", "setup_cycles", "launch_cycles")


def study(w, vary):
    base = w.write("base.yaml", {"kernel": REDUCE, "run": {"fidelity": "stream"}})
    return ["sweep", w.write("study.yaml", {"workload": base.name, "vary": vary}).name]


# Points that differ only in keys without effect run once, and are then collected one by one.
@limit("a study: points")
def _(w, size):
    folders = [f"folder{i}" for i in range(size.over(1000))]
    return study(w, {"description": list(range(1000)), "run.model_dir": folders})


@limit("a study: values in a range")
def _(w, size):
    return study(w, {"description": {"from": 1, "to": size}})


@limit("a study: varied keys")
def _(w, size):
    timed(w, [DENSE] * size)
    vary = {f"model.layers.{i}.units": [2] for i in range(size)}
    return ["sweep", w.write("study.yaml", {"workload": "job.yaml", "vary": vary}).name]


@limit("a study: --jobs")
def _(w, size):
    return [*study(w, {"run.seed": [1, 2]}), f"--jobs={size}"]
