const studyPage = [studyHeader, frontSection, influenceSection, trendSection, failureSection];

const MOST_PANELS = 12;

const settingText = (value) => (value === null ? "default" : String(value));
const pointLabel = (study, point) => study.varied.map((key, i) => `${key} = ${settingText(point.settings[i])}`);
const hasFigure = (point, objective) => Number.isFinite(point.objectives?.[objective]);
const figureText = (value) => (Number.isFinite(value) ? si(value, "", 4) : "none");
const aimText = ({ key, maximize }) => `${key} (${maximize ? "more" : "less"} is better)`;
const influencesOn = (study, { key }) => study.influences.filter(({ objective }) => objective === key);

function describePoint(study, point) {
  return point && [
    point.pareto ? "On the front" : point.status === "ok" ? "Dominated" : capitalized(inWords(point.status)),
    pointLabel(study, point),
    point.objectives?.map((value, i) => `${study.objectives[i].key}: ${figureText(value)}`),
    point.reason,
  ];
}

function studyHeader({ study, points }) {
  const failures = Object.entries(study.by_status).filter(([status]) => status !== "ok");
  const ran = study.by_status.ok ?? 0;
  const [strongest] = influencesOn(study, study.objectives[0]);
  const best = study.objectives.slice(0, 4).map(({ key, maximize }, i) => {
    const values = points.filter((point) => hasFigure(point, i)).map((point) => point.objectives[i]);
    const [least, most] = extent(values);
    return values.length > 0 && card(`Best ${key.split(".").at(-1).replaceAll("_", " ")}`,
      figureText(maximize ? most : least), "", `the worst has ${figureText(maximize ? least : most)}`);
  });
  return pageHeader(study.study,
    [`a study of ${study.workload}`, study.sampled && "a random sample", study.hold && `holds ${study.hold}`],
    ran === 0 ? "No point ran to its end." : strongest?.share > 0
      ? `${strongest.key} matters most: it explains ${percent(strongest.share)} of the variance in ${strongest.objective}.`
      : `No key changes ${study.objectives[0].key}.`,
    [card("Points that ran", `${exact(ran)} of ${exact(study.points)}`, failures.length ? "warning" : "good",
       failures.map(([status, count]) => `${exact(count)} ${inWords(status)}`)),
     card("On the front", exact(study.front), "", "no other point is as good in every objective"), best],
    study.description && html("p", {}, study.description),
    points.length < study.points &&
      note(`The charts show a random ${exact(points.length)} of the points; points.csv has them all.`));
}

/** Dominated points, and over them those of the front. */
function paintPoints(chart, points, placeOf) {
  const radius = points.length > 400 ? 1.8 : 2.8;
  chart.marks("dot", points.filter((point) => !point.pareto).map(placeOf), radius, SLATE, { opacity: 0.55 });
  chart.marks("diamond", points.filter((point) => point.pareto).map(placeOf), radius + 0.8, BLUE,
    { stroke: "white", "stroke-width": 0.6 });
}

const POINT_LEGEND = [["on the front", BLUE, "diamond"], ["dominated", SLATE, "dot"]];

/** The first objective against another. */
function frontChart({ study, points }, other, width) {
  const drawn = points.filter((point) => hasFigure(point, 0) && hasFigure(point, other));
  const placeOf = ({ objectives }) => [objectives[other], objectives[0]];
  const axisOf = (i) =>
    ({ ...axisAround(drawn.map(({ objectives }) => objectives[i]), 30), label: aimText(study.objectives[i]) });
  const paint = (chart) => {
    // With more objectives the front is a surface, and no line.
    if (study.objectives.length === 2) {
      const worse = study.objectives[other].maximize ? -1 : 1;
      const front = drawn.filter(({ pareto }) => pareto).map(placeOf).sort((a, b) => worse * (a[0] - b[0]));
      chart.line(front.flatMap(([x, y], i) => [[x, (front[i - 1] ?? [x, y])[1]], [x, y]]), SKY);
    }
    paintPoints(chart, drawn, placeOf);
  };
  return new Chart({
    width, height: 400, margin: { left: 70 }, x: axisOf(other), y: axisOf(0), paint,
    describe: (x, y, chart) => describePoint(study, chart.nearest(drawn, placeOf, x, y)),
  });
}

function frontSection(data) {
  const { study, points } = data;
  const better = study.objectives[0].maximize ? -1 : 1;
  const front = points.filter(({ pareto }) => pareto).sort((a, b) => better * (a.objectives[0] - b.objectives[0]));
  if (!front.length) return null;
  const others = range(Math.min(study.objectives.length, MOST_PANELS)).slice(1);
  return section("front", "Pareto front", [],
    others.length > 0 && [
      row(others.map((other) => zoomable(frontChart(data, other, PAGE_WIDTH / Math.min(others.length, 2))))),
      legend(POINT_LEGEND),
      note("Scroll to zoom, drag to pan, and double-click to go back."),
    ],
    table([
      ...study.varied.map((key, i) => [key, ({ settings }) => settingText(settings[i]), true]),
      ...study.objectives.map(({ key }, i) => [key, ({ objectives }) => figureText(objectives[i]), true]),
    ], front, 12));
}

