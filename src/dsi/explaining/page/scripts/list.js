// The episodes that pass the filters, a hundred at a time.
import { groups, labelling, overview, rows } from "data";
import { $, brief, element, fillSelect, inOrder, isNarrow, link } from "dom";
import { isCorrected, outcomeOf } from "review";
import { splitColumn, valueOf, valuesOf } from "split";
import { adjust, announce, on, open, state } from "state";

const PAGE = 100, NONE = "no outcome";
const compare = (a, b) => typeof a === "number" ? a - b : inOrder(a, b);

const signed = ({ turn, toward }) => toward ? `to ${toward}` : `${turn > 0 ? "+" : ""}${brief(turn, 2)}`;
const COLUMNS = [
  { heading: "Episode", key: (row) => row.name, text: (row) => link(row.name), wraps: true },
  { heading: "Outcome", key: outcomeOf, wraps: true, text: (row) => brief(outcomeOf(row)) + (isCorrected(row) && !labelling ? " ✎" : "") },
  { heading: "Steps", key: (row) => row.steps },
  { heading: "Change", key: (row) => row.change, wraps: true },
  { heading: "Part", key: (row) => row.parting, hint: "The step at which the pair parts" },
  { heading: "Moment", key: (row) => row.main, hint: "The step of the episode's main moment", always: true },
  { heading: "Score", key: (row) => row.change ? undefined : row.score, text: (row) => row.score.toFixed(2), isOfTheStep: true },
  { heading: "Turn", key: (row) => row.change ? undefined : row.turn, text: signed, isOfTheStep: true, wraps: rows.some((row) => row.toward), hint: "How the forecast changes at the moment; up is better" },
  { heading: "✓", key: (row) => row.marks.size || null, text: (row) => `✓${row.marks.size > 1 ? row.marks.size : ""}`, hint: "Confirmed moments", always: true },
].filter((column, at) => at < 2 || column.always || rows.some((row) => column.key(row) !== undefined));

const listed = overview.order.map((index) => rows[index]);
let matching = listed, first = 0, hasChosen = false;

/** Without case, accents or a file's extension. */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().trim().replace(/\s+/g, " ")
  .replace(/\.(MP4|WEBM|AVI|GIF|MOV|MKV|M4V|NP[YZ]|CSV|TSV|PARQUET|H5|HDF5)$/, "");

const kindOf = (row) => overview.choices.length ? brief(outcomeOf(row) ?? NONE, 6) : row.kind;

/** The very name comes first. If no name holds the query, that may be a file's name that holds one. */
function searched(candidates) {
  const wanted = plain(state.search), words = (text) => ` ${text.split(/[^\p{L}\p{N}]+/u).join(" ")} `;
  const holding = candidates.filter((row) => (row.plainName ??= plain(row.name)).includes(wanted));
  if (holding.length) return holding.sort((a, b) => (b.plainName === wanted) - (a.plainName === wanted));
  const held = (part) => candidates.filter((row) => words(wanted).includes(words(part(row.plainName))));
  const whole = held((name) => name), found = whole.length ? whole : held((name) => name.split("/").at(-1));
  return found.sort((a, b) => b.name.length - a.name.length);
}

/** `state.sort` is a column's heading, after a minus if it descends. */
function sorted() {
  const sign = state.sort.startsWith("-") ? -1 : 1, at = COLUMNS.findIndex(({ heading }) => heading === state.sort.replace("-", ""));
  $("#list thead tr").childNodes.forEach((each, place) => { each.ariaSort = place !== at ? null : sign > 0 ? "ascending" : "descending"; });
  if (at < 0) return listed;
  const { key } = COLUMNS[at], lacks = (row) => (key(row) ?? null) === null;
  return listed.toSorted((a, b) => lacks(a) - lacks(b) || (lacks(a) ? 0 : sign * compare(key(a), key(b))));
}

