// Playing: one clock drives the cursor and every video.
import { $, clamp, fillSelect } from "dom";
import { isLoaded, shown } from "shown";
import { adjust, announce, on, state, update } from "state";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 100];
const STEPS_A_SECOND = 10; // where the recording has no times

/** `position` is the step with a fraction. `rate` is in steps a second, and 0 while paused. */
export const clock = { position: 0, rate: 0 };
let request = null;

const hasTimes = () => shown.details.time?.at(-1) > 0;
const timeOf = (step) => hasTimes() ? shown.details.time[step] : step / STEPS_A_SECOND;

export function pause() {
  if (request === null) return;
  cancelAnimationFrame(request);
  request = null;
  $("#play").textContent = "Play";
  Object.assign(clock, { position: state.step, rate: 0 });
  adjust({});
  announce("clock");
}

export function play() {
  if (!isLoaded() || request !== null) return;
  const last = state.row.steps - 1;
  if (state.step === last) update({ step: 0 });
  let time = timeOf(state.step), before = performance.now();
  const tick = () => {
    const speed = Number($("#speed").value), now = performance.now();
    let step = state.step;
    time += speed * Math.min(now - before, 500) / 1000; // a hidden tab gets no ticks
    before = now;
    while (step < last && timeOf(step + 1) <= time) step++;
    update({ step });
    if (step === last) return pause();
    clock.position = step + (time - timeOf(step)) / (timeOf(step + 1) - timeOf(step));
    clock.rate = speed * last / timeOf(last);
    announce("clock");
    request = requestAnimationFrame(tick);
  };
  request = requestAnimationFrame(tick);
  $("#play").textContent = "Pause";
}

export const toggle = () => request === null ? play() : pause();

export function seek(step) {
  pause();
  adjust({ step: clamp(step, 0, state.row.steps - 1) });
}

$("#play").onclick = toggle;
on(["visit"], pause);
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
});
