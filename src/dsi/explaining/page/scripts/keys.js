// The keys work wherever the focus is, but for those that the focused control needs.
import { seek, toggle } from "clock";
import { $ } from "dom";
import { move, moveInSearch } from "list";
import { chooseByKey, confirmStep, nextMoment } from "player";
import { undo } from "review";
import { adjust, state } from "state";

const LONG_STEP = 10;
const ONCE = [..." cu123456789"]; // a key that is held down must not label one episode after another
const PRESSED_BY_SPACE = ":is(button, summary, [type=checkbox]):not(#list tbody *)";

const ANYWHERE = {
  n: () => move(1), j: () => move(1), p: () => move(-1), k: () => move(-1),
  " ": toggle, m: nextMoment, c: confirmStep, u: undo,
  "/": () => { $("#search").focus(); $("#search").select(); },
  arrowright: (event) => seek(state.step + (event.shiftKey ? LONG_STEP : 1)),
  arrowleft: (event) => seek(state.step - (event.shiftKey ? LONG_STEP : 1)),
  home: () => seek(0), end: () => seek(Infinity),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => chooseByKey(digit - 1)])),
};
const leave = ({ target }) => target.blur();
const IN_A_FIELD = {
  "select-one": { escape: leave },
  number: { escape: leave, enter: leave },
  search: {
    arrowdown: () => moveInSearch(1), arrowup: () => moveInSearch(-1),
    enter: (event) => { leave(event); moveInSearch(0); },
    escape: (event) => { leave(event); adjust({ search: "" }); },
  },
};

function actionOf({ ctrlKey, metaKey, altKey, isComposing, key, target }) {
  if (ctrlKey || metaKey || altKey || isComposing || (key === " " && target.matches(PRESSED_BY_SPACE))) return undefined;
  return (IN_A_FIELD[target.type] ?? ANYWHERE)[key.toLowerCase()];
}

let isPointing = false;
addEventListener("pointerdown", () => { isPointing = true; }, true);
addEventListener("keydown", (event) => {
  isPointing = false;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && ONCE.includes(event.key))) action(event);
}, true);
// Firefox presses a focused button when Space comes up.
addEventListener("keyup", (event) => { if (event.key === " " && actionOf(event)) event.preventDefault(); }, true);
// A control that the mouse has used gives the keys back.
for (const [type, controls] of [["click", PRESSED_BY_SPACE], ["change", "select"]]) {
  addEventListener(type, () => { if (isPointing && document.activeElement.matches(controls)) document.activeElement.blur(); });
}