function filter() {
  const column = splitColumn();
  hasChosen = false;
  matching = searched(sorted()).filter((row) => (!state.outcome || kindOf(row) === state.outcome)
    && (!state.group || String(row.group) === state.group)
    && (!column || !state.value || valueOf(row, column) === state.value));
  fillSelect($("#value-filter"), [["", `Any ${column}`], ...(column ? valuesOf(column) : []).map((each) => [each, each])]);
  $("#value-filter").hidden = !column;
  for (const [key, control] of Object.entries(CONTROLS)) if (control.value !== state[key]) control.value = state[key];
  $("#clear").hidden = matching.length === rows.length;
  turnTo(Math.max(matching.indexOf(state.row), 0));
}

function line(row) {
  const cells = COLUMNS.map(({ key, text = key, wraps, isOfTheStep }) => element("td",
    { className: `${wraps ? "wraps" : "number"} ${isOfTheStep && row.main !== row.step ? "moved" : ""}` }, (key(row) ?? null) !== null && text(row)));
  return element("tr", { className: row === state.row ? "shown" : "", onclick: () => open(row) }, ...cells);
}

function turnTo(position) {
  first = position - position % PAGE;
  const page = matching.slice(first, first + PAGE), isPaged = matching.length > PAGE;
  const hadFocus = $("#list tbody").contains(document.activeElement), at = matching.indexOf(state.row);
  $("#list tbody").replaceChildren(...page.map(line));
  if (hadFocus) $("#list .shown button")?.focus({ preventScroll: true });
  $("#position").textContent = at < 0 ? "" : `${at + 1} of ${matching.length}`;
  $("#matches").textContent = `${matching.length} of ${rows.length} episodes` + (isPaged ? `; ${first + 1} to ${first + page.length} listed` : "");
  Object.assign($("#earlier"), { hidden: !isPaged, disabled: first === 0 });
  Object.assign($("#later"), { hidden: !isPaged, disabled: first + PAGE >= matching.length });
}

/** Opens the episode `by` rows further. From one that the filters hide, it opens the first. */
export function move(by) {
  const at = matching.indexOf(state.row), row = matching[at < 0 ? 0 : at + by];
  if (row) open(row);
  announce("moved");
}

/** In the search, the first arrow goes to the best match. */
export function moveInSearch(by) {
  if (hasChosen) move(by);
  else if (matching.length) open(matching[0]);
  hasChosen = true;
}

/** The first from here on, in the list or else anywhere. */
export const nextUnlabelled = () =>
  [...matching.slice(matching.indexOf(state.row) + 1), ...matching, ...listed].find((row) => outcomeOf(row) === null);

const CONTROLS = { search: $("#search"), outcome: $("#outcome-filter"), group: $("#group-filter"), value: $("#value-filter") };
const kinds = new Set([...overview.choices.map((each) => brief(each, 6)), ...rows.map(kindOf)]);
fillSelect(CONTROLS.outcome, [["", "Any outcome"], ...[...kinds].map((kind) => [kind, kind])]);
fillSelect(CONTROLS.group, [["", "Any group"], ...groups.map((group, number) => [number, group.title])]);
CONTROLS.group.hidden = labelling;
for (const [key, control] of Object.entries(CONTROLS)) control.oninput = control.onchange = () => adjust({ [key]: control.value });
for (const { heading, hint } of COLUMNS) {
  const onclick = () => { adjust({ sort: state.sort === heading ? `-${heading}` : heading }); turnTo(0); };
  $("#list thead tr").append(element("th", { onclick }, element("button", { title: hint ?? "" }, heading)));
}
$("#search").onfocus = () => { hasChosen = false; };
$("#clear").onclick = () => adjust({ search: "", outcome: "", group: "", value: "" });
$("#earlier").onclick = () => turnTo(first - PAGE);
$("#later").onclick = () => turnTo(first + PAGE);
$("#previous").onclick = () => move(-1);
$("#next").onclick = () => move(1);
on(["search", "outcome", "group", "column", "value", "sort"], filter);
// A corrected episode stays in the list until the filters change, so that Next goes on from it.
on(["row", "review"], () => turnTo(matching.includes(state.row) ? matching.indexOf(state.row) : first));
on(labelling ? ["moved", "opened"] : ["moved"], () => isNarrow() || $("#list .shown")?.scrollIntoView({ block: "nearest" }));
filter();