function influenceSection({ study }) {
  const objectives = study.objectives.filter((one) => influencesOn(study, one).some(({ share }) => share > 0));
  if (!objectives.length) return null;
  return section("influence", "Which key matters most", [],
    row(objectives.slice(0, MOST_PANELS).map((objective) => {
      const influences = influencesOn(study, objective);
      const names = influences.map(({ key }) => key);
      return stackedBars({
        width: PAGE_WIDTH / 2, height: 68 + rowsHeight(influences.length), margin: { left: widthForNames(names) },
        title: objective.key,
        names,
        rows: influences.map(({ share }) => ({ share })),
        parts: [["share", "share", BLUE]], quantity: "variance that the key explains alone",
        unitOf: () => [0.01, "%"],
      });
    })),
    note("Over the points that ran. What the bars leave of 100% comes from keys acting together."));
}

/** An axis for a key's values, and where a value lies on it. Text is spread evenly, as first met. */
function settingAxis(values, label) {
  const levels = [...new Set(values)];
  const isNumeric = levels.every((value) => typeof value === "number");
  const places = new Map(levels.map((value, i) => [value, isNumeric ? value : i]));
  const axis = isNumeric ? axisAround(levels, 8) : { domain: [-0.5, levels.length - 0.5] };
  const textOf = (value) => (!isNumeric ? clipped(settingText(value), 18)
    : label.endsWith("_bytes") ? bytes(value) : Math.abs(value) < 1e5 ? digits(value, 5) : si(value));
  const ticks = (own, pixels) => {
    let free = -Infinity;
    const all = [...places].map(([value, place]) => [place, textOf(value)]).sort((a, b) => a[0] - b[0]);
    return all.filter(([place, text]) => {
      const [middle, half] = [pixels * Chart.shareOf(own, place), 3.1 * text.length + 3];
      if (middle - half < free) return false;
      free = middle + half;
      return true;
    });
  };
  return { axis: { ...axis, label, ticks }, placeOf: (value) => places.get(value), isNumeric };
}

function trendChart({ study, points }, objective, key, layout) {
  const { axis: x, placeOf: placeOfValue, isNumeric } =
    settingAxis(points.map(({ settings }) => settings[key]), study.varied[key]);
  const ran = points.filter((point) => hasFigure(point, objective));
  const failed = points.filter(({ status }) => status !== "ok");
  const figures = axisAround(ran.map(({ objectives }) => objectives[objective]), 30);
  // Failed points have no figure, so they get a band of their own below the scale.
  const band = [0, failed.length ? -0.07 : 0, failed.length ? -0.14 : 0].map((share) => Chart.valueAt(figures, share));
  const y = { ...figures, domain: [band[2], figures.domain[1]], ticks: (_, pixels) => ticksOf(figures, pixels, 42),
    label: layout.isFirst ? study.objectives[objective].key : "" };
  const xOf = ({ settings }) => placeOfValue(settings[key]);
  const placeOf = (point) => [xOf(point), point.status === "ok" ? point.objectives[objective] : band[1]];
  const medians = [...grouped(ran, xOf)].sort((a, b) => a[0] - b[0])
    .map(([place, own]) => [place, median(own.map(({ objectives }) => objectives[objective]))]);
  const failures = grouped(failed, xOf);

  const paint = (chart) => {
    chart.boxes([[...x.domain, band[0], band[2]]], PAPER);
    if (isNumeric) chart.line(medians, AMBER, { "stroke-width": 2 });
    else chart.marks("dash", medians, 10, AMBER, { "stroke-width": 2.5 });
    paintPoints(chart, ran, placeOf);
    chart.marks("cross", [...failures.keys()].map((place) => [place, band[1]]), 3, RUST);
  };
  const describe = (atX, atY, chart) => {
    const point = chart.nearest([...ran, ...failed], placeOf, atX, atY);
    const alike = point && point.status !== "ok" && failures.get(xOf(point)).length - 1;
    return point && [...describePoint(study, point), alike && `and ${exact(alike)} more failed at this value`];
  };
  return new Chart({ ...layout, height: 260, margin: { left: 64 }, x, y, paint, describe });
}

function trendSection(data) {
  const { study, points } = data;
  const keys = range(study.varied.length).slice(0, MOST_PANELS);
  if (!keys.length) return null;
  const columns = keys.length === 4 ? 4 : clamp(keys.length, 2, 3);
  return section("trends", "The trend for each key", [],
    range(Math.min(study.objectives.length, MOST_PANELS)).map((objective) => row(keys.map((key) =>
      trendChart(data, objective, key, { width: PAGE_WIDTH / columns, isFirst: key % columns === 0 })))),
    legend([...POINT_LEGEND, ["median of the points that ran", AMBER, "dash"],
      points.some(({ status }) => status !== "ok") && ["some points failed", RUST, "cross"]]),
    study.varied.length > keys.length && note(`Only the first ${keys.length} keys are drawn.`));
}

function failureSection({ study, points }) {
  const failed = points.filter(({ status }) => status !== "ok");
  return failed.length > 0 && section("failures", "Points that failed", [], table([
    ...study.varied.map((key, i) => [key, ({ settings }) => settingText(settings[i]), true]),
    ["status", ({ status }) => inWords(status)],
    ["reason", ({ reason }) => reason],
  ], failed, 20));
}
