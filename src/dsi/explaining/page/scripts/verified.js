// What dsi verify has added to the page, if it has run.
import { byName } from "data";
import { $, brief, element, link } from "dom";
import { open } from "state";

const MOST_LISTED = 200;
const section = $("#verified").content.querySelector("#verification");
const tried = section ? JSON.parse(section.querySelector("#tried-moments").textContent).filter(([name]) => byName.has(name)) : [];

const byRow = new Map();
for (const [name, step, says] of tried) {
  const row = byName.get(name);
  byRow.set(row, (byRow.get(row) ?? new Map()).set(step, says));
}

/** By step, what changing it did. */
export const triedAt = (row) => byRow.get(row) ?? new Map();

if (section) {
  for (const unused of section.querySelectorAll("h2, style, script")) unused.remove();
  section.querySelector("#tried").append(...tried.slice(0, MOST_LISTED).map(([name, step, says]) =>
    link(`${name} (${brief(byName.get(name).outcome)}), step ${step}: ${says}`, () => open(byName.get(name), step))),
    tried.length > MOST_LISTED ? "The others are beside their episodes, and in verify.json." : "");
  const results = [...section.querySelectorAll("h3")].map((side) =>
    element("p", {}, `${side.textContent}. ${side.nextElementSibling.textContent}`));
  $("#simulator summary").append(element("b", {}, "Tested in the simulator"), ...results);
  $("#simulator").append(section);
  $("#simulator").hidden = false;
}
