// Playing: one clock drives the cursor and every video.
import { $, clamp, fillSelect } from "dom";
import { isLoaded, shown } from "shown";
import { adjust, announce, on, open, state, update } from "state";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 100];
const STEPS_A_SECOND = 10; // where the recording has no times
const LEAD_UP = 1.5, AFTERMATH = 1, FEWEST_STEPS = 3; // of a loop: seconds, and steps on either side

/** `position` is the step with a fraction. `rate` is in steps a second, and 0 while paused. */
export const clock = { position: 0, rate: 0, loop: null };
let request = null, awaited = null;

const hasTimes = () => shown.details.time?.at(-1) > 0;
const timeOf = (step) => hasTimes() ? shown.details.time[step] : step / STEPS_A_SECOND;

export function pause() {
  if (request === null) return;
  cancelAnimationFrame(request);
  request = null;
  $("#play").textContent = "Play";
  Object.assign(clock, { position: state.step, rate: 0, loop: null });
  adjust({});
  announce("clock");
}

/** Around the moment that the step is nearest to, if it lies so near. */
function loopHere() {
  const { main, marks, steps } = state.row, distance = (step) => Math.abs(step - state.step);
  const [moment] = [...marks.keys(), ...shown.details.moments.map(({ step }) => step)].sort((a, b) => distance(a) - distance(b));
  if (main === undefined || !$("#loop input").checked) return null;
  const reach = (seconds) => Math.max(Math.round(seconds * (steps - 1) / timeOf(steps - 1)) || 0, FEWEST_STEPS);
  const first = Math.max(moment - reach(LEAD_UP), 0), last = Math.min(moment + reach(AFTERMATH), steps - 1);
  return first <= state.step && state.step <= last && first < last ? { moment, first, last } : null;
}

export function play() {
  if (!isLoaded() || request !== null) return;
  const loop = clock.loop = loopHere(), end = state.row.steps - 1, { first, last } = loop ?? { first: 0, last: end };
  const isAtTheStart = state.step === last || state.step === loop?.moment;
  let step = isAtTheStart ? first : state.step, time = timeOf(step), before = performance.now();
  const period = timeOf(end) / end;
  const tick = () => {
    const speed = Number($("#speed").value), now = performance.now();
    time += speed * Math.min(now - before, 500) / 1000; // a hidden tab gets no ticks
    before = now;
    if (step === last && time >= timeOf(last) + period) [step, time] = [first, timeOf(first)];
    while (step < last && timeOf(step + 1) <= time) step++;
    update({ step });
    if (step === last && !loop) return pause();
    clock.position = step + (step < last ? (time - timeOf(step)) / (timeOf(step + 1) - timeOf(step)) : 0);
    clock.rate = step < last ? speed / period : 0;
    announce("clock");
    request = requestAnimationFrame(tick);
  };
  request = requestAnimationFrame(tick);
  $("#play").textContent = "Pause";
}

/** Opens the episode, and plays as soon as it can. */
export function watch(row) {
  open(row);
  if (isLoaded()) play();
  else awaited = row;
}

export const toggle = () => request === null ? play() : pause();

export function seek(step) {
  pause();
  adjust({ step: clamp(step, 0, state.row.steps - 1) });
}

$("#play").onclick = toggle;
$("#loop input").onchange = () => { if (request !== null) { pause(); play(); } };
on(["visit"], () => { awaited = null; pause(); });
on(["step", "shown"], () => {
  if (request !== null) return;
  clock.position = state.step;
  announce("clock");
});
on(["shown"], () => {
  $("#play").disabled = !shown.details;
  if (!shown.details) return;
  const speed = $("#speed").value || 1;
  const name = (each) => !hasTimes() ? `${each * STEPS_A_SECOND} steps/s` : each === 1 ? "True speed" : `${each} ×`;
  fillSelect($("#speed"), SPEEDS.map((each) => [each, name(each)]));
  $("#speed").value = speed;
  if (awaited === shown.row) queueMicrotask(play); // once the videos are there
  awaited = null;
});
