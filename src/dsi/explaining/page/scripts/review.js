// The user's confirmed moments and corrected outcomes. The browser keeps them between visits.
import { overview } from "data";
import { $ } from "dom";
import { announce } from "state";

const KEY = `dsi-review-${overview.identity}`;

/** By name: the confirmed `frame`, and the `outcome` that replaces the one that it `was`. */
let entries = new Map();

function load() {
  try {
    entries = new Map(JSON.parse(localStorage.getItem(KEY)));
  } catch {
    $("#unsaved").hidden = false;
  }
}

function save(row, changes) {
  entries.set(row.name, { ...entries.get(row.name), ...changes });
  try {
    localStorage.setItem(KEY, JSON.stringify([...entries]));
  } catch {
    $("#unsaved").hidden = false;
  }
  announce("review");
}

export const confirmedFrame = (row) => entries.get(row.name)?.frame;
export const confirm = (row, frame) => save(row, { frame });

/** A correction lapses once the page is written with another outcome than the one it corrected. */
export function outcomeOf(row) {
  const entry = entries.get(row.name);
  return entry?.was === row.outcome ? entry.outcome : row.outcome;
}

export const isCorrected = (row) => outcomeOf(row) !== row.outcome;
export const correct = (row, outcome) => save(row, { outcome, was: row.outcome });

addEventListener("storage", () => { load(); announce("review"); }); // from another tab
load();
