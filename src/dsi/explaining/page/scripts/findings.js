// The groups, each with its count, its usual time and its clearest examples.
import { watch } from "clock";
import { curve, place, plot, range, shape } from "curves";
import { groups, numbers, overview, rows } from "data";
import { $, element, framed, link, percent } from "dom";
import { on, open, state, visit } from "state";
import { triedAt } from "verified";

function picture({ index, stills, region, values, scale, curve: name }) {
  if (stills) {
    const pair = ["before", "after"].map((when, at) => framed(element("img", { src: stills[at], alt: "" }), element("small", {}, when)));
    pair[1].mark(region);
    return pair;
  }
  const points = numbers(values), x = place(rows[index].step ?? -rows[index].steps, rows[index].steps);
  const mark = shape("line", { x1: x, x2: x, y1: -1, y2: 2 });
  return [element("span", { className: "hint" }, name), plot(mark, curve(points, scale ?? range(points), points.length))];
}

function example(each) {
  const row = rows[each.index], tried = triedAt(row).get(row.step);
  const remark = element("small", { className: "tried" });
  const drawRemark = () => { remark.textContent = row.main !== row.step ? `moved to step ${row.main}` : tried ?? ""; };
  const onclick = () => {
    $("#loop input").checked = true;
    if (row.main === undefined) open(row);
    else watch(row);
  };
  on(["review"], drawRemark);
  drawRemark();
  return element("button", { className: "example", title: row.name, onclick }, ...picture(each), element("span", {}, row.name), remark);
}

function card(group, number) {
  const total = groups.reduce((sum, each) => sum + (each.kind === group.kind ? each.count : 0), 0);
  const choose = () => {
    const row = rows[overview.order.find((index) => rows[index].group === number)];
    visit(state.group === String(number) ? { group: "" }
      : { group: String(number), outcome: "", search: "", value: "", row, step: row.main ?? 0 });
  };
  const count = total > group.count ? `${group.count} of ${total} (${percent(group.count / total)})` : `${total}`;
  const made = element("article", { className: "group" },
    element("h3", {}, link(group.title, choose), element("span", {}, count)),
    element("div", { className: "share", hidden: total === group.count, style: `--share: ${percent(group.count / total)}` }),
    element("p", {}, overview.shifts?.[group.title] && element("b", {}, `${overview.shifts[group.title]} `), group.says),
    element("div", { className: "examples" }, ...group.examples.map(example)));
  on(["group"], () => made.classList.toggle("chosen", state.group === String(number)));
  return made;
}

const hasFailures = overview.bestKind && rows.some((row) => row.outcome !== null && row.kind !== overview.bestKind);
$("#findings h2").textContent = hasFailures ? "What went wrong" : "Where the episodes differ";
$("#gallery").append(...groups.map(card));
