"use strict";
// Names and labels reach the document only as text nodes, never as markup.
const $ = (selector) => document.querySelector(selector);
const parsed = (id) => JSON.parse(document.getElementById(id).textContent);
const { rows, gallery, fps, classes } = parsed("overview");
const video = $("video"), timeline = $("#timeline");
let shown = null, detail = null, step = 0, timer = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const brief = (value) => typeof value === "number" ? String(+value.toPrecision(5)) : value ?? "unknown";
const forecastName = (row) => classes.length ? `chance of ${classes[row.forecastOf]}` : "expected return";
const place = (at, steps) => (at + 0.5) / steps;

function lane(kind, label, values, low, high, marked) {
  const points = values.map((value, at) => `${place(at, values.length)},${(high - value) / (high - low || 1)}`);
  const svg = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  svg.append(shape("polyline", { points: points.join(" ") }));
  if (marked !== undefined) svg.append(shape("line", { x1: marked, x2: marked, y1: 0, y2: 1 }));
  return element("span", `lane ${kind}`, label, svg);
}

const signalLane = (signal, marked) => lane("signal", signal.label, signal.levels, 0, 99, marked);

function forecastLane(row, values) {
  if (classes.length) return lane("forecast", `${forecastName(row)} (0 to 1)`, values, 0, 1);
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  return lane("forecast", `${forecastName(row)} (${brief(low)} to ${brief(high)})`, values, low, high);
}

function show(index) {
  pause();
  shown?.line.classList.remove("shown");
  shown = rows[index];
  shown.line.classList.add("shown");
  detail = parsed(`episode-${index}`);
  $("#title").textContent = shown.outcome === null ? shown.name : `${shown.name}: ${brief(shown.outcome)}`;
  $("#to-top").disabled = shown.top === null;
  $("#no-top").hidden = shown.top !== null;
  $("#lanes").replaceChildren(
    lane("score", "score (0 to 1)", detail.score, 0, 1),
    ...(detail.forecast ? [forecastLane(shown, detail.forecast)] : []),
    ...(detail.signals ?? []).map((signal) => signalLane(signal)),
  );
  timeline.setAttribute("aria-valuemax", shown.steps - 1);
  video.hidden = !detail.clip;
  $("#no-clip").hidden = Boolean(detail.clip || detail.signals);
  if (detail.clip) {
    URL.revokeObjectURL(video.src);
    const bytes = Uint8Array.from(atob(detail.clip), (letter) => letter.charCodeAt(0));
    video.src = URL.createObjectURL(new Blob([bytes], { type: "video/webm" }));
  }
  seek(shown.top ?? 0);
}

function moveCursor(to) {
  step = Math.max(0, Math.min(shown.steps - 1, to));
  timeline.setAttribute("aria-valuenow", step);
  $("#cursor").style.left = `${100 * place(step, shown.steps)}%`;
  const origin = [detail.frame && `frame ${detail.frame[step]}`, detail.time && `${detail.time[step].toFixed(2)} s`];
  $("#readout").textContent = [
    `step ${step}`,
    ...origin,
    `score ${detail.score[step].toFixed(2)}`,
    detail.forecast && `${forecastName(shown)} ${brief(detail.forecast[step])}`,
  ].filter(Boolean).join(" · ");
}

function seek(to) {
  moveCursor(to);
  if (detail.clip) video.currentTime = (step + 0.5) / fps;
}

function pause() {
  clearInterval(timer);
  timer = null;
  video.pause();
  $("#play").textContent = "Play";
}

function play() {
  if (step === shown.steps - 1) seek(0);
  const speed = Number($("#speed").value);
  if (detail.clip) {
    video.playbackRate = speed / fps;
    video.play().catch(pause);
  }
  timer = setInterval(() => {
    moveCursor(detail.clip ? Math.floor(video.currentTime * fps) : step + 1);
    if (step === shown.steps - 1) { pause(); seek(step); }
  }, detail.clip ? 20 : 1000 / speed);
  $("#play").textContent = "Pause";
}

function seekToPointer(event) {
  const box = timeline.getBoundingClientRect();
  if (event.buttons === 1) seek(Math.floor((event.clientX - box.left) / box.width * shown.steps));
}

const names = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => typeof a === "number" && typeof b === "number" ? a - b : names.compare(a ?? "", b ?? "");

function sortBy(heading, sign) {
  for (const each of document.querySelectorAll("th")) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = heading.dataset.key, lacks = (row) => row[key] === null;
  const sorted = [...rows].sort((a, b) => lacks(a) - lacks(b) || sign * compare(a[key], b[key]));
  for (const row of sorted) $("tbody").append(row.line);
  return sorted;
}

function momentCard({ index, stills }) {
  const row = rows[index];
  const pictures = stills.map((src, at) => Object.assign(new Image(), { src, alt: ["before", "top step", "after"][at] }));
  const signals = stills.length ? [] : parsed(`episode-${index}`).signals.slice(0, 3);
  const card = element("button", "moment", ...pictures,
    ...signals.map((signal) => signalLane(signal, place(row.top, row.steps))),
    element("span", "", `${row.name}, step ${row.top}: score ${row.peak.toFixed(2)}`));
  card.onclick = () => { show(index); $("#player").scrollIntoView({ block: "nearest" }); };
  return card;
}

rows.forEach((row, index) => {
  const turn = row.turn === null ? "" : `${row.turn > 0 ? "+" : ""}${brief(+row.turn.toPrecision(2))}`;
  const cells = [row.name, brief(row.outcome), row.steps, row.top ?? "none", row.peak.toFixed(2), turn];
  row.index = index;
  row.line = element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  row.line.tabIndex = 0;
  row.line.onclick = () => show(index);
  row.line.onkeydown = (event) => { if (event.key === "Enter") show(index); };
});
for (const heading of document.querySelectorAll("th")) {
  heading.onclick = () => sortBy(heading, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1);
}
for (const { title, moments } of gallery) {
  $("#gallery").append(element("div", "", element("h3", "", title), element("div", "moments", ...moments.map(momentCard))));
}
if (!gallery.length) $("#gallery").append("No step of any episode stands out.");
$("table").classList.toggle("no-turns", rows.every((row) => row.turn === null));
$("#filter").oninput = ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of rows) row.line.hidden = !`${row.name} ${brief(row.outcome)}`.toLowerCase().includes(wanted);
};
$("#play").onclick = () => { if (timer) { pause(); seek(step); } else play(); };
$("#to-top").onclick = () => { pause(); seek(shown.top); };
$("#speed").onchange = () => { if (timer) { pause(); play(); } };
timeline.onpointerdown = timeline.onpointermove = seekToPointer;
timeline.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move) { event.preventDefault(); pause(); seek(step + move); }
};
show(sortBy($("th[data-key=peak]"), -1)[0].index);
