// What surrounds the pictures: the title, the episode's moments, and the buttons of a review.
import { pause, play } from "clock";
import { groups, labelling, overview, rows } from "data";
import { $, brief, element } from "dom";
import { move } from "list";
import { confirm, confirmedFrame, correct, outcomeOf } from "review";
import { isLoaded, shown } from "shown";
import { on, open, state } from "state";
import { triedAt } from "verified";

const LACKING = { footage: "video", signals: "signals" };
let playsNext = false;

/** The detector's moments, any others that dsi verify tried, and the user's own; in order. */
function moments() {
  const { moments: found, frame } = shown.details, own = frame.indexOf(confirmedFrame(shown.row));
  const steps = new Set([...found.map((each) => each.step), ...triedAt(shown.row).keys(), ...own < 0 ? [] : [own]]);
  return [...steps].sort((a, b) => a - b).map((step) => ({ ...found.find((each) => each.step === step), step, isConfirmed: step === own }));
}

function drawMoments() {
  const buttons = moments().map(({ step, effect, causes, isConfirmed }) => {
    const remarks = [effect, causes === null && "no attribution", triedAt(shown.row).get(step), isConfirmed && "confirmed ✓"].filter(Boolean);
    return element("button", { value: step, onclick: () => open(shown.row, step) }, `step ${step}${remarks.length ? ": " : ""}${remarks.join(" · ")}`);
  });
  $("#moments").replaceChildren(...buttons.length || labelling ? buttons : [shown.details.says ?? "No step of this episode stands out."]);
  drawStep();
}

function drawStep() {
  const { moments: found, frame } = shown.details, isConfirmed = confirmedFrame(shown.row) === frame[state.step];
  const offer = found.some(({ step }) => step === state.step) ? "Confirm this moment" : found.length ? "Move the moment here" : "Mark a moment here";
  Object.assign($("#confirm"), { textContent: isConfirmed ? "Confirmed ✓" : offer, ariaPressed: isConfirmed });
  for (const button of $("#moments").children) button.ariaPressed = Number(button.value) === state.step;
}

function drawOutcome() {
  const row = state.row, outcome = outcomeOf(row);
  const group = groups[row.group]?.title;
  $("#title").replaceChildren(`${row.name}: ${outcome === null ? "no outcome" : brief(outcome)} `,
    element("small", {}, outcome !== row.outcome && !labelling ? `corrected from ${brief(row.outcome)}` : group !== row.kind && group));
  for (const [at, button] of [...$("#outcomes").querySelectorAll("button")].entries()) button.ariaPressed = overview.choices[at] === outcome;
  if ($("#outcomes input")) $("#outcomes input").value = outcome ?? "";
}

export function confirmStep() {
  if (!isLoaded()) return;
  pause();
  const frame = shown.details.frame[state.step];
  confirm(state.row, confirmedFrame(state.row) === frame ? undefined : frame);
}

export function choose(number) {
  if (number >= overview.choices.length) return;
  correct(state.row, overview.choices[number]);
  if (!labelling) return;
  const row = state.row;
  move(1);
  playsNext = state.row !== row;
}

export function nextMoment() {
  const steps = isLoaded() ? moments().map((each) => each.step) : [];
  if (steps.length) open(state.row, steps.find((step) => step > state.step) ?? steps[0]);
}

const choices = overview.choices.map((choice, at) =>
  element("button", { onclick: () => choose(at) }, at < 9 && element("kbd", {}, at + 1), ` ${brief(choice, 6)}`));
const returnInput = element("input", { type: "number", step: "any" });
returnInput.onchange = () => correct(state.row, returnInput.value === "" ? state.row.outcome : returnInput.valueAsNumber);
$("#outcomes").append(...choices.length ? choices : [element("label", {}, "Return ", returnInput)]);
$("#confirm").onclick = confirmStep;

on(["row", "review"], drawOutcome);
on(["review"], () => isLoaded() && drawMoments());
on(["step"], () => isLoaded() && drawStep());
on(["shown"], () => {
  const { row, details } = shown, lacks = details ? details.lacks.map((each) => LACKING[each]) : ["details"];
  Object.assign($("#lacking"), { hidden: !lacks.length, textContent: `To keep the page small, it has no ${lacks.join(" or ")} of this episode.` });
  $("#compare").hidden = !row.partner;
  $("#compare span").textContent = row.partner ? `Beside ${row.partnerIs ?? `the most similar ${rows[row.partner[0]].kind}`}` : "";
  $("#moments").hidden = $("#confirm").hidden = !details;
  if (details) drawMoments();
  if (playsNext) play();
  playsNext = false;
});
