const MAP_KINDS = {
  arithmetic: { title: "Utilization", what: "datapath busy" },
  memory: { title: "Memory", what: "SRAM in use" },
  links: { title: "Link load", what: "busiest output" },
  stalled_pes: { title: "PE stalls", what: "waiting to send or receive" },
  stalled_links: { title: "Link stalls", what: "waiting for room" },
};

/** Domains around a box, in which a tile is `stretch` times as high as it is wide. */
function viewAround([west, east, north, south], aspect, stretch) {
  const width = Math.max(east - west, ((south - north) * stretch) / aspect);
  return { x: [west, west + width], y: [south, south - (width * aspect) / stretch] };
}

function mapScales(result, maps) {
  return Object.keys(MAP_KINDS)
    .filter((name) => maps[name])
    .map((name) => {
      const map = maps[name];
      const scale = { ...MAP_KINDS[name], map };
      if (name === "memory")
        return { ...scale, end: result.memory.capacity_bytes_per_pe, show: bytes };
      const cycles = stepCycles(result);
      const share = largest(map.values.map(largest)) / cycles;
      return {
        ...scale,
        end: Math.min(roundEnd(share), 1) * cycles,
        show: (n) => percent(n / cycles),
      };
    });
}

function describeTile(floor, scales, place) {
  const [x, y] = place.map(Math.floor);
  if (x < 0 || x >= floor.chip.width || y < 0 || y >= floor.south) return null;
  const values = scales.map(({ title, map, show }) => {
    const value = floor.valueAt(map, x, y);
    return value !== undefined && `${title}: ${show(value)}`;
  });
  if (y === floor.chip.height) return [`Port ${x} to ${floor.beyondPorts}`, values];
  const zone = floor.zoneAt(x, y);
  const inGrid = [x % floor.panel.width, y - floor.north];
  return [
    `${capitalized(floor.tile)} (${x}, ${y})`,
    zone && (inGrid[0] !== x || inGrid[1] !== y) && `(${inGrid.join(", ")}) in the mapping's grid`,
    zone ? zone.name + (zone.layers ? `: ${zone.layers.join(", ")}` : "") : "not in use",
    values,
  ];
}

/** Parts the tiles, once they are large enough. */
function paintTileEdges(chart, floor) {
  const [[west, east], [south, north]] = [chart.x.domain, chart.y.domain];
  if (chart.innerWidth / (east - west) < 12 || chart.innerHeight / (south - north) < 12) return;
  const edges = [
    ...multiplesIn([west, east], 1).map((x) => [x, x, 0, floor.south]),
    ...multiplesIn([north, south], 1).map((y) => [0, floor.chip.width, y, y]),
  ];
  chart.boxes(edges, "none", { stroke: "white", "stroke-width": 0.6, opacity: 0.7 });
}

/** A thumbnail of the whole chip below the chart, with the part in view unless that is all of it. */
function paintLocator(chart, floor) {
  if (chart.x.domain[1] - chart.x.domain[0] > 0.99 * floor.chip.width) return;
  const scale = Math.min(36 / floor.south, 60 / floor.chip.width);
  const [left, top] = [chart.left, chart.height - 38];
  const draw = ([west, east, north, south], style) =>
    chart.around("rect", {
      x: left + west * scale,
      y: top + north * scale,
      width: Math.max((east - west) * scale, 1.5),
      height: Math.max((south - north) * scale, 1.5),
      ...style,
    });
  draw(floor.chipBox, { fill: PAPER, stroke: SLATE, "stroke-width": 0.6 });
  draw(floor.usedBox, { fill: SKY });
  draw(
    [
      ...chart.x.domain.map((x) => clamp(x, 0, floor.chip.width)),
      ...extent(chart.y.domain).map((y) => clamp(y, 0, floor.south)),
    ],
    { fill: "none", stroke: RUST },
  );
  chart.around(
    "text",
    { x: left + floor.chip.width * scale + 8, y: chart.height - 5 },
    `view on the ${floor.chip.width} × ${floor.chip.height} chip`,
  );
}

function paintZones(chart, floor) {
  const ports = [0, floor.east, floor.chip.height, floor.south];
  chart.boxes([[0, floor.chip.width, 0, floor.chip.height]], PAPER);
  chart.boxes([ports], SLATE);
  for (const [cause, zones] of grouped(floor.zones, (zone) => zone.bottleneck)) {
    chart.boxes(
      zones.map(({ box }) => box),
      CAUSES[cause][2],
      { stroke: "white", "stroke-width": 1.5 },
    );
  }
  for (const { box, label, number, bottleneck } of floor.zones) {
    chart.caption(box, label, isDark(CAUSES[bottleneck][2]) ? "inverse" : "label", String(number));
  }
  chart.caption(ports, `ports to ${floor.beyondPorts}`, "inverse");
  if (floor.tile === "PE") paintLocator(chart, floor);
}

