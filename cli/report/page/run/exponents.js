const QUANTITIES = ["activations", "gradients", "weights"];
const SUBNORMAL_TINT = "#f6f0e4";
const OUTSIDE_TINT = "#f3dcd3";
/** Binades beyond a format's range that get their own place. Any further out count in the last. */
const MOST_BINADES_OUTSIDE = 16;

const powerOfTwo = (exponent) =>
  `2${[...String(exponent)].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] ?? "⁻").join("")}`;
const rangeEnd = (format) => Math.log2(format.largest);

/** The counts of some histograms together, for each binade of a domain. */
function binned(histograms, [first, end]) {
  const bins = new Array(end - first).fill(0);
  for (const { lowest = 0, counts = [] } of present(histograms)) {
    counts.forEach((count, i) => (bins[clamp(lowest + i - first, 0, bins.length - 1)] += count));
  }
  return bins;
}

function exponentDomain(histograms, formats) {
  const least = smallest(formats.map((format) => format.least_exponent));
  const most = Math.ceil(largest(formats.map(rangeEnd)));
  const seen = present(histograms)
    .filter(({ counts }) => counts?.length)
    .flatMap(({ lowest = 0, counts }) => [lowest, lowest + counts.length]);
  const room = Math.ceil((most - least) / 12);
  const outside = (binades) => clamp(binades + 1, room, Math.max(room, MOST_BINADES_OUTSIDE));
  return [least - outside(least - smallest(seen)), most + outside(largest(seen) - most)];
}

function exponentAxis(domain) {
  const ticks = (_, pixels) => {
    const step = 2 ** Math.ceil(Math.log2((44 * (domain[1] - domain[0])) / pixels));
    return multiplesIn(domain, step).map((exponent) => [exponent, powerOfTwo(exponent)]);
  };
  return { domain, ticks, grid: false };
}

function tintOf(format, exponent) {
  if (exponent < format.least_exponent || exponent > rangeEnd(format)) return OUTSIDE_TINT;
  return exponent < format.min_exponent ? SUBNORMAL_TINT : null;
}

const binadeText = (exponent) => `from ${powerOfTwo(exponent)} to ${powerOfTwo(exponent + 1)}`;

/** All layers together, against the format that most of them have. */
function histogramChart({ quantity, run, shadow }, domain, format, { width, margin }) {
  const lost = (key) => sum(present(run).map((histogram) => histogram[key] ?? 0));
  const total = sum(binned(run, domain)) + lost("zeros") + lost("not_finite");
  const [shares, shadowShares] = [run, shadow].map((own) =>
    binned(own, domain).map((n) => n / total),
  );
  const top = roundEnd(largest([...shares, ...shadowShares]));
  const paint = (chart) => {
    chart.boxes(
      [
        [domain[0], format.least_exponent, 0, top],
        [rangeEnd(format), domain[1], 0, top],
      ],
      OUTSIDE_TINT,
    );
    chart.boxes([[format.least_exponent, format.min_exponent, 0, top]], SUBNORMAL_TINT);
    chart.boxes(
      shares.map((share, i) => [domain[0] + i, domain[0] + i + 1, 0, share]),
      BLUE,
    );
    if (!shadow.some(Boolean)) return;
    chart.line(
      shadowShares.flatMap((share, i) => [
        [domain[0] + i, share],
        [domain[0] + i + 1, share],
      ]),
      AMBER,
    );
  };
  const describe = (x) => {
    const bin = clamp(Math.floor(x) - domain[0], 0, shares.length - 1);
    return [
      binadeText(domain[0] + bin),
      `${percent(shares[bin])} of the ${quantity}`,
      shadow.some(Boolean) && `${percent(shadowShares[bin])} in the float32 shadow`,
    ];
  };
  return new Chart({
    width,
    height: 170,
    margin: { ...margin, bottom: 24 },
    paint,
    describe,
    title: capitalized(quantity),
    subtitle:
      `${si(total)} values, ${percent(lost("zeros") / total)} zero` +
      (lost("not_finite") ? `, ${si(lost("not_finite"))} not finite` : ""),
    x: exponentAxis(domain),
    y: { domain: [0, top], format: percent, grid: false },
  });
}

