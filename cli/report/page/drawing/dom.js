// Elements. Text only ever enters the page as a text node, so no name can become markup.

const PAGE_WIDTH = 1120;
/** About the mean of the charts' type, with a little to spare. */
const LETTER_WIDTH = 6.3;

/** A flat list without the items that are left out, such as `condition && item`. */
const present = (items) => items.flat(Infinity).filter(Boolean);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of present(children)) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const note = (...text) => html("p", { class: "note" }, present(text).join(" "));
const row = (...charts) =>
  html(
    "div",
    { class: "row" },
    present(charts).map((chart) => chart.node),
  );

function button(label, action) {
  const node = html("button", { type: "button" }, label);
  node.addEventListener("click", action);
  return node;
}

/** A menu of texts, which calls `action` with the number of the one that is chosen. */
function menu(label, choices, action) {
  const node = html(
    "select",
    { "aria-label": label },
    choices.map((text) => html("option", {}, text)),
  );
  node.addEventListener("change", () => action(node.selectedIndex));
  return node;
}

function section(id, title, controls, ...content) {
  const heading = html("div", { class: "heading" }, html("h2", {}, title), controls);
  return html("section", { id }, heading, content);
}

function pageHeader(title, facts, headline, cards, ...rest) {
  return html(
    "header",
    { id: "verdict" },
    html("h1", {}, title),
    html("p", { class: "subtitle" }, present(facts).join(" · ")),
    html("p", { class: "headline" }, headline),
    html("div", { class: "cards" }, cards),
    rest,
  );
}

/** `tone` is good, warning, bad, none or empty. The answer must say the same in words. */
function card(question, answer, tone, ...details) {
  return html(
    "div",
    { class: `card ${tone}` },
    html("p", { class: "question" }, question),
    html("p", { class: "answer" }, answer),
    present(details).map((detail) => html("p", { class: "detail" }, detail)),
  );
}

/** `columns` are [heading, text of an item, whether it is a number]. */
function table(columns, items, most = 30) {
  const line = (tag, content) =>
    html(
      "tr",
      {},
      columns.map((column) => html(tag, { class: column[2] ? "number" : "" }, content(column))),
    );
  // A study's long keys may break after a dot or an underscore.
  const breakable = (text) => text.split(/(?<=[._])/).map((part) => [part, html("wbr", {})]);
  const rows = [
    line("th", ([heading]) => breakable(heading)),
    items.slice(0, most).map((item) => line("td", ([, of]) => String(of(item)))),
  ];
  return [
    html("div", { class: "wide" }, html("table", {}, rows)),
    items.length > most && note(`And ${exact(items.length - most)} more.`),
  ];
}

/** `entries` are [label, colour, mark], where a mark is one of `MARKS`. */
function legend(entries) {
  const sample = (colour, mark = "square") =>
    svg(
      "svg",
      { width: 11, height: 11 },
      markNode(mark, [[5.5, 5.5]], mark === "square" ? 5.5 : 4, colour),
    );
  return html(
    "div",
    { class: "legend" },
    present(
      entries.map((entry) => entry && html("span", {}, sample(entry[1], entry[2]), entry[0])),
    ),
  );
}

/** The first line is the heading. With no lines, it hides. */
function showTooltip(event, lines) {
  const tooltip = document.getElementById("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...present(lines).map((line) => html("p", {}, clipped(line, 300))));
  const beside = (at, size, room) =>
    at + 14 + size < room ? at + 14 : Math.max(at - 14 - size, 0);
  tooltip.style.left = "0";
  tooltip.style.top = `${beside(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
  tooltip.style.left = `${beside(event.clientX, tooltip.offsetWidth, innerWidth - 16)}px`;
}
