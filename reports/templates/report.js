// Search, filters and selection in the picture. The report can be read in full without any of it.
"use strict";

// Paper cannot be clicked. The stylesheet does this too, in browsers that let it.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
});

const form = document.querySelector(".filters");
if (form) enableFilters(form);

function enableFilters(form) {
  const controls = form.elements;
  const sections = [...document.querySelectorAll("details.class")];
  const findings = [...document.querySelectorAll("details.finding")];
  const texts = new Map();
  let selection = null; // what was selected in the picture: its name, and the ids of its findings

  function textOf(finding) {
    if (!texts.has(finding)) texts.set(finding, finding.textContent.toLowerCase());
    return texts.get(finding);
  }

  function touches(finding, device) {
    return finding.dataset.devices.split(" ").some((range) => {
      const [first, last] = range.split("-").map(Number);
      return first <= device && device <= last;
    });
  }

  function matches(finding, words) {
    if (selection && !selection.ids.has(finding.dataset.id)) return false;
    if (controls.class.value && finding.parentElement.id !== controls.class.value) return false;
    if (controls.device.value && !touches(finding, Number(controls.device.value))) return false;
    return words.every((word) => textOf(finding).includes(word));
  }

  function applyFilters() {
    const words = controls.text.value.toLowerCase().split(/\s+/).filter(Boolean);
    const filtering = Boolean(selection || words.length || controls.class.value || controls.device.value);
    const shown = new Set(findings.filter((finding) => matches(finding, words)));
    const sectionsShown = new Set([...shown].map((finding) => finding.parentElement));
    for (const finding of findings) finding.classList.toggle("filtered-out", !shown.has(finding));
    for (const section of sections) {
      section.classList.toggle("filtered-out", !sectionsShown.has(section));
      if (filtering && sectionsShown.has(section)) section.open = true;
    }
    controls.shown.value = filtering ? describe(shown.size) : "";
    controls.clear.hidden = !filtering;
    return [...shown];
  }

  function describe(number) {
    const total = Number(controls.shown.dataset.total);
    const format = (value) => value.toLocaleString("en");
    const where = selection ? `, for ${selection.name}` : "";
    const partial = total > findings.length ? ` Only the ${format(findings.length)} in this file were searched.` : "";
    return `Showing ${format(number)} of ${format(total)} finding${total === 1 ? "" : "s"}${where}.${partial}`;
  }

  function startOver(newSelection = null) {
    form.reset();
    selection = newSelection;
    return applyFilters();
  }

  function select(link) {
    const shown = startOver({ name: link.dataset.name, ids: new Set(link.dataset.findings.split(" ")) });
    for (const finding of shown.slice(0, 5)) finding.open = true;
    shown[0].querySelector("summary").focus({ preventScroll: true });
    document.getElementById("findings").scrollIntoView();
  }

  // A link may point at a finding that is closed, or that a filter hides.
  function reveal(hash) {
    const target = document.getElementById(hash.slice(1));
    if (!target?.matches("details")) return;
    if (target.closest(".filtered-out")) startOver();
    target.open = target.closest("details.class").open = true;
    target.scrollIntoView();
  }

  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    selection = null;
    applyFilters();
  });
  controls.clear.addEventListener("click", () => startOver());
  controls.expand.addEventListener("click", () => {
    const open = controls.expand.textContent === "Open all";
    for (const details of open ? [...sections, ...findings] : findings) details.open = open;
    controls.expand.textContent = open ? "Close all" : "Open all";
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (link?.dataset.findings) {
      event.preventDefault();
      select(link);
    } else if (link) {
      reveal(link.getAttribute("href"));
    }
  });
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
}
