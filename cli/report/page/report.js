/** Draws a page. A part that fails, as it may on a damaged file, does not take the others along. */
function showReport(data) {
  const pages = { run: runPage, study: studyPage, validation: validationPage };
  const main = document.querySelector("main");
  for (const part of pages[data.kind]) {
    try {
      main.append(...present([part(data)]));
    } catch (error) {
      console.error(error);
      main.append(note(`A part of this page cannot be drawn from the stored files: ${error}`));
    }
  }
  document.title = `${document.querySelector("h1")?.textContent ?? data.kind} · wafersim`;
}
