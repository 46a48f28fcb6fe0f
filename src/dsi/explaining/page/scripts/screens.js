// The cameras of the episode and of its partner. Each video follows the clock.
import { clock } from "clock";
import { bytes, overview } from "data";
import { $, brief, clamp, element, fillSelect, framed } from "dom";
import { outcomeOf } from "review";
import { isLoaded, nearestMoment, shown } from "shown";
import { on, state } from "state";

const SLOWEST = 0.1, FASTEST = 8; // rates at which browsers play; beyond them a video is stepped
const MOST_DRIFT = 0.4; // seconds; less is caught up by playing faster or slower
const REGION_SHARE = 0.05; // of the episode: so near its moment, a region is drawn

let screens = [];

function screenOf(clip, shift, isOwn, isNamed) {
  const src = URL.createObjectURL(new Blob([bytes(clip.video)], { type: "video/webm" }));
  const video = element("video", { src, muted: true, playsInline: true, preload: "auto" });
  video.style.aspectRatio = clip.size.join("/");
  const screen = { ...clip, video, shift, isOwn, picture: framed(video, isNamed && element("small", {}, clip.camera)) };
  video.onloadeddata = video.onseeked = () => follow(screen);
  screens.push(screen);
  return screen.picture;
}

function pane({ row, details, shift = 0 }) {
  const clips = details.clips.filter((clip) => !$("#camera").value || clip.camera === $("#camera").value);
  if (!clips.length) return "";
  const shape = clips[0].size[0] / clips[0].size[1];
  const isStacked = shown.partner && clips.length === 2 && shape > 1.2 && innerHeight > 900;
  const columns = isStacked ? 1 : Math.min(clips.length, shown.partner ? 2 : 3);
  const style = `--columns: ${columns}; --shape: ${shape * columns / Math.ceil(clips.length / columns)}`;
  const pictures = clips.map((clip) => screenOf(clip, shift, row === shown.row, details.clips.length > 1));
  return element("figure", {}, element("div", { className: "cameras", style }, ...pictures), element("figcaption", {}));
}

function drawCaptions() {
  const { row, partner } = shown, [own, other] = document.querySelectorAll("figcaption");
  const title = (each) => `${each.name}: ${brief(outcomeOf(each))}`;
  if (!other) return;
  own.textContent = title(row);
  other.textContent = title(partner.row) + (row.partnerIs ? "" : ", the most similar");
}

function draw() {
  for (const { video } of screens) {
    URL.revokeObjectURL(video.src);
    video.removeAttribute("src");
    video.load(); // frees its decoder
  }
  screens = [];
  $("#screens").replaceChildren(...shown.details ? [pane(shown), shown.partner && pane(shown.partner)].filter(Boolean) : []);
  drawCaptions();
  $("#screens").classList.toggle("several", screens.length > 2);
  followAll();
}

function follow({ video, frames, shift }) {
  const last = frames.length - 1, position = clamp(clock.position + shift, 0, last), step = Math.floor(position);
  const frame = frames[step] + (position - step) * (frames[Math.min(step + 1, last)] - frames[step]);
  const rate = clock.rate * (frames[last] - frames[0]) / last / overview.clipFps;
  if (!video.readyState || video.seeking) return;
  if (rate >= SLOWEST && rate <= FASTEST && position > 0 && position < last) {
    const behind = (frame / overview.clipFps - video.currentTime) / rate;
    if (Math.abs(behind) > MOST_DRIFT) video.currentTime = frame / overview.clipFps;
    const wanted = clamp(rate * (1 + 3 * behind), SLOWEST, 2 * FASTEST);
    if (Math.abs(wanted / video.playbackRate - 1) > 0.1) video.playbackRate = wanted;
    if (video.paused && !video.ended) video.play().catch(() => {}); // a pause may overtake it
  } else {
    const middle = (Math.floor(frame) + 0.5) / overview.clipFps;
    const wasPlaying = !video.paused; // on a busy machine its picture then lags behind its time
    video.pause();
    if (wasPlaying || Math.abs(video.currentTime - middle) > 0.005) video.currentTime = middle;
  }
}

function followAll() {
  if (!isLoaded()) return;
  const moment = nearestMoment();
  const isNear = moment && Math.abs(moment.step - state.step) <= Math.max(REGION_SHARE * state.row.steps, 1);
  for (const screen of screens) {
    follow(screen);
    screen.picture.mark(screen.isOwn && isNear && moment.causes?.find((cause) => cause.name === screen.camera)?.region);
  }
}

$("#camera").onchange = draw;
on(["shown"], () => {
  const cameras = (shown.details?.clips ?? []).map((clip) => clip.camera), chosen = $("#camera").value;
  fillSelect($("#camera"), [["", "All cameras"], ...cameras.map((camera) => [camera, camera])]);
  Object.assign($("#camera"), { hidden: cameras.length < 2, value: cameras.includes(chosen) ? chosen : "" });
  draw();
});
on(["review"], drawCaptions);
on(["clock"], followAll);
