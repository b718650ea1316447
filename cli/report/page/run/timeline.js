/** A track's lists of fields, as one object for each slice. */
function slicesOf(track, causes) {
  let end = 0;
  return track.gap.map((gap, i) => ({
    start: (end += gap),
    end: (end += track.cycles[i]),
    step: track.step[i],
    layer: track.layer[i],
    microBatch: track.micro_batch[i],
    cause: causes[track.cause[i]],
    parts: Math.abs(track.parts[i]),
    isMixed: track.parts[i] < 0,
  }));
}

const inTurn = (number) => (number < 0 ? SLATE : SERIES[number % SERIES.length]);

const SLICE_COLOURS = {
  "what bounds it": (slice) => CAUSES[slice.cause][2],
  layer: (slice) => inTurn(slice.layer),
  "micro-batch": (slice) => inTurn(slice.microBatch),
  step: (slice) => inTurn(slice.step),
};

/** Slices too narrow to see share a column, which is stacked from the time that each colour has. */
function stackedColumns(slices, colourOf, isWide, column, [top, bottom]) {
  const columns = new Map();
  const add = (at, slice) => {
    if (!columns.has(at)) columns.set(at, { left: column, times: new Map() });
    const own = columns.get(at);
    const time = Math.min(slice.end, (at + 1) * column) - Math.max(slice.start, at * column);
    if (isWide(slice)) own.left -= time;
    else own.times.set(colourOf(slice), (own.times.get(colourOf(slice)) ?? 0) + time);
  };
  for (const slice of slices) {
    const [first, last] = [Math.floor(slice.start / column), Math.ceil(slice.end / column) - 1];
    // A wide slice is drawn over the columns, and takes a part of those at its ends.
    if (isWide(slice)) [first, last].forEach((at) => add(at, slice));
    else for (let at = first; at <= last; ++at) add(at, slice);
  }
  return [...columns].flatMap(([at, { left, times }]) => {
    let level = bottom;
    return [...times].sort().map(([colour, time]) => ({
      colour,
      box: [at * column, (at + 1) * column, level, (level -= ((bottom - top) * time) / left)],
    }));
  });
}

function paintTracks(chart, tracks, colourOf, nameOf) {
  const [from, to] = chart.x.domain;
  const pixel = (to - from) / chart.innerWidth;
  const gap = chart.innerHeight / tracks.length >= 6 ? 0.1 : 0;
  const isWide = ({ start, end }) => end - start >= 4 * pixel;
  const narrow = [];
  const wide = [];
  tracks.forEach(({ slices }, i) => {
    const band = [i + gap, i + 1 - gap];
    const seen = slices.filter(({ start, end }) => end > from && start < to);
    narrow.push(...stackedColumns(seen, colourOf, isWide, 3 * pixel, band));
    wide.push(
      ...seen.filter(isWide).map((slice) => ({
        slice,
        colour: colourOf(slice),
        box: [slice.start, slice.end, ...band],
      })),
    );
  });
  const outline = { stroke: "white", "stroke-width": 0.4 };
  for (const [pieces, style] of [
    [narrow, { "shape-rendering": "crispEdges" }],
    [wide, outline],
  ]) {
    for (const [colour, own] of grouped(pieces, (piece) => piece.colour)) {
      chart.boxes(
        own.map(({ box }) => box),
        colour,
        style,
      );
    }
  }
  for (const { slice, box, colour } of wide) {
    chart.caption(box, nameOf(slice), isDark(colour) ? "inverse" : "label");
  }
}

function describeSlice(slice, name, track, time) {
  const cycles = slice.end - slice.start;
  return [
    name + (slice.isMixed ? " and others" : ""),
    `${track.name}, step ${slice.step}${slice.microBatch < 0 ? "" : `, micro-batch ${slice.microBatch}`}`,
    `${time(cycles)} (${counted(cycles, "cycle")}) from ${time(slice.start)}`,
    `bound by ${CAUSES[slice.cause][1]}`,
    slice.parts > 1 && `${exact(slice.parts)} slices joined`,
  ];
}

function timeAxis(end, clockHz) {
  const [size, unit] = timeUnit(end / clockHz);
  const cycles = size * clockHz;
  const ticks = ({ domain }, pixels) =>
    ticksOf(
      { domain: domain.map((cycle) => cycle / cycles), format: (t) => digits(t, 9) },
      pixels,
      90,
    ).map(([time, text]) => [time * cycles, text]);
  return { domain: [0, end], label: `simulated time (${unit})`, ticks };
}

function timelineSection({ result, plots }) {
  const timeline = plots?.timeline;
  if (!timeline) return null;
  const names = layerNames(result);
  const nameOf = (slice) => names[slice.layer] ?? "batch";
  const tracks = timeline.tracks.map((track) => ({
    name: track.name,
    slices: slicesOf(track, timeline.causes),
  }));
  const end = largest(tracks.map(({ slices }) => slices.at(-1).end));
  const time = (cycles) => seconds(cycles / plots.chip.clock_hz);

  let [colourOf] = Object.values(SLICE_COLOURS);
  const describe = (x, y, chart) => {
    const track = tracks[clamp(Math.floor(y), 0, tracks.length - 1)];
    const slice = chart.nearest(track.slices, (one) => [clamp(x, one.start, one.end), y], x, y);
    return slice && describeSlice(slice, nameOf(slice), track, time);
  };
  const chart = new Chart({
    width: PAGE_WIDTH,
    height: 48 + Math.min(40 * tracks.length, Math.max(16 * tracks.length, 220), 560),
    margin: { left: 84 },
    x: timeAxis(end, plots.chip.clock_hz),
    y: rowAxis(tracks.map(({ name }) => name)),
    paint: (own) => paintTracks(own, tracks, colourOf, nameOf),
    describe,
  });
  const seen = new Set(tracks.flatMap(({ slices }) => slices.map(({ cause }) => cause)));
  const key = partsLegend(CAUSE_PARTS.filter(([cause]) => seen.has(cause)));
  const choice = menu(
    "Colour",
    Object.keys(SLICE_COLOURS).map((by) => `Colour by ${by}`),
    (chosen) => {
      colourOf = Object.values(SLICE_COLOURS)[chosen];
      key.style.visibility = chosen === 0 ? "" : "hidden";
      chart.draw();
    },
  );
  return section(
    "timeline",
    "Timeline",
    [choice, new Zoom([chart], { x: [0, end] }, 10).buttons],
    chart.node,
    key,
    note(
      result.model && `The first ${counted(timeline.steps, "step")} on one system.`,
      "A launch has the colour of what takes most of it. Launches too short to see are stacked by their time.",
      timeline.resolution > 0 &&
        "Those of one layer and micro-batch are joined" +
          (timeline.resolution > 1 ? `, as are any within ${time(timeline.resolution)}.` : "."),
    ),
  );
}
