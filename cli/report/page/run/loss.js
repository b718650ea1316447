function lossSection({ result, loss }) {
  if (!loss?.steps) return null;
  const { steps, steps_each: each, first_not_finite: lostAt } = loss;
  const points = present(
    loss.points.map(
      (point, i) =>
        point && {
          step: Math.min(i * each + (each - 1) / 2, steps - 1),
          first: i * each,
          mean: point[0],
          ends: point.slice(1),
        },
    ),
  );
  const paint = (chart) => {
    const along = (valueOf) => points.map((point) => [point.step, valueOf(point)]);
    if (each > 1) {
      const band = [...along(({ ends }) => ends[0]), ...along(({ ends }) => ends[1]).reverse()];
      chart.line(band, "none", { fill: SKY, opacity: 0.6 });
    }
    chart.line(
      along(({ mean }) => mean),
      BLUE,
      { "stroke-width": points.length > 300 ? 1 : 1.5 },
    );
    if (points.length <= 60)
      chart.marks(
        "dot",
        along(({ mean }) => mean),
        2.5,
        BLUE,
      );
    if (lostAt === undefined) return;
    chart.line(
      chart.y.domain.map((y) => [lostAt, y]),
      RUST,
      { "stroke-dasharray": "4 3" },
    );
    const isLate = lostAt > steps / 2;
    chart.text([lostAt, chart.y.domain[1]], `not finite in step ${exact(lostAt)}`, {
      class: "halo",
      dx: isLate ? -6 : 6,
      dy: 14,
      "text-anchor": isLate ? "end" : "start",
    });
  };
  const describe = (x) => {
    const point = bestBy(points, ({ step }) => -Math.abs(step - x));
    return (
      point &&
      (each === 1
        ? [`Step ${exact(point.step)}`, `loss ${digits(point.mean, 5)}`]
        : [
            `Steps ${exact(point.first)} to ${exact(Math.min(point.first + each, steps) - 1)}`,
            `mean ${digits(point.mean, 5)}, from ${point.ends.map((end) => digits(end)).join(" to ")}`,
          ])
    );
  };
  const room = Math.max(steps / 100, 0.2);
  const chart = new Chart({
    width: PAGE_WIDTH,
    height: 260,
    paint,
    describe,
    x: { domain: [-room, steps - 1 + room], whole: true, label: "step" },
    y: {
      ...axisAround(points.flatMap(({ ends }) => ends)),
      label: "loss",
      format: (tick) => digits(tick, 6),
    },
  });
  const { final_loss: last, accuracy, eval_accuracy: evalAccuracy } = result.numerics ?? {};
  return section(
    "loss",
    "Loss",
    [],
    chart.node,
    note(
      last !== undefined && `The final loss is ${digits(last, 4)}.`,
      Number.isFinite(accuracy) && `Accuracy is ${digits(100 * accuracy)}% on the data.`,
      Number.isFinite(evalAccuracy) && `On eval_data it is ${digits(100 * evalAccuracy)}%.`,
      each > 1 && `The line is the mean of each ${exact(each)} steps, and the band is their range.`,
    ),
  );
}
