const studyPage = [studyHeader, frontSection, influenceSection, trendSection, failureSection];

const MOST_PANELS = 12;

const settingText = (value) => (value === null ? "default" : String(value));
const lastPart = (key) => key.split(".").at(-1);

/** The same, but short enough for an axis. */
function shortSetting(key, value) {
  if (typeof value !== "number") return clipped(settingText(value), 18);
  return /bytes$/.test(key)
    ? bytes(value)
    : Math.abs(value) < 1e5
      ? digits(value, 5)
      : si(value);
}

/** A column of a table, with the digits of a large number in groups. */
function settingColumn(key, i) {
  const text = (value) => (Number.isInteger(value) ? exact(value) : settingText(value));
  return [key, ({ settings }) => text(settings[i]), true];
}

const shortSettings = (study, point, keys) =>
  keys
    .map((i) => `${lastPart(study.varied[i])} ${shortSetting(study.varied[i], point.settings[i])}`)
    .join(", ");
const pointLabel = (study, point) =>
  study.varied.map((key, i) => `${key} = ${settingText(point.settings[i])}`);
const hasFigure = (point, objective) => Number.isFinite(point.objectives?.[objective]);
const aimText = ({ key, maximize }) => `${key} (${maximize ? "more" : "less"} is better)`;
const influencesOn = (study, { key }) =>
  study.influences.filter(({ objective }) => objective === key);

function figureText(value) {
  if (!Number.isFinite(value)) return "none";
  return value >= 1e3 && value < 1e6 ? exact(value) : si(value, "", 4);
}

function describePoint(study, point) {
  return (
    point && [
      point.pareto
        ? "On the front"
        : point.status === "ok"
          ? "Dominated"
          : capitalized(inWords(point.status)),
      pointLabel(study, point),
      point.objectives?.map((value, i) => `${study.objectives[i].key}: ${figureText(value)}`),
      point.reason,
    ]
  );
}

function choiceCard({ choice, objectives: [{ key }] }) {
  return (
    choice?.point &&
    card(
      `${choice.largest ? "Largest" : "Smallest"} ${inWords(lastPart(choice.key))}`,
      shortSetting(choice.key, choice.point[choice.key]),
      choice.at_edge ? "warning" : "good",
      [
        `within ${percent(choice.within)} of the best ${inWords(lastPart(key))}`,
        choice.at_edge && "no point lies beyond it",
      ],
    )
  );
}

function studyHeader({ study, points }) {
  const failures = Object.entries(study.by_status).filter(([status]) => status !== "ok");
  const ran = study.by_status.ok ?? 0;
  const [strongest] = influencesOn(study, study.objectives[0]);
  const best = study.objectives.slice(0, 4).map(({ key, maximize }, i) => {
    const values = points
      .filter((point) => hasFigure(point, i))
      .map((point) => point.objectives[i]);
    const [least, most] = extent(values);
    return (
      values.length > 0 &&
      card(
        `Best ${inWords(lastPart(key))}`,
        figureText(maximize ? most : least),
        "",
        `the worst has ${figureText(maximize ? least : most)}`,
      )
    );
  });
  return pageHeader(
    study.study,
    [
      `a study of ${study.workload}`,
      study.sampled && "a random sample",
      study.hold && `holds ${study.hold}`,
    ],
    ran === 0
      ? "No point ran to its end."
      : strongest?.share > 0
        ? `${strongest.key} matters most: it explains ${percent(strongest.share)} of the variance in ${strongest.objective}.`
        : `No key changes ${study.objectives[0].key}.`,
    [
      choiceCard(study),
      card(
        "Points that ran",
        `${exact(ran)} of ${exact(study.points)}`,
        failures.length ? "warning" : "good",
        failures.map(([status, count]) => `${inWords(status)}: ${exact(count)}`),
      ),
      card("On the front", exact(study.front), "", "not beaten in all objectives"),
      best,
    ],
    study.description && html("p", {}, study.description),
    points.length < study.points &&
      note(
        `The charts show a random ${exact(points.length)} of the points; points.csv has them all.`,
      ),
  );
}

/** Dominated points, and over them those of the front. */
function paintPoints(chart, points, placeOf) {
  const radius = points.length > 400 ? 1.8 : 3.2;
  chart.marks("dot", points.filter((point) => !point.pareto).map(placeOf), radius, SLATE, {
    opacity: 0.7,
  });
  chart.marks("diamond", points.filter((point) => point.pareto).map(placeOf), radius + 0.8, BLUE, {
    stroke: "white",
    "stroke-width": 0.6,
  });
}

const POINT_LEGEND = [
  ["on the front", BLUE, "diamond"],
  ["dominated", SLATE, "dot"],
];

function influenceSection({ study }) {
  const objectives = study.objectives.filter((one) =>
    influencesOn(study, one).some(({ share }) => share > 0),
  );
  if (!objectives.length) return null;
  return section(
    "influence",
    "Which key matters most",
    [],
    row(
      objectives.slice(0, MOST_PANELS).map((objective) => {
        const influences = influencesOn(study, objective);
        const names = influences.map(({ key }) => key);
        return stackedBars({
          width: PAGE_WIDTH / 2,
          height: 68 + rowsHeight(influences.length),
          margin: { left: widthForNames(names) },
          title: objective.key,
          names,
          rows: influences.map(({ share }) => ({ share })),
          parts: [["share", "share", BLUE]],
          quantity: "variance that the key explains alone",
          unitOf: () => [0.01, "%"],
        });
      }),
    ),
    note("Over the points that ran. Keys also act together, so the bars need not add up to 100%."),
  );
}

function failureSection({ study, points }) {
  const failed = points.filter(({ status }) => status !== "ok");
  return (
    failed.length > 0 &&
    section(
      "failures",
      "Points that failed",
      [],
      table(
        [
          ...study.varied.map(settingColumn),
          ["status", ({ status }) => inWords(status)],
          ["reason", ({ reason }) => reason],
        ],
        failed,
        20,
      ),
    )
  );
}
