// The user's marks and outcomes. The browser keeps them for each episode, under its fingerprints.
import { labelling, overview, rows } from "data";
import { $, clamp } from "dom";
import { announce, open, state } from "state";

const keysOf = (row) => row.prints.map((print) => `dsi-review-${overview.kind}-${print}`);
const CLASSES = labelling ? overview.choices.toSorted() : [];

/** By row: its `marks`, of which some may take back a known one; its `outcomes`; and when it was `saved`. */
const entries = new Map();
const entryOf = (row) => entries.get(row) ?? { marks: [], outcomes: {} };
const undoable = [];

function orWarn(useStorage) {
  try {
    useStorage();
  } catch {
    $("#unsaved").hidden = false;
  }
}

function keep(row, entry) {
  entries.set(row, entry);
  const text = JSON.stringify(entry);
  orWarn(() => keysOf(row).forEach((key) => localStorage.getItem(key) !== text && localStorage.setItem(key, text)));
}

/** The step of a mark that may have been made at another stride, or on another camera. */
function stepOf(row, mark) {
  if (!mark.spans || JSON.stringify([mark.spans, mark.steps]) === JSON.stringify([row.spans, row.steps])) return mark.step;
  const stride = ({ spans: { frame }, steps }) => (frame[1] - frame[0]) / Math.max(steps - 1, 1);
  const countsAlike = Math.abs(mark.spans.frame[1] - row.spans.frame[1]) <= Math.max(stride(mark), stride(row));
  const unit = !countsAlike && mark.spans.time && row.spans.time ? "time" : "frame", [first, last] = row.spans[unit];
  // Of two steps that are as near, it is the earlier, as for dsi explain --truth.
  return clamp(Math.ceil((mark[unit] - first) / (last - first || 1) * (row.steps - 1) - 0.5001), 0, row.steps - 1);
}

/** A row's `marks` are by step. Its `main` step is the detector's, unless they have taken its place. */
function settle(row) {
  row.marks = new Map();
  for (const mark of [...row.known, ...entryOf(row).marks]) {
    if (mark.isWithdrawn) row.marks.delete(stepOf(row, mark));
    else row.marks.set(stepOf(row, mark), mark);
  }
  const distance = (step) => Math.abs(step - (row.step ?? 0));
  row.main = [...row.marks.keys()].sort((a, b) => distance(a) - distance(b))[0] ?? row.step;
}

function load(row) {
  orWarn(() => {
    const [newest] = keysOf(row).map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean).sort((a, b) => b.saved - a.saved);
    if (newest) entries.set(row, newest);
  });
  settle(row);
}

function save(row, entry) {
  keep(row, { ...entry, saved: Date.now() });
  settle(row);
  $("#undo").disabled = !undoable.length;
  announce("review");
}

function change(row, changes) {
  undoable.push({ row, step: state.step, entry: entryOf(row) });
  save(row, { ...entryOf(row), ...changes });
}

export function undo() {
  if (!undoable.length) return;
  const { row, step, entry } = undoable.pop();
  save(row, entry);
  open(row, step);
}

/** Makes the mark, which has a `step`, a `frame` and perhaps a `time`, or takes it back. */
export function toggleMark(row, mark) {
  const others = entryOf(row).marks.filter((each) => stepOf(row, each) !== mark.step);
  const isWithdrawn = row.marks.has(mark.step), isKnown = row.known.some(({ step }) => step === mark.step);
  const own = isWithdrawn && !isKnown ? [] : [{ ...mark, isWithdrawn, spans: row.spans, steps: row.steps }];
  change(row, { marks: [...others, ...own] });
}

/** An outcome holds among the same classes, and only while the page has the one that it replaced. */
const replaced = (row) => JSON.stringify([CLASSES, row.outcome]);

export function outcomeOf(row) {
  const own = entryOf(row).outcomes[replaced(row)];
  return (overview.choices.length ? overview.choices.includes(own) : typeof own === "number") ? own : row.outcome;
}

export const isCorrected = (row) => outcomeOf(row) !== row.outcome;
export const correct = (row, outcome) => change(row, { outcomes: { ...entryOf(row).outcomes, [replaced(row)]: outcome } });

$("#undo").onclick = undo;
addEventListener("storage", () => { rows.forEach(load); announce("review"); }); // from another tab
rows.forEach(load);
entries.forEach((entry, row) => keep(row, entry)); // under the fingerprints that are new on this page too
