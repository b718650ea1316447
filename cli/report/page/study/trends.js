const TREND_COLOURS = [AMBER, TEAL, PLUM, SKY, RUST, GREY];
const MOST_TREND_LINES = TREND_COLOURS.length;
const MOST_COUNTED_FAILURES = 6;

/** An axis for a key's values, and where a value lies on it. Text is spread evenly, as first met. */
function settingAxis(values, label) {
  const levels = [...new Set(values)];
  const isNumeric = levels.every((value) => typeof value === "number");
  const places = new Map(levels.map((value, i) => [value, isNumeric ? value : i]));
  const axis = isNumeric ? axisAround(levels, 8) : { domain: [-0.5, levels.length - 0.5] };
  const ticks = (own, pixels) => {
    let free = -Infinity;
    const all = [...places]
      .map(([value, place]) => [place, shortSetting(label, value)])
      .sort((a, b) => a[0] - b[0]);
    return all.filter(([place, text]) => {
      const [middle, half] = [
        pixels * Chart.shareOf(own, place),
        (LETTER_WIDTH * text.length) / 2 + 2,
      ];
      if (middle - half < free) return false;
      free = middle + half;
      return true;
    });
  };
  return { axis: { ...axis, label, ticks }, placeOf: (value) => places.get(value), isNumeric };
}

/** A line for each setting of the other keys if there are few, and else one through the medians. */
function trendLines(study, points, key, placeOf) {
  const medians = (own) =>
    [
      ...grouped(
        own.map(placeOf).filter(([, y]) => Number.isFinite(y)),
        ([x]) => x,
      ),
    ]
      .map(([x, places]) => [x, median(places.map(([, y]) => y))])
      .sort((a, b) => a[0] - b[0]);
  const others = range(study.varied.length).filter((other) => other !== key);
  const series = [
    ...grouped(points, ({ settings }) => JSON.stringify(others.map((i) => settings[i]))).values(),
  ];
  if (!others.length || series.length > MOST_TREND_LINES || series.length === points.length) {
    return [{ label: "median", colour: AMBER, places: medians(points) }];
  }
  return series.map((own, i) => ({
    label: clipped(shortSettings(study, own[0], others), 60),
    colour: TREND_COLOURS[i],
    places: medians(own),
  }));
}

function trendChart({ study, points }, objective, key, layout) {
  const {
    axis: x,
    placeOf: placeOfValue,
    isNumeric,
  } = settingAxis(
    points.map(({ settings }) => settings[key]),
    study.varied[key],
  );
  const ran = points.filter((point) => hasFigure(point, objective));
  const failed = points.filter(({ status }) => status !== "ok");
  const figures = axisAround(
    ran.map(({ objectives }) => objectives[objective]),
    30,
  );
  // Failed points have no figure, so they get a band of their own below the scale.
  const band = [0, failed.length ? -0.07 : 0, failed.length ? -0.14 : 0].map((share) =>
    Chart.valueAt(figures, share),
  );
  const y = {
    ...figures,
    domain: [band[2], figures.domain[1]],
    ticks: (_, pixels) => ticksOf(figures, pixels, 42),
    label: layout.isFirst ? study.objectives[objective].key : "",
  };
  const xOf = ({ settings }) => placeOfValue(settings[key]);
  const placeOf = (point) => [
    xOf(point),
    point.status === "ok" ? point.objectives[objective] : band[1],
  ];
  const lines = trendLines(
    study,
    points.filter(({ status }) => status === "ok"),
    key,
    placeOf,
  );
  const failures = grouped(failed, xOf);

  const paint = (chart) => {
    chart.boxes([[...x.domain, band[0], band[2]]], PAPER);
    for (const { places, colour } of lines) {
      // Between names there is nothing, so their lines only guide the eye.
      chart.line(places, colour, {
        "stroke-width": 2,
        "stroke-dasharray": isNumeric ? "none" : "2 3",
      });
    }
    paintPoints(chart, ran, placeOf);
    chart.marks(
      "cross",
      [...failures.keys()].map((place) => [place, band[1]]),
      3,
      RUST,
    );
    if (failures.size > MOST_COUNTED_FAILURES) return;
    for (const [place, own] of failures)
      chart.text([place, band[1]], exact(own.length), { dx: 6, dy: 4 });
  };
  const describe = (atX, atY, chart) => {
    const point = chart.nearest([...ran, ...failed], placeOf, atX, atY);
    const alike = point && point.status !== "ok" && failures.get(xOf(point)).length - 1;
    return (
      point && [
        ...describePoint(study, point),
        alike && `and ${exact(alike)} more failed at this value`,
      ]
    );
  };
  const chart = new Chart({
    ...layout,
    height: 270,
    margin: { left: 64, top: 14 },
    x,
    y,
    paint,
    describe,
  });
  if (layout.hasLegend)
    addLegendBelow(
      chart,
      lines.map(({ label, colour }) => [label, label, colour, "dash"]),
    );
  return chart;
}

function trendSection(data) {
  const { study, points } = data;
  const keys = range(study.varied.length).slice(0, MOST_PANELS);
  if (!keys.length) return null;
  const columns = keys.length === 4 ? 4 : clamp(keys.length, 2, 3);
  const objectives = Math.min(study.objectives.length, MOST_PANELS);
  return section(
    "trends",
    "The trend for each key",
    [],
    range(objectives).map((objective) =>
      row(
        keys.map((key) =>
          trendChart(data, objective, key, {
            width: PAGE_WIDTH / columns,
            isFirst: key % columns === 0,
            hasLegend: objective === objectives - 1 || keys.length > columns,
          }),
        ),
      ),
    ),
    legend([
      ...POINT_LEGEND,
      points.some(({ status }) => status !== "ok") && ["points that failed", RUST, "cross"],
    ]),
    study.varied.length > keys.length && note(`Only the first ${keys.length} keys are drawn.`),
  );
}
