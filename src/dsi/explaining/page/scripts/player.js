// What surrounds the pictures: the title, the episode's moments, and the buttons of a review.
import { clock, seek, watch } from "clock";
import { groups, labelling, overview, rows } from "data";
import { $, brief, element } from "dom";
import { nextUnlabelled } from "list";
import { correct, isCorrected, outcomeOf, toggleMark } from "review";
import { isLoaded, shown } from "shown";
import { on, state } from "state";
import { triedAt } from "verified";

const LACKING = { footage: "video", signals: "signals" };
let isFinished = false;

/** The detector's moments, any that dsi verify tried, where a pair parts, and the user's own; in order. */
function moments() {
  const found = shown.details.moments;
  const steps = new Set([...found.map((each) => each.step), ...triedAt(shown.row).keys(), ...shown.row.marks.keys()]);
  if (shown.row.parting) steps.add(Math.min(shown.row.parting, shown.row.steps - 1));
  return [...steps].sort((a, b) => a - b).map((step) => ({ ...found.find((each) => each.step === step), step }));
}

/** While a loop plays, it is the moment that is judged, and not the step that happens to pass. */
const judgedStep = () => clock.loop?.moment ?? state.step;

function drawMoments() {
  const row = shown.row;
  const buttons = moments().map(({ step, effect, causes }) => {
    const isMoved = step === row.step && step !== row.main;
    const remarks = [effect, step === Math.min(row.parting || NaN, row.steps - 1) && "the two part", causes?.length === 0 && "no attribution", triedAt(row).get(step),
      row.marks.has(step) && "confirmed ✓", isMoved && `moved to step ${row.main}`].filter(Boolean);
    return element("button", { value: step, onclick: () => seek(step) }, `step ${step}${remarks.length ? ": " : ""}${remarks.join(" · ")}`);
  });
  $("#moments").replaceChildren(...buttons.length || labelling ? buttons : [shown.details.says ?? "No step of this episode stands out."]);
  $("#loop").hidden = row.main === undefined;
  drawStep();
}

function drawStep() {
  const found = shown.details.moments, { marks } = shown.row, step = judgedStep();
  const offer = marks.size ? "Add a moment here" : found.some((each) => each.step === step) ? "Confirm this moment"
    : found.length ? "Move the moment here" : "Mark a moment here";
  Object.assign($("#confirm"), { textContent: marks.has(step) ? "Confirmed ✓" : offer, ariaPressed: marks.has(step) });
  for (const button of $("#moments").children) button.ariaPressed = Number(button.value) === step;
}

function drawOutcome() {
  const row = state.row, outcome = outcomeOf(row), group = groups[row.group]?.title, partner = rows[row.partner?.[0]];
  $("#title").replaceChildren(`${row.name}: ${outcome === null ? "no outcome" : brief(outcome)} `,
    element("small", {}, isCorrected(row) && !labelling ? `corrected from ${brief(row.outcome)}` : group !== row.kind && group));
  for (const [at, button] of [...$("#outcomes").querySelectorAll("button")].entries()) button.ariaPressed = overview.choices[at] === outcome;
  if ($("#outcomes input")) $("#outcomes input").value = outcome ?? "";
  $("#compare").hidden = !partner;
  if (partner) $("#compare span").textContent = `Beside ${row.partnerIs ?? `the most similar, ${partner.name}: ${brief(outcomeOf(partner))}`}`;
}

export function confirmStep() {
  if (!isLoaded()) return;
  const step = judgedStep(), { frame, time, start } = shown.details;
  seek(step);
  toggleMark(state.row, { step, frame: frame[step], time: time && +(start + time[step]).toFixed(4) });
}

export function finish() {
  isFinished = true;
  $("#notice").append(` All ${rows.length} episodes have an outcome. Download outcomes.csv, or open an episode to change it.`);
}

function choose(number) {
  correct(state.row, overview.choices[number]);
  if (!labelling || isFinished) return;
  const next = nextUnlabelled();
  if (next) watch(next);
  else finish();
}

/** One key too many at the end must not change the last label. */
export const chooseByKey = (number) => number < overview.choices.length && !isFinished && choose(number);

export function nextMoment() {
  const steps = isLoaded() ? moments().map((each) => each.step) : [];
  if (steps.length) seek(steps.find((step) => step > judgedStep()) ?? steps[0]);
}

const choices = overview.choices.map((choice, at) =>
  element("button", { onclick: () => choose(at) }, at < 9 && element("kbd", {}, at + 1), ` ${brief(choice, 6)}`));
const returnInput = element("input", { type: "number", step: "any" });
returnInput.onchange = () => correct(state.row, returnInput.value === "" ? state.row.outcome : returnInput.valueAsNumber);
$("#outcomes").append(...choices.length ? choices : [element("label", {}, "Return ", returnInput)]);
$("#confirm").onclick = confirmStep;

on(["visit"], () => { isFinished = false; });
on(["row", "review"], drawOutcome);
on(["review"], () => isLoaded() && drawMoments());
on(["step", "clock"], () => isLoaded() && drawStep());
on(["shown"], () => {
  const { details } = shown, lacks = details ? details.lacks.map((each) => LACKING[each]) : ["details"];
  Object.assign($("#lacking"), { hidden: !lacks.length, textContent: `To keep the page small, it has no ${lacks.join(" or ")} of this episode.` });
  $("#moments").hidden = $("#confirm").hidden = $("#loop").hidden = !details;
  if (details) drawMoments();
});
