"use strict";
// It runs after the page's own script, whose functions it uses.
addEventListener("DOMContentLoaded", () => {
  const byName = new Map(rows.map((row) => [row.name, { row, moments: [] }]));

  function link(row, step, text) {
    const button = element("button", "tried", text);
    button.onclick = () => {
      if (row !== shown) show(row.index);
      pause();
      seek(step);
      $("#player").scrollIntoView({ block: "nearest" });
    };
    return button;
  }

  for (const [name, step, says] of parsed("tried-moments")) {
    const episode = byName.get(name);
    if (!episode) continue;
    episode.moments.push({ step, says });
    $("#tried").append(link(episode.row, step, `${name} (${brief(episode.row.outcome)}), step ${step}: ${says}`));
  }

  const cards = document.querySelectorAll("#gallery .moment");
  gallery.flatMap((column) => column.moments).forEach(({ index }, at) => {
    const tried = byName.get(rows[index].name).moments.find(({ step }) => step === rows[index].top);
    if (tried) cards[at].append(element("span", "", tried.says));
  });

  const own = Object.assign(element("div"), { id: "tried-here" });
  const listOwn = () => own.replaceChildren(
    ...byName.get(shown.name).moments.map(({ step, says }) => link(shown, step, `step ${step}: ${says}`)));
  $("#timeline").before(own);
  new MutationObserver(listOwn).observe($("#title"), { childList: true });
  listOwn();
});
