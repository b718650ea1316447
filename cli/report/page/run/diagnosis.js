function diagnosisSection({ result: { diagnosis } }) {
  if (!diagnosis) return null;
  const { cure, failed_cures: failed, formats } = diagnosis;
  const settings = ({ set }) =>
    Object.entries(set)
      .map(([key, value]) => `${key}=${value}`)
      .join(" ");
  const figure = (key, show) => (trial) => (trial[key] === undefined ? "" : show(trial[key]));
  return section(
    "diagnosis",
    "Diagnosis",
    [],
    cure &&
      html(
        "p",
        {},
        "The run has no fault with ",
        html("code", {}, cure.flags),
        cure.final_loss !== undefined && `, and ends with a loss of ${digits(cure.final_loss, 4)}`,
        ".",
      ),
    formats.length > 0 &&
      table(
        [
          [`step ${diagnosis.formats_step} in`, ({ policy }) => policy],
          ["output error", figure("output_error", percent), true],
          ["loss", figure("loss", (loss) => digits(loss, 4)), true],
          ["update error", figure("update_error", percent), true],
          ["overflows", figure("overflows", exact), true],
          ["underflows", figure("underflows", exact), true],
          ["NaNs", figure("nans", exact), true],
        ],
        formats,
      ),
    note("Errors are against float32."),
    failed.length > 0 &&
      table(
        [
          ["tried in vain", settings],
          ["outcome", ({ outcome }) => outcome],
        ],
        failed,
      ),
  );
}
