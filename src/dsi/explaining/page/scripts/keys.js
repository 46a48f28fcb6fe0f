// The keys work wherever the focus is, but for those that type into a field.
import { seek, toggle } from "clock";
import { $ } from "dom";
import { move, openFirst } from "list";
import { choose, confirmStep, nextMoment } from "player";
import { state } from "state";

const LONG_STEP = 10;
const ONCE = [..." c123456789"]; // a key that is held down must not label one episode after another

const ANYWHERE = {
  n: () => move(1), j: () => move(1), p: () => move(-1), k: () => move(-1),
  " ": toggle, m: nextMoment, c: confirmStep, "/": () => $("#search").focus(),
  arrowright: (event) => seek(state.step + (event.shiftKey ? LONG_STEP : 1)),
  arrowleft: (event) => seek(state.step - (event.shiftKey ? LONG_STEP : 1)),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => choose(digit - 1)])),
};
const IN_A_FIELD = { escape: ({ target }) => target.blur(), enter: ({ target }) => target.blur() };
const IN_THE_SEARCH = {
  ...IN_A_FIELD, arrowdown: () => move(1), arrowup: () => move(-1),
  enter: ({ target }) => { target.blur(); openFirst(); },
};

function actionOf(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return undefined;
  const keys = { search: IN_THE_SEARCH, number: IN_A_FIELD }[event.target.type] ?? ANYWHERE;
  return keys[event.key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && ONCE.includes(event.key))) action(event);
}, true);
// Firefox presses a focused button when Space comes up.
addEventListener("keyup", (event) => { if (event.key === " " && actionOf(event)) event.preventDefault(); }, true);
