const MOST_LAYERS_UNGROUPED = 24;

/** What there is to show of each layer, as arguments for `stackedBars`. */
function layerPanels(result, plots) {
  const column = (key) => result.layers.map((layer) => layer[key]);
  const memory = (title, key) => ({
    title,
    rows: column(key),
    parts: MEMORY_PARTS,
    quantity: "memory",
    unitOf: byteUnit,
  });
  const unitOfCycles = (cycles) => {
    if (!plots) return [1, "cycles"];
    const [size, unit] = timeUnit(cycles / plots.chip.clock_hz);
    return [size * plots.chip.clock_hz, unit];
  };
  const unitOfCount = (count) =>
    [
      [1e9, "billions"],
      [1e6, "millions"],
      [1e3, "thousands"],
    ].find(([size]) => count >= size) ?? [1, "count"];
  return present([
    {
      title: "Time",
      rows: column("cycles_bound_by"),
      parts: CAUSE_PARTS,
      quantity: "time in a step",
      unitOf: unitOfCycles,
      addsUp: true,
    },
    memory("Memory on the wafer", "bytes_on_wafer"),
    memory("Memory in the weight store", "bytes_in_store"),
    memory("Memory in HBM", "bytes_in_hbm"),
    !result.memory && {
      title: "Parameters",
      rows: column("parameters").map((parameters) => parameters && { parameters }),
      parts: [["parameters", "parameters", BLUE]],
      quantity: "parameters",
      unitOf: unitOfCount,
      addsUp: true,
    },
  ]).filter(({ rows }) => rows.some(Boolean));
}

/** `groups` has a name and the numbers of its layers for each bar. */
function layerCharts(panels, groups) {
  const names = groups.map(([name]) => name);
  return panels.map((panel, i) => {
    const together = (all) =>
      panel.addsUp
        ? Object.fromEntries(
            panel.parts.map(([key]) => [key, sum(all.map((one) => one?.[key] ?? 0))]),
          )
        : bestBy(all, totalOf);
    const rows = groups.map(([, members]) => together(members.map((layer) => panel.rows[layer])));
    const layout = {
      ...besideNames(names, i, panels.length),
      height: 68 + rowsHeight(names.length),
    };
    const chart = stackedBars({ ...panel, ...layout, names, rows });
    addLegendBelow(chart, partsIn(panel.parts, rows));
    return chart;
  });
}

function layersSection(data, wantsEveryLayer = false) {
  const { result, plots } = data;
  const panels = result.layers ? layerPanels(result, plots) : [];
  if (!panels.length) return null;

  const names = layerNames(result);
  const alike = [...grouped(range(names.length), (i) => names[i].replace(/\d+/g, "*"))].map(
    ([pattern, members]) => [
      members.length > 1 ? `${pattern} ×${members.length}` : names[members[0]],
      members,
    ],
  );
  const canGroup = names.length > MOST_LAYERS_UNGROUPED && alike.length <= names.length / 2;
  const isGrouped = canGroup && !wantsEveryLayer;
  const groups = isGrouped ? alike : names.map((name, i) => [name, [i]]);
  const charts = layerCharts(panels, groups);
  const choice =
    canGroup &&
    menu("Layers", ["Like layers as one", "Every layer"], (chosen) =>
      node.replaceWith(layersSection(data, chosen === 1)),
    );
  if (choice) choice.selectedIndex = Number(wantsEveryLayer);

  const { memory } = result;
  const node = section(
    "layers",
    memory ? "Time and memory by layer" : "Size by layer",
    [choice, zoomIntoRows(charts, groups.length)],
    row(charts),
    note(
      isGrouped &&
        "Layers whose names differ only in numbers share a bar" +
          (memory ? ", which has the time of them all and the memory of the largest." : "."),
      groups.length > rowsHeight(groups.length) &&
        "Where layers share a pixel, the largest is drawn.",
      memory && "A layer's memory is what its own tensors take when they take the most.",
    ),
    memory &&
      shareBar(
        `All ${bytes(memory.total_bytes)} ${isTiled(result) ? "in a chip's HBM" : "on a wafer"}`,
        MEMORY_PARTS,
        memory.by_kind,
      ),
  );
  return node;
}
