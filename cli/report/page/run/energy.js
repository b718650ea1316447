function energySection({ result: { energy, area, mapping } }) {
  if (!energy) return null;
  const wattsOf = (causes, kind) => Object.entries(causes ?? {}).map(([name, { joules }]) =>
    ({ name: inWords(name), amounts: { [kind]: (energy.watts * joules) / energy.joules_per_step } }));
  const causes = [...wattsOf(energy.by_event, "events"), ...wattsOf(energy.idle, "idle")]
    .filter(({ amounts }) => totalOf(amounts) > 0)
    .sort((a, b) => totalOf(b.amounts) - totalOf(a.amounts));
  const parts = [["events", "counted events", BLUE], ["idle", "idle", GREY]];
  const names = causes.map(({ name }) => name);
  const chart = stackedBars({
    width: PAGE_WIDTH, height: 68 + rowsHeight(causes.length), margin: { left: widthForNames(names) },
    title: `${si(energy.watts, "W")} in all, of which ${si(energy.idle_watts, "W")} when idle`,
    names,
    rows: causes.map(({ amounts }) => amounts),
    parts, quantity: "power", unitOf: (watts) => (watts >= 1000 ? [1000, "kW"] : [1, "W"]),
  });
  addLegendBelow(chart, parts);
  const tileParts = Object.keys(area?.tile ?? {})
    .map((key, i) => [key, key === "sram" ? "SRAM" : key, SERIES[i]]);
  return section("energy", "Power and area", [], chart.node,
    note(`The run takes ${si(energy.joules, "J")}` + (mapping?.systems > 1 ? " on all systems" : "") +
      (energy.flops_per_joule > 0 ? `, at ${si(energy.flops_per_joule, "FLOP/J")}.` : "."),
      "Events are counted, and their energies are the coefficients in the chip's file."),
    area && shareBar(`A tile has ${digits(area.tile_mm2)} mm², and a chip ${exact(area.mm2)} mm²`,
      tileParts, area.tile));
}
