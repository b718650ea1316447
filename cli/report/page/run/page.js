/** The parts of a run's page, in order. Each leaves itself out if the run did not get so far. */
const runPage = [
  verdict,
  diagnosisSection,
  floorPlanSection,
  timelineSection,
  rooflineSection,
  layersSection,
  lossSection,
  exponentsSection,
  energySection,
  runFooter,
];

const isTiled = (result) => result.memory?.hbm_capacity_bytes > 0;
const layerNames = (result) => result.layers?.map((layer) => layer.name) ?? [result.workload];

/** The cycles that a run's maps cover: a step, or all of a run of traffic. */
const stepCycles = ({ performance }) => performance.cycles_per_step ?? performance.cycles;

function runFooter({ result }) {
  return html(
    "footer",
    {},
    result.assumptions?.map((text) => html("p", {}, `Assumed on import: ${text}`)),
    html(
      "p",
      {},
      `Simulated by wafersim in ${seconds(result.host.seconds)}, `,
      `with ${bytes(result.host.peak_rss_bytes)} of memory.`,
    ),
  );
}
