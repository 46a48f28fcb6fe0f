// The review as the CSV files that `dsi explain` reads.
import { labelling, rows } from "data";
import { $, element } from "dom";
import { confirmedFrame, isCorrected, outcomeOf } from "review";
import { on } from "state";

/** A leading apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value) {
  const text = String(value ?? "");
  const guarded = /^[=+\-@\t\r']/.test(text) && !/^-[\d.]+(e[-+]?\d+)?$/.test(text) ? `'${text}` : text;
  return /[",;|\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function download(name, lines) {
  const text = lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
  element("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
}

const confirmed = () => rows.filter((row) => confirmedFrame(row) !== undefined);

// Frames, unlike steps, mean the same at any stride.
$("#download-truth").onclick = () =>
  download("truth.csv", [["episode", "frame"], ...confirmed().map((row) => [row.name, confirmedFrame(row)])]);

$("#download-outcomes").onclick = () => {
  const columns = [...new Set(rows.flatMap((row) => [...row.tags.keys()]))].filter((key) => key !== "episode" && key !== "outcome");
  const lines = rows.map((row) => [row.name, outcomeOf(row), ...columns.map((key) => row.tags.get(key))]);
  download("outcomes.csv", [["episode", "outcome", ...columns], ...lines]);
};

function count() {
  const known = rows.filter((row) => outcomeOf(row) !== null).length;
  const done = labelling ? `${known} of ${rows.length}` : `${rows.filter(isCorrected).length} changed`;
  Object.assign($("#download-truth"), { textContent: `↓ truth.csv (${confirmed().length})`, disabled: !confirmed().length });
  Object.assign($("#download-outcomes"), { textContent: `↓ outcomes.csv (${done})`, disabled: !known });
}

on(["review"], count);
count();
