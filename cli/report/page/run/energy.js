function powerChart(title, causes, energy, colour) {
  const parts = Object.entries(causes ?? {})
    .map(([name, { joules }]) => ({
      name: inWords(name),
      watts: (energy.watts * joules) / energy.joules_per_step,
    }))
    .filter(({ watts }) => watts > 0)
    .sort((a, b) => b.watts - a.watts);
  const names = parts.map(({ name }) => name);
  return (
    parts.length > 0 &&
    stackedBars({
      width: PAGE_WIDTH / 2,
      height: 68 + rowsHeight(names.length),
      margin: { left: widthForNames(names) },
      title: `${title}: ${si(sum(parts.map(({ watts }) => watts)), "W")}`,
      names,
      rows: parts.map(({ watts }) => ({ watts })),
      parts: [["watts", "power", colour]],
      quantity: "power",
      unitOf: (watts) =>
        [
          [1e3, "kW"],
          [1, "W"],
        ].find(([size]) => watts >= size) ?? [1e-3, "mW"],
    })
  );
}

function energySection({ result: { energy, area, mapping } }) {
  if (!energy) return null;
  const tileParts = Object.keys(area?.tile ?? {}).map((key, i) => [
    key,
    key === "sram" ? "SRAM" : key,
    SERIES[i],
  ]);
  return section(
    "energy",
    "Power and area",
    [],
    row(
      powerChart("Counted events", energy.by_event, energy, BLUE),
      powerChart("Idle", energy.idle, energy, SLATE),
    ),
    note(
      `The run takes ${si(energy.joules, "J")}` +
        (mapping?.systems > 1 ? " on all systems" : "") +
        (energy.flops_per_joule > 0 ? `, at ${si(energy.flops_per_joule, "FLOP/J")}.` : "."),
      "Energies and areas come from the coefficients in the chip's file, and are no measurements.",
    ),
    area &&
      shareBar(
        `A tile has ${digits(area.tile_mm2)} mm², and a chip ${exact(area.mm2)} mm²`,
        tileParts,
        area.tile,
      ),
  );
}
