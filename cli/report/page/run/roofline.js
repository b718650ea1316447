const MOST_NAMED_POINTS = 16;

/** Each layer that has products, and then the whole step, with their rates and what they move. */
function rooflinePoints(result, { layers, chip }, bytesKey) {
  const rateOf = (flops, cycles) => (flops * chip.clock_hz) / cycles;
  const points = (result.layers ?? []).map((layer, i) => ({
    name: layer.name,
    cause: layer.bottleneck,
    intensity: layers[i].flops / layers[i][bytesKey],
    rate: rateOf(layers[i].flops, totalOf(layer.cycles_bound_by)),
  }));
  const rate = result.performance.flops_per_second;
  const flops = (rate * stepCycles(result)) / chip.clock_hz;
  const moved = sum(layers.map((layer) => layer[bytesKey] ?? 0));
  const isDrawn = (point) =>
    [point.intensity, point.rate].every((n) => n > 0 && Number.isFinite(n));
  const whole = { name: "whole step", intensity: flops / moved, rate };
  return isDrawn(whole) && { layers: points.filter(isDrawn), whole };
}

/** A roof that rises at `bandwidth` to `peak`, with both written along it. */
function paintRoof(chart, bandwidth, peak) {
  const start = Math.max(chart.x.domain[0], chart.y.domain[0] / bandwidth);
  const roof = [
    [start, start * bandwidth],
    [peak / bandwidth, peak],
    [chart.x.domain[1], peak],
  ];
  chart.line(roof, INK);
  const [[x0, y0], [x1, y1]] = chart.pixelsOf(roof);
  const turn = `rotate(${(180 / Math.PI) * Math.atan2(y1 - y0, x1 - x0)} ${x0} ${y0})`;
  chart.text(roof[0], si(bandwidth, "B/s"), { class: "label", dx: 20, dy: -8, transform: turn });
  chart.text(roof[2], `peak ${si(peak, "FLOP/s")}`, {
    class: "label",
    dx: -4,
    dy: -7,
    "text-anchor": "end",
  });
}

function rooflineChart({ title, label, bandwidth, peak, peakInUse, layers, whole }, width) {
  const all = [whole, ...layers];
  const placeOf = ({ intensity, rate }) => [intensity, rate];
  const ridge = peak / bandwidth;
  const [least, most] = extent([...all.map(({ intensity }) => intensity), ridge / 8, ridge * 4]);
  const lowest = smallest([...all.map(({ rate }) => rate), peak / 30]);
  const x = { domain: [least / 2, most * 2], log: true, label };
  const y = {
    domain: [lowest / 2, peak * (peak / lowest) ** 0.14],
    log: true,
    label: "rate (FLOP/s)",
  };
  const paint = (chart) => {
    paintRoof(chart, bandwidth, peak);
    if (peakInUse) {
      const line = [
        [peakInUse / bandwidth, peakInUse],
        [x.domain[1], peakInUse],
      ];
      chart.line(line, SLATE, { "stroke-dasharray": "4 3", "stroke-width": 1 });
    }
    for (const [cause, own] of grouped(layers, (layer) => layer.cause)) {
      chart.marks("dot", own.map(placeOf), 3.5, CAUSES[cause][2], {
        stroke: INK,
        "stroke-width": 0.4,
      });
    }
    chart.marks("diamond", [placeOf(whole)], 5, INK, { stroke: "white" });
    // The repeated blocks of a model fall on one another.
    const apart = [
      ...grouped(all, (point) =>
        placeOf(point)
          .map((n) => digits(n, 2))
          .join(),
      ).values(),
    ].map(([first, ...others]) =>
      others.length ? { ...first, name: `${first.name} +${others.length}` } : first,
    );
    if (apart.length > MOST_NAMED_POINTS) return;
    const onRoof = range(60)
      .map((i) => Chart.valueAt(x, i / 60))
      .map((intensity) => ({ intensity, rate: Math.min(intensity * bandwidth, peak) }));
    namePoints(chart, apart, placeOf, ({ name }) => abridged(name, 26), onRoof);
  };
  const describe = (atX, atY, chart) => {
    const point = chart.nearest(all, placeOf, atX, atY);
    return (
      point && [
        point.name,
        `${si(point.rate, "FLOP/s")} at ${si(point.intensity)} FLOP a byte`,
        `${percent(point.rate / Math.min(peak, point.intensity * bandwidth))} of the roof`,
      ]
    );
  };
  return new Chart({ width, height: 330, title, x, y, paint, describe });
}

function rooflineSection({ result, plots }) {
  if (!plots?.layers) return null;
  const { chip } = plots;
  const systems = result.mapping.systems ?? 1;
  const offChip = isTiled(result) ? "HBM" : "the host's link";
  const roofs = present([
    {
      bytes: "off_chip_bytes",
      title: `Against ${offChip}`,
      label: `FLOP for each byte of ${offChip}`,
      bandwidth: chip.off_chip_bytes_per_second * systems,
    },
    !isTiled(result) && {
      bytes: "ramp_bytes",
      title: "Against the fabric",
      label: "FLOP for each byte that a PE receives",
      bandwidth: chip.ramp_bytes_per_second * result.mapping.pes_available * systems,
    },
  ])
    .map((roof) => ({ ...roof, ...rooflinePoints(result, plots, roof.bytes) }))
    .filter((roof) => roof.whole);
  if (!roofs.length) return null;

  const peak = result.performance.peak_flops_per_second;
  const share = result.mapping.pes_used / result.mapping.pes_available;
  const peakInUse = share < 0.5 && peak * share;
  const causes = new Set(roofs.flatMap(({ layers }) => layers.map(({ cause }) => cause)));
  return section(
    "roofline",
    "Roofline",
    [],
    row(
      roofs.map((roof) => rooflineChart({ ...roof, peak, peakInUse }, PAGE_WIDTH / roofs.length)),
    ),
    legend([
      ["whole step", INK, "diamond"],
      ...CAUSE_PARTS.filter(([cause]) => causes.has(cause)).map(([, label, colour]) => [
        `layer bound by ${label}`,
        colour,
        "dot",
      ]),
      peakInUse && ["peak of the PEs in use", SLATE, "dash"],
    ]),
    note(
      "The roofs are those of all the PEs of all systems.",
      result.layers &&
        "A layer's rate is over its own launches; one with no products, or that moves no such bytes, is left out.",
      result.stages?.length > 1 &&
        "A stage has only a part of the wafer, so the whole step can be faster than any layer.",
    ),
  );
}
