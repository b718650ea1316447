// Arithmetic on lists, and numbers as text for people.

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const extent = (values) => [smallest(values), largest(values)];
const bestBy = (items, score) => items.reduce((a, b) => (score(b) > score(a) ? b : a), items[0]);

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A map from each key to its items, in the order in which the keys first come. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function digits(value, count = 3) {
  if (!Number.isFinite(value)) return "not finite";
  const rounded = Number(value.toPrecision(count));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return (isPlain ? String(rounded) : rounded.toExponential().replace("+", "")).replace(/-/g, "−");
}

/** With a prefix before its unit, as in "2.5 PFLOP/s". */
function si(value, unit = "", count = 3) {
  if (!Number.isFinite(value)) return digits(value);
  const power = Math.floor(Math.log10(Math.abs(value.toPrecision(count)) || 1) / 3);
  const step = clamp(power, unit ? -4 : 0, 6);
  const prefix = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"][step + 4];
  return `${digits(value / 1000 ** step, count)} ${prefix}${unit}`.trim();
}

/** The size and the name of the unit that suits so many bytes. */
function byteUnit(count) {
  const step = clamp(Math.floor(Math.log2(count || 1) / 10), 0, 5);
  return [1024 ** step, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][step]];
}

function timeUnit(time) {
  const units = [
    [86400, "days"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
  ];
  return units.find(([size]) => time >= size * (size > 1 ? 2 : 1)) ?? [1e-9, "ns"];
}

const inUnit = (value, [size, name]) => `${digits(value / size)} ${name}`;
const bytes = (count) => inUnit(count, byteUnit(count));
const seconds = (time) => inUnit(time, timeUnit(time));
const exact = (count) => Math.round(count).toLocaleString("en-US");
const counted = (count, one, many = `${one}s`) => `${exact(count)} ${count === 1 ? one : many}`;

function percent(share) {
  if (!Number.isFinite(share)) return digits(share);
  return `${digits(100 * share, Math.abs(share) >= 0.995 ? 3 : 2)}%`;
}

const signedPercent = (share) => (share > 0 ? "+" : "") + percent(share);
const inWords = (name) => String(name).replaceAll("_", " ");
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** The layers of a model often differ only at the end of their names. */
function abridged(text, most) {
  if (text.length <= most) return text;
  const head = Math.floor((most - 1) / 2);
  return `${text.slice(0, head)}…${text.slice(text.length - (most - 1 - head))}`;
}
