/**
 * Zooms and pans some charts together: by the wheel, by dragging, and back by a double click.
 * `limits` has the widest domain for `x`, `y` or both, and `least`, if given, is the narrowest span.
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
      return view[axis].some(
        (end, i) => Math.abs(end - [from, to][i]) > 1e-9 * Math.abs(to - from),
      );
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
    return this.show(
      Object.fromEntries(
        this.axes.map((axis) => {
          const whole = { ...this.charts[0][axis], domain: this.limits[axis] };
          const [first, last] = this.view[axis].map((end) => Chart.shareOf(whole, end));
          const narrowest = this.least
            ? this.least / Math.abs(whole.domain[1] - whole.domain[0])
            : 1e-3;
          const span = clamp((last - first) * factor, Math.min(narrowest, last - first), 1);
          const start = clamp(first + (last - first) * from[axis] - span * to[axis], 0, 1 - span);
          return [axis, [start, start + span].map((share) => Chart.valueAt(whole, share))];
        }),
      ),
    );
  }

  listenTo(chart) {
    const { node } = chart;
    let grip = null;
    node.classList.add("zoomable");
    node.addEventListener(
      "wheel",
      (event) => {
        const notches = clamp(event.deltaY / (event.deltaMode ? 3 : 100), -4, 4);
        // At the end of the zoom the wheel scrolls the page again.
        if (chart.covers(event) && this.move(1.3 ** notches, chart.sharesAt(event))) {
          event.preventDefault();
        }
      },
      { passive: false },
    );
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

/** Lets a chart of points be zoomed into, on its own. */
function zoomable(chart) {
  new Zoom([chart], { x: chart.x.domain, y: chart.y.domain });
  return chart;
}
