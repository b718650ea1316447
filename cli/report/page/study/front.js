const MOST_FRONT_NAMES = 12;

/** The first objective against another. */
function frontChart({ study, points }, other, width) {
  const drawn = points.filter((point) => hasFigure(point, 0) && hasFigure(point, other));
  const front = drawn.filter(({ pareto }) => pareto);
  const placeOf = ({ objectives }) => [objectives[other], objectives[0]];
  const axisOf = (i) => ({
    ...axisAround(
      drawn.map(({ objectives }) => objectives[i]),
      30,
    ),
    label: aimText(study.objectives[i]),
  });
  const paint = (chart) => {
    // With more objectives the front is a surface, and no line.
    if (study.objectives.length === 2) {
      const worse = study.objectives[other].maximize ? -1 : 1;
      const corners = front.map(placeOf).sort((a, b) => worse * (a[0] - b[0]));
      chart.line(
        corners.flatMap(([x, y], i) => [
          [x, corners[i - 1]?.[1] ?? y],
          [x, y],
        ]),
        SKY,
      );
    }
    paintPoints(chart, drawn, placeOf);
    if (front.length > MOST_FRONT_NAMES) return;
    const nameOf = (point) => clipped(shortSettings(study, point, range(study.varied.length)), 60);
    namePoints(chart, front, placeOf, nameOf, drawn);
  };
  return new Chart({
    width,
    height: 400,
    margin: { left: 70 },
    x: axisOf(other),
    y: axisOf(0),
    paint,
    describe: (x, y, chart) => describePoint(study, chart.nearest(drawn, placeOf, x, y)),
  });
}

function frontSection(data) {
  const { study, points } = data;
  const better = study.objectives[0].maximize ? -1 : 1;
  const front = points
    .filter(({ pareto }) => pareto)
    .sort((a, b) => better * (a.objectives[0] - b.objectives[0]));
  if (!front.length) return null;
  const others = range(Math.min(study.objectives.length, MOST_PANELS)).slice(1);
  return section(
    "front",
    "Pareto front",
    [],
    others.length > 0 && [
      row(
        others.map((other) =>
          zoomable(frontChart(data, other, PAGE_WIDTH / Math.min(others.length, 2))),
        ),
      ),
      legend(POINT_LEGEND),
      note("Scroll to zoom, drag to pan, and double-click to go back."),
    ],
    table(
      [
        ...study.varied.map(settingColumn),
        ...study.objectives.map(({ key }, i) => [
          key,
          ({ objectives }) => figureText(objectives[i]),
          true,
        ]),
      ],
      front,
      12,
    ),
  );
}