function paintMap(chart, floor, { map, end, show }) {
  const unused = rgbOf(PAPER);
  chart.raster((x0, x1, y0, y1) => {
    const value = floor.largestIn(map, x0, x1, y0, y1);
    if (value >= 0) return heatOf(value / end);
    return x0 < floor.chip.width && y0 >= 0 && y0 < floor.chip.height && unused;
  });
  paintTileEdges(chart, floor);
  chart.heatScale([0, end / 2, end].map(show));
}

/** Its ticks stand in the middle of their tiles. */
function tileAxis(domain, label, tiles) {
  const ticks = (axis, pixels) =>
    ticksOf({ domain: axis.domain.map((end) => end - 0.5), whole: true }, pixels, 42)
      .filter(([tile]) => tile >= 0 && tile < tiles)
      .map(([tile]) => [tile + 0.5, String(tile)]);
  return { domain, label, ticks, grid: false };
}

/** The height of a chart over its width, and the first and the widest view. */
function framing(floor, tallest) {
  const areaOf = ([west, east, north, south]) => (east - west) * (south - north);
  const box = areaOf(floor.usedBox) > areaOf(floor.chipBox) / 3 ? floor.chipBox : floor.usedBox;
  const shape = (box[3] - box[2]) / (box[1] - box[0]);
  const aspect = floor.tile === "core" ? 0.45 : clamp(shape, 0.3, tallest);
  // A PE is square, unless the part in use is so thin that it would hardly be seen.
  const stretch =
    floor.tile === "core" || shape < aspect / 3 || shape > aspect * 3 ? aspect / shape : 1;
  return {
    aspect,
    first: viewAround(box, aspect, stretch),
    whole: viewAround(floor.chipBox, aspect, floor.tile === "core" ? stretch : 1),
  };
}

function floorNote(result, floor, scales) {
  const block = largest(scales.map(({ map }) => map.block));
  return note(
    `Shares are of ${result.mapping ? "a step" : "the run"}.`,
    result.mapping &&
      "“From the program” adds up what the compiled code fixes, with padding counted as work.",
    scales.some(({ map }) => map.measured) && "“Measured” was counted by the cycle engine.",
    result.mapping?.panels > 1 && "Every panel is drawn like the first.",
    floor.hasPorts && `The last row is the ports to ${floor.beyondPorts}.`,
    block > 1 && `Some maps give the largest value in each block of ${block} × ${block}.`,
    "Scroll to zoom, drag to pan.",
  );
}

function floorPlanSection({ result, plots }) {
  if (!plots?.maps) return null;
  const floor = new Floor(result, plots);
  const scales = mapScales(result, plots.maps);
  const count = scales.length + (result.mapping ? 1 : 0);
  const width = PAGE_WIDTH / (count === 4 ? 4 : 3);
  const margin = { left: 48, right: 12, top: 42, bottom: 72 };
  const { aspect, first, whole } = framing(floor, count > 4 ? 1 : 1.4);
  const chartOf = (title, subtitle, paint) =>
    new Chart({
      width,
      margin,
      title,
      subtitle,
      paint,
      border: "box",
      height: (width - margin.left - margin.right) * aspect + margin.top + margin.bottom,
      x: tileAxis(first.x, `x (${floor.tile}s)`, floor.chip.width),
      y: tileAxis(first.y, `y (${floor.tile}s)`, floor.chip.height),
      describe: (x, y) => describeTile(floor, scales, [x, y]),
    });
  const charts = present([
    result.mapping &&
      chartOf("Placement", "coloured by what bounds it", (chart) => paintZones(chart, floor)),
    scales.map((scale) =>
      chartOf(
        scale.title,
        `${scale.what}, ${scale.map.measured ? "measured" : "from the program"}`,
        (chart) => paintMap(chart, floor, scale),
      ),
    ),
  ]);
  const zoom = new Zoom(charts, whole, 2);
  const causes = CAUSE_PARTS.filter(([cause]) =>
    floor.zones.some(({ bottleneck }) => bottleneck === cause),
  );
  return section(
    "floor-plan",
    "Floor plan",
    [zoom.buttons, button("Whole chip", () => zoom.show(whole))],
    row(charts),
    result.mapping &&
      legend([
        ...causes.map(([, label, colour]) => [`bound by ${label}`, colour]),
        result.mapping.pes_used < result.mapping.pes_available && ["not in use", PAPER],
      ]),
    floorNote(result, floor, scales),
  );
}
