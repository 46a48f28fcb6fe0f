// The score, the forecast and the signals over an episode's steps.
import { seek } from "clock";
import { band, curve, place, plot, range } from "curves";
import { overview } from "data";
import { $, brief, clamp, element, percent } from "dom";
import { isLoaded, nearestMoment, shown } from "shown";
import { on, state } from "state";

const FEW_SIGNALS = 4, TICK_PIXELS = 90, DRAG_PIXELS = 10;
const COLOURS = ["blue", "pink", "amber", "red", "faint", "ink"];

let readouts = [], drawnFor, pressed, showsAll = false;

/** Enough digits to tell a thousandth of the scale. */
function precise(value, [low, high]) {
  const decimals = 3 - Math.floor(Math.log10(high - low || Math.abs(high) || 1));
  return String(+value.toFixed(clamp(decimals, 0, 20)));
}

/** Each of `curves` has a `name` and `values`, and perhaps the partner's `others`. */
function lane(kind, curves, fixedScale, remark) {
  const steps = shown.row.steps, shift = shown.partner?.shift ?? 0;
  const beside = curves[0].others?.slice(Math.max(shift, 0), Math.max(steps + shift, 0)) ?? [];
  const scale = fixedScale ?? range(beside, ...curves.map((each) => each.values));
  const text = (value) => fixedScale ? value.toFixed(2) : precise(value, scale);
  const readout = (className, read) => {
    const made = element("span", { className });
    readouts.push(() => { made.textContent = read(state.step); });
    return made;
  };
  const labels = curves.map(({ name, values, colour }) =>
    element("span", {}, element("b", { style: colour ? `color: ${colour}` : "" }, name), " ", readout("value", (step) => text(values[step]))));
  const other = beside.length > 0 && readout("partner", (step) => {
    const value = curves[0].others[step + shift];
    return value === undefined ? "" : `(${shown.partner.row.name}: ${text(value)})`;
  });
  return element("div", { className: `lane ${kind}` },
    element("div", {}, ...labels, other, remark && element("span", { className: "cause" }, remark),
      element("span", { className: "scale" }, scale.map((end) => precise(end, scale)).join(" to "))),
    plot(curve(beside, scale, steps, Math.max(-shift, 0), { class: "partner" }),
      ...curves.map(({ values, colour }) => curve(values, scale, steps, 0, colour ? { style: `--stroke: ${colour}` } : {}))));
}

/** Of two classes one curve tells all. Of more, each has its own. */
function forecastLane() {
  const { classes, bestClass } = overview, { forecasts } = shown.details;
  const drawn = classes.length > 2 ? [...classes.keys()] : [bestClass ?? classes.length - 1];
  const curves = drawn.map((at, turn) => ({
    name: classes.length ? `probability of ${classes[at]}` : "expected return",
    values: forecasts[at],
    others: drawn.length === 1 ? shown.partner?.details.forecasts[at] : undefined,
    colour: `var(--${COLOURS[turn % COLOURS.length]})`,
  }));
  return lane("forecast", curves, classes.length ? [0, 1] : undefined);
}

/** What dsi rewind measured, with its interval. */
function measuredLane([values, low, high]) {
  const made = lane("measured", [{ name: "measured probability of success", values }], [0, 1]);
  const interval = element("span", { className: "interval" });
  readouts.push(() => { interval.textContent = `(${low[state.step].toFixed(2)} to ${high[state.step].toFixed(2)})`; });
  made.querySelector(".value").after(" ", interval);
  made.querySelector("svg").prepend(band(low, high, shown.row.steps));
  return made;
}

