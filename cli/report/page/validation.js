const validationPage = [validationHeader, agreementSection, errorSection, failedRowsSection];

const AGREEMENT_BAND = 0.1;

const comparedRows = ({ rows }) => rows.filter(({ error }) => error !== null);
const rowPlace = ({ table: file, line }) => `${file.split("/").at(-1)}:${line}`;
const errorText = (error) => (error === null ? "none" : percent(error));

function describeRow(compared) {
  return (
    compared && [
      `${compared.group} (${rowPlace(compared)})`,
      compared.key,
      `measured ${si(compared.measured, "", 5)}, simulated ${si(compared.simulated, "", 5)}`,
      `error ${signedPercent(compared.error)}`,
    ]
  );
}

function validationHeader({ validation }) {
  const { rows, failed, mean_abs_error: mean, max_abs_error: worst } = validation.summary;
  const compared = comparedRows(validation);
  const within = compared.filter(({ error }) => Math.abs(error) <= AGREEMENT_BAND).length;
  return pageHeader(
    "Simulated against measured",
    [...new Set(validation.rows.map(({ table: file }) => file.split("/").at(-1)))],
    mean === null
      ? "No row could be simulated."
      : `The mean error over ${counted(compared.length, "measurement")} is ${percent(mean)}.`,
    [
      card(
        "Rows that ran",
        `${exact(rows - failed)} of ${exact(rows)}`,
        failed ? "warning" : "good",
      ),
      card("Mean error", errorText(mean), "", "of its size, whatever its sign"),
      card(
        "Worst error",
        errorText(worst),
        "",
        compared.length > 0 && rowPlace(bestBy(compared, ({ error }) => Math.abs(error))),
      ),
      card(
        `Within ${percent(AGREEMENT_BAND)}`,
        `${exact(within)} of ${exact(compared.length)}`,
        "",
      ),
    ],
  );
}

function agreementChart(key, rows, width) {
  const placeOf = ({ measured, simulated }) => [measured, simulated];
  const axis = { ...axisAround(rows.flatMap(placeOf), 20), spacing: 56 };
  const paint = (chart) => {
    const diagonal = (factor) => chart.x.domain.map((value) => [value, value * factor]);
    const band = [...diagonal(1 - AGREEMENT_BAND), ...diagonal(1 + AGREEMENT_BAND).reverse()];
    chart.line(band, "none", { fill: SKY, opacity: 0.5 });
    chart.line(diagonal(1), SLATE, { "stroke-width": 1 });
    chart.marks("dot", rows.map(placeOf), 3, BLUE, { stroke: "white", "stroke-width": 0.5 });
  };
  return new Chart({
    width,
    height: width - 12,
    title: key,
    margin: { left: 62 },
    paint,
    x: { ...axis, label: "measured" },
    y: { ...axis, label: "simulated" },
    describe: (x, y, chart) => describeRow(chart.nearest(rows, placeOf, x, y)),
  });
}

function agreementSection({ validation }) {
  const byKey = [...grouped(comparedRows(validation), ({ key }) => key)];
  return (
    byKey.length > 0 &&
    section(
      "agreement",
      "Each measurement",
      [],
      row(
        byKey.map(([key, rows]) =>
          zoomable(agreementChart(key, rows, PAGE_WIDTH / clamp(byKey.length, 2, 3))),
        ),
      ),
      legend([
        ["a row", BLUE, "dot"],
        ["equal", SLATE, "dash"],
        [`within ${percent(AGREEMENT_BAND)}`, SKY],
      ]),
      note("Scroll to zoom, drag to pan, and double-click to go back."),
    )
  );
}

function errorSection({ validation }) {
  const rows = comparedRows(validation);
  if (!rows.length) return null;
  const groups = [...new Set(validation.rows.map(({ group }) => group))];
  const names = groups.map((group) => group || "no group");
  const placeOf = ({ error, group }) => [error, groups.indexOf(group) + 0.5];
  const [least, most] = extent([
    ...rows.map(({ error }) => error),
    -AGREEMENT_BAND,
    AGREEMENT_BAND,
  ]);
  const room = (most - least) / 20;
  const chart = new Chart({
    width: PAGE_WIDTH,
    height: 48 + Math.min(24 * groups.length, 900),
    margin: { left: widthForNames(names) },
    x: {
      domain: [least - room, most + room],
      label: "error: simulated / measured − 1",
      format: signedPercent,
    },
    y: { ...rowAxis(names), grid: true },
    paint: (own) => {
      own.boxes([[-AGREEMENT_BAND, AGREEMENT_BAND, 0, groups.length]], SKY, { opacity: 0.25 });
      own.line(
        [
          [0, 0],
          [0, groups.length],
        ],
        SLATE,
        { "stroke-width": 1 },
      );
      own.marks("dot", rows.map(placeOf), 3.2, BLUE, { stroke: "white", "stroke-width": 0.5 });
    },
    describe: (x, y, own) => describeRow(own.nearest(rows, placeOf, x, y)),
  });
  return section(
    "errors",
    "Errors by group",
    [],
    chart.node,
    table(
      [
        ["group", ([name]) => name],
        ["rows", ([, summary]) => summary.rows, true],
        ["failed", ([, summary]) => summary.failed, true],
        ["mean error", ([, summary]) => errorText(summary.mean_abs_error), true],
        ["worst error", ([, summary]) => errorText(summary.max_abs_error), true],
      ],
      [
        ...groups.filter(Boolean).map((group) => [group, validation.groups[group]]),
        ["all", validation.summary],
      ],
      100,
    ),
  );
}

function failedRowsSection({ validation }) {
  const failed = validation.rows.filter(({ error }) => error === null);
  return (
    failed.length > 0 &&
    section(
      "failures",
      "Rows that failed",
      [],
      table(
        [
          ["row", rowPlace],
          ["status", ({ status }) => inWords(status)],
          ["cause", ({ message }) => message],
          ["fix", ({ fix }) => fix],
        ],
        failed,
      ),
    )
  );
}
