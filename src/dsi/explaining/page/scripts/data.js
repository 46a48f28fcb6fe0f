// What the Python side wrote. An episode's details are parsed only when it is shown.
const parsed = (id) => JSON.parse(document.getElementById(id).textContent);

export const overview = parsed("overview");
export const { rows, groups } = overview, labelling = overview.kind === "labelling";
rows.forEach((row, index) => Object.assign(row, { index, tags: new Map(row.tags) }));
export const byName = new Map(rows.map((row) => [row.name, row]));

export const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
export const numbers = (text) => new Float32Array(bytes(text).buffer);

/** Null if the page had no room for them. */
export async function detailsOf(row) {
  const id = `episode-${row.index}`;
  // They lie at the end of the page, which may still be loading.
  while (document.readyState === "loading" && !document.getElementById(id)?.nextSibling) {
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
  if (!document.getElementById(id)) return null;
  const stored = parsed(id);
  const time = stored.time ?? stored.clips?.find((clip) => clip.time)?.time;
  return {
    start: 0,
    ...stored,
    time: time && numbers(time),
    score: stored.score && numbers(stored.score),
    differs: stored.differs && numbers(stored.differs),
    measured: stored.measured?.map(numbers),
    forecasts: (stored.forecasts ?? []).map(numbers),
    moments: stored.moments ?? [],
    signals: new Map((stored.signals ?? []).map(([name, low, high, levels]) =>
      [name, Float64Array.from(new Uint16Array(bytes(levels).buffer), (level) => low + (high - low) * level / 65535)])),
    clips: (stored.clips ?? []).map((clip) => ({ ...clip, frames: numbers(clip.frames) })),
  };
}
