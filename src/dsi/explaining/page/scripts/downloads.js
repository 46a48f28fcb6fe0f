// The review as the CSV files that `dsi explain` reads.
import { byName, labelling, overview, rows } from "data";
import { $, element } from "dom";
import { isCorrected, outcomeOf } from "review";
import { on } from "state";

/** A leading apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value, separator) {
  const text = String(value ?? ""), isNumber = /^[-+]([\d.,]+(e[-+]?\d+)?)?$/i.test(text);
  const guarded = /^([\t\r]|'?[=+\-@]|'')/.test(text) && !isNumber ? `'${text}` : text;
  return /[";|\t\r\n]/.test(guarded) || guarded.includes(separator) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function download(name, lines, separator = ",") {
  const text = lines.map((line) => `${line.map((each) => cell(each, separator)).join(separator)}\r\n`).join("");
  element("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
}

/** Frames, unlike steps, mean the same at any stride, and times do on any camera. */
const marks = () => rows.flatMap((row) =>
  [...row.marks].sort(([a], [b]) => a - b).map(([, { frame, time }]) => [row.name, frame, time]));

$("#download-truth").onclick = () => {
  const width = marks().some(([, , time]) => time !== undefined) ? 3 : 2;
  download("truth.csv", [["episode", "frame", "time"], ...marks()].map((line) => line.slice(0, width)));
};

/** For outcomes that came from no sheet. Every import adds the tag `folder` by itself. */
function newSheet() {
  const tags = new Set(rows.flatMap((row) => [...row.tags.keys()]));
  const columns = [...new Set(["episode", "outcome", ...tags])].filter((key) => key && key !== "folder");
  return { separator: ",", decimal: ".", columns, name: "episode", outcome: "outcome", lines: [[null, columns]] };
}

/** A part of the user's sheet must not be taken for the whole. */
const outcomesFile = overview.sheet?.isPart ? "outcomes-of-this-page.csv" : "outcomes.csv";

/** The user's own sheet, in which only the changed outcomes differ, and with the episodes that it lacked. */
$("#download-outcomes").onclick = () => {
  const { separator, decimal, columns, name, outcome, lines } = overview.sheet ?? newSheet(), at = columns.indexOf(outcome);
  const spellings = new Map(lines.filter(([about]) => byName.has(about)).map(([about, cells]) => [byName.get(about).outcome, cells[at]]));
  const spelled = (value) => spellings.get(value) ?? (typeof value === "number" ? String(value).replace(".", decimal) : value);
  const own = lines.map(([about, cells]) => {
    const row = byName.get(about);
    return row && isCorrected(row) ? cells.with(at, spelled(outcomeOf(row))) : cells;
  });
  const listed = new Set(lines.map(([about]) => about));
  const added = rows.filter((row) => !listed.has(row.name)).map((row) =>
    columns.map((key) => key === name ? row.name : key === outcome ? spelled(outcomeOf(row)) : row.tags.get(key)));
  download(outcomesFile, [...own, ...added], separator);
};

function count() {
  const known = rows.filter((row) => outcomeOf(row) !== null).length;
  const done = labelling ? `${known} of ${rows.length}` : `${rows.filter(isCorrected).length} changed`;
  Object.assign($("#download-truth"), { textContent: `↓ truth.csv (${marks().length})`, disabled: !marks().length });
  Object.assign($("#download-outcomes"), { textContent: `↓ ${outcomesFile} (${done})`, disabled: !known });
}

on(["review"], count);
count();
