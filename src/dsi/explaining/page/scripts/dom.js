// Names and labels reach the document only as text nodes, never as markup.
export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const link = (text, onclick) => element("button", { className: "link", onclick }, text);

/** `options` are pairs of a value and its text. */
export function fillSelect(select, options) {
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
}

/** A picture, with a frame around the region that moved the forecast. */
export function framed(picture, ...others) {
  const box = element("span", { className: "region", hidden: true });
  const whole = element("span", { className: "picture" }, picture, box, ...others);
  whole.mark = (region) => {
    box.hidden = !region;
    ["left", "top", "width", "height"].forEach((side, at) => box.style.setProperty(side, `${100 * region?.[at]}%`));
  };
  return whole;
}

export const brief = (value, digits = 4) =>
  typeof value === "number" ? String(+value.toPrecision(digits)) : value ?? "none";
export const percent = (share) => `${Math.round(100 * share)}%`;
export const inOrder = new Intl.Collator("en", { numeric: true }).compare;
export const isNarrow = () => matchMedia("(max-width: 55.99rem)").matches;
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
