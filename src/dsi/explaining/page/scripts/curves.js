// Curves as SVG, on a unit square.
const MOST_POINTS = 2000;

/** Where a step lies along an episode, from 0 to 1. */
export const place = (step, steps) => (step + 0.5) / steps;

export function range(...curves) {
  let low = Infinity, high = -Infinity;
  for (const values of curves) for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const plot = (...children) => shape("svg", { viewBox: "0 -0.06 1 1.12", preserveAspectRatio: "none" }, ...children);

/** The area between two curves that lie within 0 and 1. */
export function band(low, high, steps) {
  const [under, over] = [low, high].map((values) => curve(values, [0, 1], steps).getAttribute("points").split(" "));
  return shape("polygon", { points: [...under, ...over.reverse()].join(" ") });
}

/** The first of `values` lies at step `first`. A long curve keeps the extremes of each stretch. */
export function curve(values, [low, high], steps, first = 0, attributes = {}) {
  const points = [], stretch = Math.ceil(values.length / MOST_POINTS);
  for (let at = 0; at < values.length; at += stretch) {
    for (const value of new Set(range(values.slice(at, at + stretch)))) {
      points.push(`${place(first + at, steps)},${high > low ? (high - value) / (high - low) : 0.5}`);
    }
  }
  return shape("polyline", { points: points.join(" "), ...attributes });
}
