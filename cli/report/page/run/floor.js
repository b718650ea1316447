/** Where a run lies on its chip. Its panels stand side by side against the south edge. */
class Floor {
  constructor(result, { chip, maps }) {
    const { links } = maps;
    const [width, height] = result.mapping?.grid ?? [links.columns.length, links.rows.length];
    const panels = result.mapping?.panels ?? 1;
    const cores = isTiled(result) && { width: chip.width * chip.height, height };
    this.chip = result.mapping ? cores || chip : { width, height };
    this.panel = { width, height };
    this.north = this.chip.height - height;
    this.east = width * panels;
    this.tile = isTiled(result) ? "core" : result.mapping ? "PE" : "router";
    this.beyondPorts = isTiled(result) ? "HBM" : "the host";
    this.hasPorts = Boolean(result.model);
    this.south = this.chip.height + (this.hasPorts ? 1 : 0);

    const first = result.stages ?? [{ rectangle: { x: 0, y: 0, width, height } }];
    this.zones = range(panels).flatMap((panel) =>
      first.map((stage, i) => {
        const { x, y, width: across, height: down } = stage.rectangle;
        const [west, north] = [x + panel * width, y + this.north];
        const name = result.stages ? `stage ${i}` : panels > 1 ? `panel ${panel}` : "in use";
        const label = stage.layers?.length === 1 ? stage.layers[0] : name;
        const { bottleneck = result.performance.bottleneck, layers } = stage;
        const number = result.stages ? i : panel;
        return {
          name,
          label,
          number,
          layers,
          bottleneck,
          box: [west, west + across, north, north + down],
        };
      }),
    );
  }

  zoneAt(x, y) {
    return this.zones.find(({ box }) => x >= box[0] && x < box[1] && y >= box[2] && y < box[3]);
  }

  /** Nothing for a tile that is not in use. */
  valueAt(map, x, y) {
    if (x < 0 || x >= this.east) return undefined;
    return map.values[map.rows[y - this.north]]?.[map.columns[x % this.panel.width]];
  }

  /** The largest value among a pixel's tiles, of which it looks at no more than 4 by 4. */
  largestIn(map, x0, x1, y0, y1) {
    const [west, north] = [Math.floor(x0), Math.floor(y0)];
    const [across, down] = [
      Math.max(Math.floor(x1) - west, 1),
      Math.max(Math.floor(y1) - north, 1),
    ];
    let most = -1;
    for (let y = north; y < north + down; y += (down + 3) >> 2) {
      for (let x = west; x < west + across; x += (across + 3) >> 2) {
        most = Math.max(most, this.valueAt(map, x, y) ?? -1);
      }
    }
    return most;
  }

  get usedBox() {
    return [0, this.east, this.north, this.south];
  }
  get chipBox() {
    return [0, this.chip.width, 0, this.south];
  }
}
