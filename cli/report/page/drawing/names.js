/**
 * Writes a name beside each point, where it covers no other name and no point. `others` are points
 * that get none.
 */
function namePoints(chart, points, placeOf, nameOf, others = []) {
  const taken = chart
    .pixelsOf([...points, ...others].map(placeOf))
    .map(([x, y]) => [x - 4, x + 4, y]);
  for (const point of points) {
    const name = nameOf(point);
    const [[x, y]] = chart.pixelsOf([placeOf(point)]);
    const length = LETTER_WIDTH * name.length;
    const isFree = (from) =>
      from > chart.left &&
      from + length < chart.right &&
      taken.every(
        ([west, east, at]) => Math.abs(at - y) > 11 || east < from || west > from + length,
      );
    const start = [x + 9, x - 9 - length].find(isFree);
    if (start === undefined) continue;
    taken.push([start, start + length, y]);
    const side = start > x ? { dx: 9 } : { dx: -9, "text-anchor": "end" };
    chart.text(placeOf(point), name, { class: "halo", dy: 4, ...side });
  }
}
