const round1 = (pixels) => Math.round(10 * clamp(pixels, -1e5, 1e5)) / 10;

/** Outlines around a point. Many marks make one path, which keeps a page of thousands quick. */
const MARKS = {
  dot: (r) => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  square: (r) => `m${-r},${-r}h${2 * r}v${2 * r}h${-2 * r}z`,
  diamond: (r) =>
    `m0,${-1.3 * r}l${1.3 * r},${1.3 * r}l${-1.3 * r},${1.3 * r}l${-1.3 * r},${-1.3 * r}z`,
  cross: (r) => `m${-r},${-r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`,
  dash: (r) => `m${-1.4 * r},0h${2.8 * r}`,
};

function markNode(mark, pixels, radius, colour, style = {}) {
  // Marks on top of each other would only darken their outline.
  const places = new Set(pixels.map(([x, y]) => `M${round1(x)},${round1(y)}`));
  const d = [...places].map((place) => place + MARKS[mark](radius)).join("");
  const isStroked = mark === "cross" || mark === "dash";
  const paint = isStroked ? { stroke: colour, "stroke-width": 1.6 } : { fill: colour };
  return svg("path", { d, ...paint, ...style });
}

/**
 * Two axes and what `paint(chart)` draws between them, in the axes' own units. `describe(x, y,
 * chart)` gives the tooltip's lines for a place. The `border` is none, axes or box.
 */
class Chart {
  constructor({ width, height, margin, title, subtitle, x, y, paint, describe, border = "axes" }) {
    Object.assign(this, { width, height, title, subtitle, x, y, paint, border });
    const top = 8 + (title ? 20 : 0) + (subtitle ? 16 : 0);
    const sides = { left: 58, right: 18, top, bottom: 40, ...margin };
    this.left = sides.left;
    this.top = sides.top;
    this.right = width - sides.right;
    this.bottom = height - sides.bottom;
    this.picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
    this.picture.setAttribute("aria-label", title ?? x.label ?? "chart");
    this.node = html("div", { class: "chart" }, this.picture);
    this.node.style.width = `${Math.floor((1e4 * width) / PAGE_WIDTH) / 100}%`;
    if (describe) this.answerPointer(describe);
    this.draw();
  }

  get innerWidth() {
    return this.right - this.left;
  }
  get innerHeight() {
    return this.bottom - this.top;
  }

  static shareOf({ domain: [from, to], log }, value) {
    return log ? Math.log(value / from) / Math.log(to / from) : (value - from) / (to - from);
  }

  static valueAt({ domain: [from, to], log }, share) {
    return log ? from * (to / from) ** share : from + (to - from) * share;
  }

  px(x) {
    return this.left + this.innerWidth * Chart.shareOf(this.x, x);
  }
  py(y) {
    return this.bottom - this.innerHeight * Chart.shareOf(this.y, y);
  }
  pixelsOf(points) {
    return points.map(([x, y]) => [this.px(x), this.py(y)]);
  }

  /** Where an event is, as shares of the two axes. */
  sharesAt(event) {
    const box = this.picture.getBoundingClientRect();
    const scale = this.width / box.width;
    return {
      x: ((event.clientX - box.left) * scale - this.left) / this.innerWidth,
      y: (this.bottom - (event.clientY - box.top) * scale) / this.innerHeight,
    };
  }

  covers(event) {
    return Object.values(this.sharesAt(event)).every((share) => share >= 0 && share <= 1);
  }

  answerPointer(describe) {
    this.node.addEventListener("pointerleave", (event) => showTooltip(event, null));
    this.node.addEventListener("pointermove", (event) => {
      const { x, y } = this.sharesAt(event);
      const place = [Chart.valueAt(this.x, x), Chart.valueAt(this.y, y)];
      showTooltip(event, this.covers(event) && !event.buttons && describe(...place, this));
    });
  }

  /** The item whose place is nearest to this one, if it is within reach of a pointer. */
  nearest(items, placeOf, x, y) {
    const distance = (item) => {
      const [itemX, itemY] = placeOf(item);
      return Math.hypot(this.px(itemX) - this.px(x), this.py(itemY) - this.py(y));
    };
    const found = items.length > 0 && bestBy(items, (item) => -distance(item));
    return found && distance(found) < 20 ? found : null;
  }

  draw() {
    const { left, top, innerWidth: width, innerHeight: height } = this;
    // An inner picture cuts off whatever lies beyond it.
    this.inside = svg("svg", {
      x: left,
      y: top,
      width,
      height,
      viewBox: [left, top, width, height],
    });
    this.picture.replaceChildren();
    this.drawTicks();
    this.picture.append(this.inside);
    this.paint(this);
    const axes = `M${left},${top}V${this.bottom}H${this.right}`;
    this.around("path", {
      class: "axis",
      d: { none: "", axes, box: `${axes}V${top}z` }[this.border],
    });
    this.drawTitles();
  }

  drawTicks() {
    const { left, right, top, bottom } = this;
    for (const [value, text] of ticksOf(this.x, this.innerWidth, 62)) {
      const x = round1(this.px(value));
      if (this.x.grid !== false)
        this.around("path", { class: "grid", d: `M${x},${top}V${bottom}` });
      this.around("path", { class: "axis", d: `M${x},${bottom}v4` });
      this.around("text", { x, y: bottom + 16, "text-anchor": "middle" }, text);
    }
    for (const [value, text] of ticksOf(this.y, this.innerHeight, 38)) {
      const y = round1(this.py(value));
      if (this.y.grid !== false)
        this.around("path", { class: "grid", d: `M${left},${y}H${right}` });
      this.around("path", { class: "axis", d: `M${left},${y}h-4` });
      this.around("text", { x: left - 7, y: y + 4, "text-anchor": "end" }, text);
    }
  }

