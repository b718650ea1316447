// An axis has a `domain`, and may have a `label`, `log`, `whole` for ticks at whole numbers only,
// a `format` and a `spacing` for its ticks, or `ticks` of its own:
// (axis, pixels) => [[value, text], ...].

/** 1, 2 or 5 times a power of ten, and no less than `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

/** A round end for an axis that must reach `value`. */
function roundEnd(value) {
  if (!(value > 0)) return 1;
  const step = roundStep(value / 6);
  return Math.ceil(value / step - 1e-9) * step;
}

/** A domain with room around the values. It is logarithmic if they span `logFrom` times or more. */
function axisAround(values, logFrom = 100) {
  const [least, most] = values.length ? extent(values) : [0, 1];
  if (least > 0 && most / least >= logFrom) {
    const room = Math.max((most / least) ** 0.06, 1.3);
    return { domain: [least / room, most * room], log: true };
  }
  const room = (most - least || Math.abs(most) || 1) * 0.07;
  return { domain: [least >= 0 && least < most / 3 ? 0 : least - room, most + room] };
}

function multiplesIn([least, most], step) {
  const first = Math.ceil(least / step - 1e-9);
  const count = Math.floor(most / step + 1e-9) - first + 1;
  return range(clamp(count || 0, 0, 200)).map((i) => (first + i) * step);
}

function logTicks([least, most], count) {
  const decades = [Math.log10(least), Math.log10(most)];
  const span = decades[1] - decades[0];
  if (span * 3 > count && span >= 2) {
    return multiplesIn(decades, Math.ceil(span / count)).map((power) => 10 ** power);
  }
  return multiplesIn([decades[0] - 1, decades[1]], 1)
    .flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power))
    .filter((value) => value >= least && value <= most);
}

function ticksOf(axis, pixels, spacing) {
  if (axis.ticks) return axis.ticks(axis, pixels);
  const domain = extent(axis.domain);
  const count = Math.max(pixels / (axis.spacing ?? spacing), 2);
  const step = Math.max(roundStep((domain[1] - domain[0]) / count), axis.whole ? 1 : 0);
  const isWide = axis.log && domain[1] / domain[0] > 5;
  const values = isWide ? logTicks(domain, count) : multiplesIn(domain, step);
  return values.map((value) => [value, (axis.format ?? ((tick) => si(tick, "", 6)))(value)]);
}

/** Rows from the top down, of which row i lies from i to i + 1. As many are named as have room. */
function rowAxis(names) {
  const ticks = ({ domain: [last, first] }, pixels) => {
    const each = pixels / (last - first);
    const every = each >= 13.5 ? 1 : Math.ceil(24 / each);
    return multiplesIn([first - 0.5, last - 0.5], every).map((i) => [
      i + 0.5,
      abridged(names[i], 34),
    ]);
  };
  return { domain: [names.length, 0], ticks, grid: false };
}

/** The same axis with no text, for a chart beside the one that has it. */
const unlabelled = (axis) => ({ ...axis, label: "", ticks: () => [] });
