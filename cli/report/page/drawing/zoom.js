/**
 * Zooms and pans some charts together: by the wheel, by dragging, and back by a double click.
 * `limits` has the widest domain for `x`, `y` or both, and `least` is the narrowest span.
 */
class Zoom {
  constructor(charts, limits, least) {
    Object.assign(this, { charts, limits, least, axes: Object.keys(limits) });
    this.home = this.view;
    for (const chart of charts) this.listenTo(chart);
  }

  get view() {
    return Object.fromEntries(this.axes.map((axis) => [axis, this.charts[0][axis].domain]));
  }

  /** Returns whether anything moved. */
  show(view) {
    const moved = this.axes.some((axis) => {
      const [from, to] = this.view[axis];
      return view[axis].some((end, i) => Math.abs(end - [from, to][i]) > 1e-9 * Math.abs(to - from));
    });
    if (!moved) return false;
    for (const chart of this.charts) {
      for (const axis of this.axes) chart[axis] = { ...chart[axis], domain: view[axis] };
    }
    // A wheel sends events faster than a large chart is drawn.
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      for (const chart of this.charts) chart.draw();
    });
    return true;
  }

  /** Widens the view by `factor`, while what was at the shares `from` moves to the shares `to`. */
  move(factor, from, to = from) {
    const span = ([start, end]) => Math.abs(end - start);
    const widest = largest(this.axes.map((axis) => span(this.limits[axis]) / span(this.view[axis])));
    const narrowest = largest(this.axes.map((axis) => this.least / span(this.view[axis])));
    const allowed = clamp(factor, Math.min(narrowest, 1), Math.max(widest, 1));
    return this.show(Object.fromEntries(this.axes.map((axis) => {
      const [start, end] = this.view[axis];
      const [first, last] = this.limits[axis];
      const length = (end - start) * Math.min(allowed, (last - first) / (end - start));
      const wanted = start + (end - start) * from[axis] - length * to[axis];
      const placed = clamp(wanted, ...extent([first, last - length]));
      return [axis, [placed, placed + length]];
    })));
  }

  listenTo(chart) {
    const { node } = chart;
    let grip = null;
    node.classList.add("zoomable");
    node.addEventListener("wheel", (event) => {
      const notches = clamp(event.deltaY / (event.deltaMode ? 3 : 100), -4, 4);
      // At the end of the zoom the wheel scrolls the page again.
      if (chart.covers(event) && this.move(1.3 ** notches, chart.sharesAt(event))) {
        event.preventDefault();
      }
    }, { passive: false });
    node.addEventListener("pointerdown", (event) => {
      grip = chart.sharesAt(event);
      node.setPointerCapture(event.pointerId);
    });
    node.addEventListener("pointermove", (event) => {
      if (!grip) return;
      this.move(1, grip, chart.sharesAt(event));
      grip = chart.sharesAt(event);
    });
    node.addEventListener("lostpointercapture", () => (grip = null));
    node.addEventListener("dblclick", () => this.show(this.home));
  }

  get buttons() {
    const middle = { x: 0.5, y: 0.5 };
    return [
      button("Zoom in", () => this.move(1 / 2, middle)),
      button("Zoom out", () => this.move(2, middle)),
      button("Reset", () => this.show(this.home)),
    ];
  }
}
