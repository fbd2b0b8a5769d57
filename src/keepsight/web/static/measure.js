// The Measure panel, and the dialog with its results.

import { $, element, setText } from "./dom.js";
import { detailsOf, downloadLink, resultsOf, setUpJob } from "./jobs.js";
import { changeMarks, chooseTool } from "./marks.js";
import { fill, saveSettings, settings } from "./settings.js";
import { splitZone } from "./shapes.js";
import { change, onChange, state } from "./state.js";
import { openDialog, toast } from "./toast.js";

const NUMBERS = { rect: "x, y, width, height", circle: "x, y, radius", polygon: "x, y of each corner" };
const tools = [...document.querySelectorAll("[data-tool]")];

function zoneRow(place) {
  const row = $("zone-row").content.firstElementChild.cloneNode(true);
  const [name, numbers, cross] = row.children;
  const zones = () => settings().zones;
  row.addEventListener("input", () => {
    const [shape] = splitZone(zones()[place][1]);
    saveSettings({ zones: zones().with(place, [name.value, `${shape}:${numbers.value}`]) });
  });
  cross.addEventListener("click", () => {
    const description = `deleted “${zones()[place][0]}”`;
    changeMarks(description, { zones: zones().toSpliced(place, 1) });
    toast(`You ${description}. Ctrl+Z brings it back.`);
    $("measure").focus();
  });
  return row;
}

function paintZones() {
  const [{ zones }, rows] = [settings(), $("zones").children];
  while (rows.length > zones.length) $("zones").lastChild.remove();
  for (const [place, [name, text]] of zones.entries()) {
    if (!rows[place]) $("zones").append(zoneRow(place));
    const [[shape, numbers], fields] = [splitZone(text), rows[place].children];
    fill(fields[0], name);
    fill(fields[1], numbers);
    fields[1].title = fields[1].placeholder = NUMBERS[shape] ?? "";
  }
}

/** From the keyboard, a tool's button leads to the field in which the shape's numbers are typed. */
function typeInstead(tool) {
  if (tool === "line" || tool === "point") return $(tool === "line" ? "line" : "origin").select();
  const { zones } = settings();
  changeMarks("added a zone", { zones: [...zones, ["", `${tool}:`]] });
  paintZones();
  $("zones").lastChild.firstElementChild.focus();
}

function isCurrent(result) {
  const used = result?.current && detailsOf(result)?.settings;
  return used && Object.entries(used).every(([name, value]) => JSON.stringify(value) === JSON.stringify(settings()[name]));
}

let shownNumber;

function paintResults(result) {
  const details = result && detailsOf(result);
  if (!details || shownNumber === result.number) return;
  shownNumber = result.number;
  const { names, rows, plot, command } = details;
  const cells = (tag, texts) => texts.map((text) => element(tag, {}, text));
  $("summary").replaceChildren(
    element("tr", {}, element("td", {}), ...cells("th", names)),
    ...rows.map(([title, ...values]) => element("tr", {}, element("th", { scope: "row" }, title), ...cells("td", values))),
  );
  const address = (part) => `exports/${result.number}/${part}`;
  $("downloads").replaceChildren(
    Object.assign(downloadLink(result.download, "Download the CSV"), { className: "button primary" }),
    downloadLink(address("summary"), "Summary as CSV"),
    plot ? downloadLink(address("plot"), "Plots as PNG") : "",
  );
  $("plots").replaceChildren(plot ? element("img", { src: address("plot"), alt: "Plots of the path, and of each quantity over time" }) : "");
  setText($("measured-note"), result.note);
  setText($("measure-command"), command);
}

export function setUpMeasure({ rate }) {
  $("capture-fps").placeholder = Number(rate.toFixed(2));
  const paintJob = setUpJob("measure", () => ({}), () => {
    if (state.panel === "measure" && !document.querySelector("dialog[open]")) openDialog("measured");
    else toast("The measurements are ready.", { offer: { title: "Show them", run: () => openDialog("measured") } });
  });
  for (const button of tools) {
    button.addEventListener("click", ({ detail }) => (detail ? chooseTool : typeInstead)(button.dataset.tool));
  }
  $("clear-line").addEventListener("click", () => changeMarks("removed the scale", { line: "", length: "" }));
  $("clear-origin").addEventListener("click", () => changeMarks("removed the origin", { origin: "" }));
  $("measure-show").addEventListener("click", () => openDialog("measured"));
  $("measure").addEventListener("drawn", ({ detail: key }) => {
    paintZones();
    (key === "line" ? $("length") : $("zones").children[key]?.firstElementChild)?.select();
    change();
  });
  onChange(() => {
    const [result, { line, length, origin }] = [resultsOf("measure").at(-1), settings()];
    for (const button of tools) button.ariaPressed = String(button.dataset.tool === state.tool);
    $("clear-line").disabled = !line && !length;
    $("clear-origin").disabled = !origin;
    $("measure-show").hidden = !isCurrent(result) || state.server.export.running;
    paintJob(state.targets.size ? "" : "Draw a box first.", state.targets.size > 0);
    paintZones();
    paintResults(result);
  });
}
