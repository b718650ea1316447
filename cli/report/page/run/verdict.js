const MOST_FINDINGS_SHOWN = 50;

const errorsOf = (result) => result.findings.filter((finding) => finding.severity === "error");

function headline(result) {
  const { performance: figures, status } = result;
  const failures = {
    rejected: "It does not convert: it breaks the chip's rules.",
    does_not_fit: "It does not fit on the chip.",
    diverged: "It diverges: its numbers stop being finite.",
    deadlock: "It deadlocks: tiles wait for each other for ever.",
    interrupted: "It was interrupted. These figures are of the steps that it took.",
  };
  if (status !== "ok") return failures[status] ?? `It ended with the status ${inWords(status)}.`;
  if (!figures) return "It was not simulated.";
  if (!figures.bottleneck) {
    return `The fabric accepts ${digits(result.fabric.accepted_rate)} flits a node and cycle.`;
  }
  const speed = result.model
    ? `It runs at ${si(figures.samples_per_second)} samples a second`
    : `It takes ${counted(figures.cycles, "cycle")}`;
  const errors = errorsOf(result).length;
  return (
    `${speed}, bound by ${CAUSES[figures.bottleneck][1]}` +
    (errors ? `, but has ${counted(errors, "error")}.` : ".")
  );
}

function convertsCard(result) {
  const question = "Does it convert?";
  // Findings that come after the rules name a step, or have their own status.
  const ofRun = ["does-not-fit", "overflow", "invalid", "deadlock", "internal-error"];
  const broken = errorsOf(result).filter(
    ({ rule, step }) => step === undefined && !ofRun.includes(rule),
  );
  const rules = [...new Set(broken.map(({ rule }) => rule))].join(", ");
  if (result.status === "rejected") return card(question, "No", "bad", rules);
  if (broken.length) return card(question, "No, run anyway", "warning", rules);
  return card(
    question,
    "Yes",
    "good",
    `${si(result.model.parameters)} parameters`,
    `${si(result.model.flops_per_sample, "FLOP")} a forward pass`,
  );
}

function fitsCard(result) {
  const question = "Does it fit?";
  const { memory, mapping } = result;
  if (result.status === "does_not_fit") {
    const lack = result.findings.find(({ rule }) => rule === "does-not-fit") ?? {};
    return card(
      question,
      "No",
      "bad",
      lack.needed_bytes && [
        `a PE needs ${bytes(lack.needed_bytes)}`,
        `and has ${bytes(lack.available_bytes)}`,
      ],
      lack.needed_hbm_bytes && `a chip needs ${bytes(lack.needed_hbm_bytes)} of HBM`,
    );
  }
  if (!memory) return card(question, "Not reached", "none");
  const of = (part, whole) => `${bytes(part)} of ${bytes(whole)}`;
  return card(
    question,
    "Yes",
    "good",
    isTiled(result)
      ? `${of(memory.total_bytes, memory.hbm_capacity_bytes)} of HBM`
      : `${of(memory.peak_bytes_per_pe, memory.capacity_bytes_per_pe)} a PE`,
    `${exact(mapping.pes_used)} of ${exact(mapping.pes_available)} ${isTiled(result) ? "cores" : "PEs"}`,
  );
}

function speedCards(result, plots) {
  const figures = result.performance;
  if (!figures) return [card("How fast?", "Not reached", "none")];
  const step = plots && `${seconds(figures.cycles_per_step / plots.chip.clock_hz)} a step`;
  return [
    card(
      "How fast?",
      result.model ? `${si(figures.samples_per_second)} samples/s` : seconds(figures.seconds),
      "",
      result.model ? step : counted(figures.cycles, "cycle"),
      figures.flops_per_second > 0 && [
        si(figures.flops_per_second, "FLOP/s"),
        `${percent(figures.chip_utilization)} of the chip's peak`,
      ],
    ),
    card(
      "What bounds it?",
      capitalized(CAUSES[figures.bottleneck][0]),
      "",
      `for ${percent(figures.bottleneck_share)} of the time`,
      figures.busiest_layer && `busiest: ${abridged(figures.busiest_layer, 40)}`,
    ),
  ];
}

