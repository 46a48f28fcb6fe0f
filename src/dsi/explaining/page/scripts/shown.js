// The details of the episode that is shown, and of its partner: the most similar success, or a rescue.
import { detailsOf, rows } from "data";
import { $ } from "dom";
import { announce, on, state } from "state";

/** A partner's `shift` is how many steps later than the episode it reaches the moment. */
export const shown = { row: null, details: null, partner: null };

async function load() {
  const row = state.row, [index, step] = ($("#compare input").checked && row.partner) || [];
  const [details, other] = await Promise.all([detailsOf(row), rows[index] && detailsOf(rows[index])]);
  if (row !== state.row) return;
  const partner = details && other ? { row: rows[index], details: other, shift: step - (row.step ?? 0) } : null;
  Object.assign(shown, { row, details, partner });
  announce("shown");
}

/** Whether the details have caught up with the state. */
export const isLoaded = () => shown.row === state.row && shown.details !== null;

/** The moment that the current step is closest to. */
export const nearestMoment = () => shown.details.moments.toSorted(
  (a, b) => Math.abs(a.step - state.step) - Math.abs(b.step - state.step))[0];

$("#compare input").onchange = load;
on(["row"], load);