/** Those that moved the forecast at the moment come first. */
function signalLanes(moment) {
  const { signals } = shown.details, shares = new Map((moment?.causes ?? []).map((cause) => [cause.name, cause.share]));
  const names = [...signals.keys()].sort((a, b) => (shares.get(b) ?? 0) - (shares.get(a) ?? 0));
  Object.assign($("#more"), { hidden: names.length <= FEW_SIGNALS, textContent: showsAll ? "Fewer signals" : `All ${names.length} signals` });
  return names.slice(0, showsAll ? undefined : FEW_SIGNALS).map((name) => lane("signal",
    [{ name, values: signals.get(name), others: shown.partner?.details.signals.get(name) }], undefined,
    shares.has(name) && `${percent(shares.get(name))} of the turn at step ${moment.step}`));
}

function draw() {
  const { score, differs, measured, forecasts } = shown.details;
  readouts = [];
  drawnFor = nearestMoment();
  const lanes = [
    ...score ? [lane("score", [{ name: "score", values: score }], [0, 1])] : [],
    ...differs ? [lane("differs", [{ name: "what tells A from B", values: differs }], [0, 1])] : [],
    ...measured ? [measuredLane(measured)] : [],
    ...forecasts.length ? [forecastLane()] : [],
    ...signalLanes(drawnFor),
  ];
  $("#lanes").replaceChildren(...lanes.length ? lanes : [element("div", { className: "lane" }, element("div", {}, "timeline"), plot())]);
  $("#timeline").setAttribute("aria-valuemax", shown.row.steps - 1);
}

const at = (step) => `left: ${100 * place(step, shown.row.steps)}%`;

const secondsAt = (step, { time, start } = shown.details) => time && `${brief(+(start + time[step]).toFixed(3), 12)} s`;

/** Ticks at round steps. */
function drawAxis() {
  const steps = shown.row.steps, least = Math.max(steps * TICK_PIXELS / $("#axis").clientWidth, 1);
  const every = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const ticks = Array.from({ length: Math.ceil(0.93 * steps / every) }, (_, number) => number * every);
  $("#axis").replaceChildren(...ticks.map((step) => element("span", { style: at(step) }, [step || "step 0", secondsAt(step)].filter(Boolean).join(" · "))));
}

function drawMarks() {
  $("#marks").replaceChildren(...shown.details.moments.map(({ step }) => element("div", { style: at(step) })),
    ...[...shown.row.marks.keys()].map((step) => element("div", { className: "confirmed", style: at(step) })));
}

function moveCursor() {
  const { frame } = shown.details, step = state.step;
  $("#cursor").style.cssText = at(step);
  $("#timeline").setAttribute("aria-valuenow", step);
  $("#readout").textContent = [`step ${step}`, frame[step] !== step && `frame ${frame[step]}`, secondsAt(step)].filter(Boolean).join(" · ");
  for (const readout of readouts) readout();
}

function seekAt({ clientX }) {
  const box = $("#timeline").getBoundingClientRect();
  seek(Math.floor((clientX - box.left) / box.width * state.row.steps));
}

$("#timeline").onclick = seekAt;
$("#timeline").onpointerdown = (event) => { pressed = event; };
// A finger that moves up or down is scrolling the page.
$("#timeline").onpointermove = (event) => {
  if (event.buttons !== 1 || !pressed) return;
  const [across, along] = [event.clientX - pressed.clientX, event.clientY - pressed.clientY].map(Math.abs);
  if (event.pointerType === "mouse" || across > Math.max(along, DRAG_PIXELS)) seekAt(event);
};
addEventListener("resize", () => isLoaded() && drawAxis());
$("#more").onclick = () => { showsAll = !showsAll; draw(); moveCursor(); };
on(["shown"], () => {
  $("#timeline").hidden = $("#readout").hidden = $("#more").hidden = !shown.details;
  if (shown.details) { draw(); drawAxis(); drawMarks(); moveCursor(); }
});
on(["step"], () => {
  if (!isLoaded()) return;
  // Only on a moment itself, since lanes that change places during play could not be followed.
  if (nearestMoment()?.step === state.step && nearestMoment() !== drawnFor) draw();
  moveCursor();
});
on(["review"], () => isLoaded() && drawMarks());