function arithmeticCard(result) {
  const question = "Is the arithmetic sound?";
  const { numerics, diagnosis } = result;
  if (result.kernel?.values_checked)
    return card(question, "Yes", "good", "equal to plain arithmetic");
  if (!numerics) {
    return result.performance
      ? card(question, "Not computed", "none", "the run was only timed")
      : card(question, "Not reached", "none");
  }
  const counts = [
    `${si(numerics.overflows)} overflows, ${si(numerics.nans)} NaNs`,
    `${si(numerics.underflows)} underflows`,
    numerics.skipped_steps > 0 && counted(numerics.skipped_steps, "skipped step"),
  ];
  const fault = diagnosis?.faults.find(({ harmful }) => harmful);
  if (fault)
    return card(question, "No", "bad", `${fault.rule} in ${abridged(fault.layer, 40)}`, counts);
  if (result.status === "diverged") return card(question, "No", "bad", counts);
  const doubts = ["steps-skipped", "not-finite", "saturated", "digits-lost"];
  if (result.findings.some(({ rule }) => doubts.includes(rule))) {
    return card(question, "In doubt", "warning", counts);
  }
  // Only a diagnosis sees a fault that leaves the numbers finite.
  return card(question, diagnosis ? "Yes" : "No harm seen", "good", counts);
}

function powerCard({ energy, area }) {
  return (
    energy &&
    card(
      "What does it draw?",
      si(energy.watts, "W"),
      "",
      energy.joules_per_sample
        ? `${si(energy.joules_per_sample, "J")} a sample`
        : si(energy.joules, "J"),
      area && `${exact(area.mm2)} mm² a chip`,
    )
  );
}

function trafficCards({ fabric, performance }) {
  const latency = fabric.mean_packet_latency;
  return [
    card("Accepted rate", digits(fabric.accepted_rate), "", "flits a node and cycle"),
    latency === null
      ? card("Mean latency", "None", "warning", "saturated, or no packet was sent")
      : card(
          "Mean latency",
          `${digits(latency)} cycles`,
          "",
          "from creation to the tail's arrival",
        ),
    card("Simulated", counted(performance.cycles, "cycle"), "", `${si(fabric.flit_hops)} hops`),
  ];
}

function findingNode({ severity, rule, message, fix }) {
  return html(
    "div",
    { class: `finding ${severity === "error" ? "error" : "warning"}` },
    html("p", {}, html("b", {}, `${capitalized(severity)} [${rule}]: `), message),
    html("p", {}, "Fix: ", html("code", {}, fix)),
  );
}

function standingNote({ engines, validated }) {
  const stream = engines.checks.find(({ engine }) => engine === "stream");
  return note(
    `Time is from the ${engines.time} engine` +
      (stream ? `; the stream engine differs by ${signedPercent(stream.error)}.` : "."),
    validated &&
      (validated.inside
        ? "The run is inside the range that was measured on silicon" +
          (validated.runs ? `, where the mean error is ${percent(validated.mean_error)}.` : ".")
        : `It is not validated against silicon: ${validated.outside_because[0]}.`),
  );
}

function runFacts(result) {
  const { mapping = {}, kernel } = result;
  return [
    result.mode,
    result.model && `batch ${exact(result.batch_size)}`,
    result.precision,
    kernel && `${kernel.type} kernel${kernel.algorithm ? ` by ${inWords(kernel.algorithm)}` : ""}`,
    mapping.execution && inWords(mapping.execution),
    mapping.stages > 1 && counted(mapping.stages, "stage"),
    mapping.panels > 1 && counted(mapping.panels, "panel"),
    mapping.systems > 1 && counted(mapping.systems, isTiled(result) ? "chip" : "system"),
    mapping.micro_batches > 1 &&
      `${exact(mapping.micro_batches)} micro-batches of ${mapping.micro_batch}`,
    result.model && result.performance && counted(result.performance.steps, "step"),
  ];
}

function verdict({ result, plots }) {
  const isTraffic = result.fabric?.accepted_rate !== undefined;
  const cards = isTraffic
    ? trafficCards(result)
    : [
        result.model && convertsCard(result),
        fitsCard(result),
        speedCards(result, plots),
        arithmeticCard(result),
      ];
  const findings = [
    ...errorsOf(result),
    ...result.findings.filter((one) => one.severity !== "error"),
  ];
  const bound = result.performance?.cycles_bound_by;
  return pageHeader(
    `${result.workload} on ${result.arch}`,
    runFacts(result),
    headline(result),
    [cards, powerCard(result)],
    findings.slice(0, MOST_FINDINGS_SHOWN).map(findingNode),
    findings.length > MOST_FINDINGS_SHOWN &&
      note(`And ${exact(findings.length - MOST_FINDINGS_SHOWN)} more in result.json.`),
    bound && shareBar("Where the time goes", CAUSE_PARTS, bound),
    result.engines && standingNote(result),
  );
}
