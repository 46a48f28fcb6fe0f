// The episodes that pass the filters, a hundred at a time.
import { groups, labelling, overview, rows } from "data";
import { $, brief, element, fillSelect } from "dom";
import { confirmedFrame, isCorrected, outcomeOf } from "review";
import { splitColumn, valueOf, valuesOf } from "split";
import { adjust, on, open, state } from "state";

const PAGE = 100, NONE = "no outcome";
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const compare = (a, b) => typeof a === "number" ? a - b : inOrder(a, b);

const signed = ({ turn, toward }) => toward ? `to ${toward}` : `${turn > 0 ? "+" : ""}${brief(turn, 2)}`;
const COLUMNS = [
  { heading: "Episode", key: (row) => row.name, wraps: true },
  { heading: "Outcome", key: outcomeOf, wraps: true, text: (row) => brief(outcomeOf(row)) + (isCorrected(row) && !labelling ? " ✎" : "") },
  { heading: "Steps", key: (row) => row.steps },
  { heading: "Moment", key: (row) => row.step, hint: "The step of the episode's main moment" },
  { heading: "Score", key: (row) => row.score, text: (row) => row.score.toFixed(2) },
  { heading: "Turn", key: (row) => row.turn, text: signed, wraps: rows.some((row) => row.toward), hint: "How the forecast changes at the moment; up is better" },
  { heading: "✓", key: (row) => confirmedFrame(row) ?? null, text: () => "✓", hint: "You confirmed a moment", always: true },
].filter((column, at) => at < 2 || column.always || rows.some((row) => column.key(row) !== undefined));

let sorted = overview.order.map((index) => rows[index]), matching = sorted, first = 0;

/** Without case, accents or a file's extension. */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().trim().replace(/\s+/g, " ")
  .replace(/\.(MP4|WEBM|AVI|GIF|MOV|MKV|M4V|NP[YZ]|CSV|TSV|PARQUET|H5|HDF5)$/, "");

const kindOf = (row) => overview.choices.length ? brief(outcomeOf(row) ?? NONE, 6) : row.kind;

function filter() {
  const wanted = plain(state.search), column = splitColumn();
  matching = sorted.filter((row) => (row.plainName ??= plain(row.name)).includes(wanted)
    && (!state.outcome || kindOf(row) === state.outcome)
    && (!state.group || String(row.group) === state.group)
    && (!column || !state.value || valueOf(row, column) === state.value));
  fillSelect($("#value-filter"), [["", `Any ${column}`], ...(column ? valuesOf(column) : []).map((each) => [each, each])]);
  $("#value-filter").hidden = !column;
  for (const [key, control] of Object.entries(CONTROLS)) if (control.value !== state[key]) control.value = state[key];
  $("#clear").hidden = matching.length === rows.length;
  turnTo(Math.max(matching.indexOf(state.row), 0));
}

function line(row) {
  const cells = COLUMNS.map(({ key, text = key, wraps }) =>
    element("td", { className: wraps ? "" : "number" }, (key(row) ?? null) === null ? "" : String(text(row))));
  return element("tr", { className: row === state.row ? "shown" : "", onclick: () => open(row) }, ...cells);
}

function turnTo(position) {
  first = position - position % PAGE;
  const page = matching.slice(first, first + PAGE), isPaged = matching.length > PAGE;
  $("#list tbody").replaceChildren(...page.map(line));
  $("#matches").textContent = `${matching.length} of ${rows.length} episodes` + (isPaged ? `; ${first + 1} to ${first + page.length} listed` : "");
  Object.assign($("#earlier"), { hidden: !isPaged, disabled: first === 0 });
  Object.assign($("#later"), { hidden: !isPaged, disabled: first + PAGE >= matching.length });
}

function sortBy({ key }, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1, lacks = (row) => (key(row) ?? null) === null;
  for (const each of heading.parentNode.children) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  sorted = sorted.toSorted((a, b) => lacks(a) - lacks(b) || (lacks(a) ? 0 : sign * compare(key(a), key(b))));
  filter();
  turnTo(0);
}

/** Opens the episode `by` rows further. From one that the filters hide, it opens the first. */
export function move(by) {
  const at = matching.indexOf(state.row), row = matching[at < 0 ? 0 : at + by];
  if (row) open(row);
}

export const openFirst = () => matching.length && open(matching[0]);

const CONTROLS = { search: $("#search"), outcome: $("#outcome-filter"), group: $("#group-filter"), value: $("#value-filter") };
const kinds = new Set([...overview.choices.map((each) => brief(each, 6)), ...rows.map(kindOf)]);
fillSelect(CONTROLS.outcome, [["", "Any outcome"], ...[...kinds].map((kind) => [kind, kind])]);
fillSelect(CONTROLS.group, [["", "Any group"], ...groups.map((group, number) => [number, group.title])]);
CONTROLS.group.hidden = labelling;
for (const [key, control] of Object.entries(CONTROLS)) control.oninput = control.onchange = () => adjust({ [key]: control.value });
for (const column of COLUMNS) {
  const heading = element("th", { onclick: () => sortBy(column, heading) }, element("button", { title: column.hint ?? "" }, column.heading));
  $("#list thead tr").append(heading);
}
$("#clear").onclick = () => adjust({ search: "", outcome: "", group: "", value: "" });
$("#earlier").onclick = () => turnTo(first - PAGE);
$("#later").onclick = () => turnTo(first + PAGE);
$("#previous").onclick = () => move(-1);
$("#next").onclick = () => move(1);
on(["search", "outcome", "group", "column", "value"], filter);
// A corrected episode stays in the list until the filters change, so that Next goes on from it.
on(["row", "review"], () => turnTo(matching.includes(state.row) ? matching.indexOf(state.row) : first));
filter();
