// Neighbours in each list differ in lightness as well as hue, so they stay apart in grey and for
// the colour-blind.

const INK = "#1c2430";
const BLUE = "#24598c";
const SKY = "#94c0e0";
const TEAL = "#2f9688";
const AMBER = "#eeb03c";
const RUST = "#c4501f";
const PLUM = "#84487f";
const GREY = "#c6cbd2";
const SLATE = "#7b8594";
const PAPER = "#f1f2f4";
const SERIES = [BLUE, AMBER, TEAL, SKY, PLUM, GREY, RUST];

/** What can bound a step: a short name, a name within a sentence, and a colour. */
const CAUSES = {
  arithmetic: ["arithmetic", "arithmetic", BLUE],
  setup: ["set-up", "setting up instructions", SKY],
  fabric: ["fabric", "the fabric's links", TEAL],
  io: ["host link", "the host's link", AMBER],
  weight_store: ["weight store", "the weight store", PLUM],
  hbm: ["HBM", "the HBM", RUST],
  cluster: ["exchanges", "the links between chips", PLUM],
  waiting: ["waiting", "waiting for data", GREY],
};

// Each of these lists parts of a whole, as [key, label, colour].
const CAUSE_PARTS = Object.entries(CAUSES).map(([key, [label, , colour]]) => [key, label, colour]);
const MEMORY_PARTS = ["weights", "gradients", "optimizer", "activations", "buffers", "code"].map(
  (kind, i) => [kind, kind, SERIES[i]],
);

const rgbOf = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

function isDark(colour) {
  const [red, green, blue] = rgbOf(colour);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 140;
}

/** 256 steps as [red, green, blue], which only ever get darker. */
const HEAT = (() => {
  const stops = ["#fdf8dc", "#bfe0b4", "#5cb5b2", "#2a77a8", "#1a2a62"].map(rgbOf);
  return Array.from({ length: 256 }, (_, step) => {
    const place = (step / 255) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((from, i) =>
      Math.round(from + (stops[below + 1][i] - from) * (place - below)),
    );
  });
})();

const heatOf = (share) => HEAT[Math.round(255 * clamp(share || 0, 0, 1))];