  drawTitles() {
    const { left, top, bottom } = this;
    const room = Math.floor((this.width - left) / 5.6);
    const centred = { class: "label", "text-anchor": "middle" };
    this.around("text", { class: "title", x: left, y: 16 }, clipped(this.title ?? "", room * 0.8));
    this.around("text", { x: left, y: 32 }, this.subtitle);
    this.around(
      "text",
      { ...centred, x: left + this.innerWidth / 2, y: bottom + 34 },
      abridged(this.x.label ?? "", room),
    );
    const transform = `translate(12,${top + this.innerHeight / 2})rotate(-90)`;
    this.around(
      "text",
      { ...centred, transform },
      abridged(this.y.label ?? "", Math.floor(this.height / 6)),
    );
  }

  /** Adds an element by pixels, which may lie in the margin. */
  around(...element) {
    this.picture.append(svg(...element));
  }

  line(points, stroke, style = {}) {
    const d = this.pixelsOf(points).map(([x, y], i) => `${i ? "L" : "M"}${round1(x)},${round1(y)}`);
    const plain = { fill: "none", "stroke-width": 1.5, "stroke-linejoin": "round" };
    this.inside.append(svg("path", { d: d.join(""), stroke, ...plain, ...style }));
  }

  marks(mark, points, radius, colour, style) {
    this.inside.append(markNode(mark, this.pixelsOf(points), radius, colour, style));
  }

  /** Each box is [x0, x1, y0, y1]. */
  boxes(boxes, fill, style = {}) {
    const d = boxes.map(([x0, x1, y0, y1]) => {
      const [from, to] = [x0, x1].map((x) => round1(this.px(x)));
      return `M${from},${round1(this.py(y0))}H${to}V${round1(this.py(y1))}H${from}z`;
    });
    this.inside.append(svg("path", { d: d.join(""), fill, ...style }));
  }

  text([x, y], text, style = {}) {
    this.inside.append(
      svg("text", { x: round1(this.px(x)), y: round1(this.py(y)), ...style }, text),
    );
  }

  /** Writes in the middle of what is seen of a box, as much as has room, or else `short`. */
  caption([x0, x1, y0, y1], text, className, short = "") {
    const [from, to] = extent([x0, x1].map((x) => clamp(this.px(x), this.left, this.right)));
    const [above, below] = extent([y0, y1].map((y) => clamp(this.py(y), this.top, this.bottom)));
    const room = Math.floor((to - from - 4) / LETTER_WIDTH);
    const shown = room >= Math.min(text.length, 9) ? abridged(text, room) : short;
    if (!shown || shown.length > room || below - above < 12) return;
    const place = { x: (from + to) / 2, y: (above + below) / 2 + 4, "text-anchor": "middle" };
    this.inside.append(svg("text", { class: className, ...place }, shown));
  }

  /**
   * Colours each pixel behind the drawing. `colourOf(x0, x1, y0, y1)` gets its ends on the two
   * axes, from the left and the top, and gives [red, green, blue] or nothing.
   */
  raster(colourOf) {
    const density = clamp(devicePixelRatio, 1, 2);
    const width = Math.round(this.innerWidth * density);
    const height = Math.round(this.innerHeight * density);
    const xs = range(width + 1).map((i) => Chart.valueAt(this.x, i / width));
    const ys = range(height + 1).map((i) => Chart.valueAt(this.y, 1 - i / height));
    const image = new ImageData(width, height);
    for (let j = 0, at = 0; j < height; ++j) {
      for (let i = 0; i < width; ++i, at += 4) {
        const colour = colourOf(xs[i], xs[i + 1], ys[j], ys[j + 1]);
        if (!colour) continue;
        for (let channel = 0; channel < 3; ++channel) image.data[at + channel] = colour[channel];
        image.data[at + 3] = 255;
      }
    }
    if (!this.canvas) this.addCanvas();
    Object.assign(this.canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  }

  addCanvas() {
    const across = (pixels) => `${(100 * pixels) / this.width}%`;
    const down = (pixels) => `${(100 * pixels) / this.height}%`;
    this.canvas = html("canvas");
    Object.assign(this.canvas.style, {
      left: across(this.left),
      top: down(this.top),
      width: across(this.innerWidth),
      height: down(this.innerHeight),
    });
    this.node.prepend(this.canvas);
  }

  /** The scale of `heatOf`, in the bottom margin. `labels` are spread evenly along it. */
  heatScale(labels) {
    const y = this.height - 26;
    const steps = 64;
    for (const i of range(steps)) {
      const x = this.left + (i * this.innerWidth) / steps;
      const fill = `rgb(${heatOf(i / (steps - 1))})`;
      this.around("rect", { x, y, width: this.right - x, height: 8, fill });
    }
    labels.forEach((label, i) => {
      const share = i / (labels.length - 1);
      const anchor = share === 0 ? "start" : share === 1 ? "end" : "middle";
      const x = this.left + share * this.innerWidth;
      this.around("text", { x, y: y + 21, "text-anchor": anchor }, label);
    });
  }
}
