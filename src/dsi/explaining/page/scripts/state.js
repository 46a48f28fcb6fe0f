// What the user is looking at. It lives in the address, so it can be sent, and Back restores it.
import { byName } from "data";
import { $ } from "dom";

const FILTERS = ["search", "outcome", "group", "column", "value", "sort"];
const WRITE_EVERY = 150; // milliseconds: browsers refuse a history that changes too often

export const state = { row: null, step: null, ...Object.fromEntries(FILTERS.map((key) => [key, ""])) };

const listeners = [];
let pendingWrite = null;

/** Calls `listener` whenever one of `keys` has changed. */
export const on = (keys, listener) => listeners.push({ keys, listener });

export function announce(...changed) {
  for (const { keys, listener } of listeners) if (keys.some((key) => changed.includes(key))) listener();
}

/** Changes the state, but not the address. */
export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  announce(...changed);
}

/** A small change, which Back skips. */
export function adjust(changes) {
  update(changes);
  if (pendingWrite) return;
  write("replaceState");
  pendingWrite = setTimeout(() => { pendingWrite = null; write("replaceState"); }, WRITE_EVERY);
}

/** A change that Back undoes. */
export function visit(changes) {
  write("replaceState");
  announce("visit");
  update(changes);
  write("pushState");
}

export function open(row, step = row.main ?? 0) {
  visit({ row, step });
  announce("opened");
}

/** `fallback` is the episode for an address that names none of this page. */
export function followAddress(fallback) {
  const read = () => {
    const given = new URLSearchParams(location.hash.slice(1));
    const named = byName.get(given.get("episode")), row = named ?? fallback;
    const typed = named ? parseInt(given.get("step")) : NaN;
    const step = typed >= 0 ? Math.min(typed, row.steps - 1) : row.main ?? 0;
    announce("visit");
    update({ row, step, ...Object.fromEntries(FILTERS.map((key) => [key, given.get(key) ?? ""])) });
    if (!given.has("episode")) return;
    if (!named) $("#notice").textContent = `This page has no episode “${given.get("episode")}”. It shows ${row.name} instead.`;
    announce("opened", "moved");
  };
  addEventListener("hashchange", read);
  read();
}

on(["visit"], () => $("#notice").replaceChildren());

function write(method) {
  const filters = FILTERS.filter((key) => state[key]).map((key) => [key, state[key]]);
  const address = `#${new URLSearchParams([["episode", state.row.name], ["step", state.step], ...filters])}`;
  if (address !== location.hash) history[method](null, "", address);
}
