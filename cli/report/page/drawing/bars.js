// Bars that are split into parts. A part is [key, label, colour], and `amounts` has a number for
// some of the keys.

const totalOf = (amounts) => sum(Object.values(amounts ?? {}));
const partsIn = (parts, all) => parts.filter(([key]) => all.some((amounts) => amounts?.[key] > 0));
const partsLegend = (parts) => legend(parts.map(([, ...entry]) => entry));

/** One bar across the page, with each part's share. */
function shareBar(title, parts, amounts) {
  const total = totalOf(amounts);
  let end = 0;
  const pieces = partsIn(parts, [amounts]).map(([key, label, colour]) => {
    const share = amounts[key] / total;
    return { box: [end, (end += share), 0, 1], text: `${label} ${percent(share)}`, colour };
  });
  const blank = unlabelled({ domain: [0, 1] });
  const chart = new Chart({
    width: PAGE_WIDTH,
    height: 38,
    margin: { left: 0, right: 0, top: 24, bottom: 0 },
    title,
    x: blank,
    y: blank,
    border: "none",
    paint: (bar) =>
      pieces.forEach(({ box, colour }) => bar.boxes([box], colour, { stroke: "white" })),
    describe: (x) =>
      pieces
        .filter(({ box }) => x >= box[0])
        .slice(-1)
        .map(({ text }) => text),
  });
  const isSeen = ({ box }) => box[1] - box[0] >= 0.001;
  return html(
    "div",
    { class: "shares" },
    chart.node,
    legend(pieces.filter(isSeen).map(({ text, colour }) => [text, colour])),
  );
}

/** The rows in view. Where several share a pixel, the one that scores highest stands for all. */
function rowsToDraw(chart, count, score) {
  const [last, first] = chart.y.domain;
  const each = Math.ceil((last - first) / chart.innerHeight);
  const gap = chart.innerHeight / (last - first) >= 5 ? 0.14 : 0;
  const rows = [];
  for (let i = Math.max(Math.floor(first), 0); i < Math.min(last, count); i += each) {
    const sharing = range(Math.min(each, count - i)).map((k) => i + k);
    rows.push({ index: bestBy(sharing, score), top: i + gap, bottom: i + each - gap });
  }
  return rows;
}

/** A bar for each of `names`, with `rows[i]` as its amounts. `unitOf` is such as `byteUnit`. */
function stackedBars({ names, rows, parts, quantity, unitOf, isFirst = true, ...layout }) {
  const totals = rows.map(totalOf);
  const [size, unit] = unitOf(largest(totals));
  const show = (amount) => inUnit(amount, unitOf(amount));
  const paint = (chart) => {
    const bars = rowsToDraw(chart, rows.length, (i) => totals[i]).map((bar) => ({
      ...bar,
      end: 0,
    }));
    for (const [key, , colour] of parts) {
      const withPart = bars.filter((bar) => rows[bar.index]?.[key] > 0);
      chart.boxes(
        withPart.map((bar) => [
          bar.end,
          (bar.end += rows[bar.index][key] / size),
          bar.top,
          bar.bottom,
        ]),
        colour,
      );
    }
  };
  const describe = (_, y, chart) => {
    const bars = rowsToDraw(chart, rows.length, (i) => totals[i]);
    const { index } = bestBy(bars, ({ top, bottom }) => -Math.abs((top + bottom) / 2 - y));
    const own = parts.length > 1 ? partsIn(parts, [rows[index]]) : [];
    return [
      names[index],
      show(totals[index]),
      own.map(([key, label]) => `${label}: ${show(rows[index][key])}`),
    ];
  };
  return new Chart({
    ...layout,
    x: {
      domain: [0, roundEnd(largest(totals) / size)],
      label: `${quantity} (${unit})`,
      format: (tick) => digits(tick, 6),
    },
    y: isFirst ? rowAxis(names) : unlabelled(rowAxis(names)),
    paint,
    describe,
  });
}

function addLegendBelow(chart, parts) {
  const key = partsLegend(parts);
  key.style.marginLeft = `${(100 * chart.left) / chart.width}%`;
  chart.node.append(key);
}

const widthForNames = (names) =>
  clamp(14 + LETTER_WIDTH * largest(names.map((name) => name.length)), 70, 230);
const rowsHeight = (count) => clamp(20 * count, 40, 480);

/** The layout of chart i of `count` side by side, of which only the first names the rows. */
function besideNames(names, i, count, gap = 14) {
  const first = widthForNames(names);
  const left = i === 0 ? first : gap;
  const inner = (PAGE_WIDTH - first - gap * (count - 1)) / count;
  return { width: left + inner, margin: { left }, isFirst: i === 0 };
}

/** Buttons that zoom into the rows of some charts, if not all of those can be named. */
function zoomIntoRows(charts, count) {
  return 14 * count > rowsHeight(count) && new Zoom(charts, { y: [count, 0] }, 12).buttons;
}