function diagnosedFigures({ headroom_bits: headroom, error } = {}) {
  return [
    Number.isFinite(headroom) && `${digits(headroom)} bits of headroom`,
    Number.isFinite(error) && `${percent(error)} from the shadow`,
  ];
}

/** A row for each layer, in which each binade is as dark as it is full. */
function exponentsByLayer({ run, figures }, domain, formats, names, { isFirst, width, margin }) {
  const rows = run.map((histogram) => binned([histogram], domain));
  const fullest = rows.map(largest);
  const tints = new Map([OUTSIDE_TINT, SUBNORMAL_TINT].map((tint) => [tint, rgbOf(tint)]));
  const colourOf = (x, _, y0, y1) => {
    const first = clamp(Math.floor(y0), 0, rows.length - 1);
    const bin = Math.floor(x) - domain[0];
    let share = 0;
    for (let i = first; i === first || i < Math.min(Math.floor(y1), rows.length); ++i) {
      share = Math.max(share, rows[i][bin] / fullest[i] || 0);
    }
    // A single value must still be seen.
    return share > 0 ? heatOf(0.2 + 0.8 * share) : tints.get(tintOf(formats[first], x));
  };
  const describe = (x, y) => {
    const layer = clamp(Math.floor(y), 0, rows.length - 1);
    const { zeros = 0, not_finite: notFinite = 0 } = run[layer] ?? {};
    return [
      names[layer],
      run[layer]
        ? [
            `${exact(rows[layer][Math.floor(x) - domain[0]] ?? 0)} ${binadeText(Math.floor(x))}`,
            `${exact(zeros)} zero, ${exact(notFinite)} not finite`,
          ]
        : "none were seen",
      diagnosedFigures(figures[layer]),
    ];
  };
  return new Chart({
    width,
    height: 48 + rowsHeight(names.length),
    margin,
    border: "box",
    x: { ...exponentAxis(domain), label: "magnitude" },
    y: isFirst ? rowAxis(names) : unlabelled(rowAxis(names)),
    paint: (chart) => chart.raster(colourOf),
    describe,
  });
}

function exponentsSection({ result, plots }) {
  if (!plots?.formats) return null;
  const panels = QUANTITIES.map((quantity) => ({
    quantity,
    run: result.layers.map((layer, i) =>
      result.diagnosis ? layer[quantity]?.exponents : plots.layers[i][quantity],
    ),
    figures: result.layers.map((layer) => layer[quantity]),
    shadow: result.layers.map((layer) => layer[quantity]?.shadow_exponents),
  })).filter(({ run }) => run.some(Boolean));
  if (!panels.length) return null;

  const names = layerNames(result);
  const formats = plots.layers.map((layer) => plots.formats[layer.format]);
  const [usual] = bestBy(
    [...grouped(plots.layers, (layer) => layer.format)],
    ([, own]) => own.length,
  );
  const domain = exponentDomain(
    panels.flatMap(({ run, shadow }) => [run, shadow]),
    [plots.formats[usual]],
  );
  const layouts = panels.map((_, i) => besideNames(names, i, Math.max(panels.length, 2), 44));
  const strips = panels.map((panel, i) =>
    exponentsByLayer(panel, domain, formats, names, layouts[i]),
  );
  const source =
    panels.length === 1 && panels[0].quantity === "weights"
      ? "These are the final weights; a diagnosis gives activations and gradients too."
      : "These are the final weights, and one further step with them on the first rows of the data.";
  return section(
    "exponents",
    `Exponents against the range of ${usual}`,
    zoomIntoRows(strips, names.length),
    row(panels.map((panel, i) => histogramChart(panel, domain, plots.formats[usual], layouts[i]))),
    row(strips),
    legend([
      ["share of all layers' values", BLUE],
      result.diagnosis && ["float32 shadow", AMBER, "dash"],
      ["subnormal", SUBNORMAL_TINT],
      ["beyond the format", OUTSIDE_TINT],
    ]),
    note(
      result.diagnosis
        ? `These are the ${counted(result.diagnosis.steps_examined.length, "examined step")}.`
        : source,
      result.mode === "train" && "Gradients include the loss scale.",
      "Each layer's row is darkest where most of its values lie, and is shaded by its own format.",
    ),
  );
}
