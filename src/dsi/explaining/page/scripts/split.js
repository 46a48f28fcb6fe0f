// The groups, counted for each value of a column such as the task.
import { groups, overview, rows } from "data";
import { $, element, inOrder, link, percent } from "dom";
import { adjust, on, state, visit } from "state";

const MOST_VALUES = 200;

export const valueOf = (row, column) => row.tags.get(column) || "(none)";
export const valuesOf = (column) => [...new Set(rows.map((row) => valueOf(row, column)))].sort(inOrder);

const columns = [...new Set(rows.flatMap((row) => [...row.tags.keys()]))].filter((column) => {
  const count = new Set(rows.map((row) => valueOf(row, column))).size;
  return count > 1 && count <= Math.min(MOST_VALUES, rows.length / 2);
});

/** The task, unless the user has chosen otherwise. */
export const splitColumn = () => columns.find((column) => column === (state.column || "task"));

function line(column, value, failing) {
  const own = rows.filter((row) => valueOf(row, column) === value);
  const shows = (text, group) => link(text, () => {
    visit({ value, group, outcome: "", search: "" });
    $("#list").scrollIntoView({ block: "start" });
  });
  const known = own.filter((row) => row.outcome !== null), failed = known.filter((row) => row.kind !== overview.bestKind);
  // The groups share a cell, since a column for each would not fit.
  const counts = failing.map((number) => {
    const count = own.filter((row) => row.group === number).length;
    return count > 0 && shows(`${groups[number].title}: ${count}`, String(number));
  });
  return element("tr", {}, element("td", {}, element("div", {}, value)), element("td", { className: "number" }, shows(String(own.length), "")),
    overview.bestKind && element("td", { className: "number" }, known.length ? percent(failed.length / known.length) : ""),
    element("td", {}, ...counts));
}

function draw() {
  const column = splitColumn();
  $("#column").value = column ?? "";
  if (!column) return $("#split .scroll").replaceChildren();
  const failing = [...groups.keys()].filter((number) => groups[number].kind !== overview.bestKind);
  const headings = [column, "All", overview.bestKind && `Not ${overview.bestKind}`, "Groups"];
  $("#split .scroll").replaceChildren(element("table", {},
    element("tr", {}, ...headings.filter(Boolean).map((text) => element("th", {}, text))),
    ...valuesOf(column).map((value) => line(column, value, failing))));
}

$("#split").hidden = !columns.length;
$("#column").append(...columns.map((column) => element("option", { value: column }, column)));
$("#column").onchange = ({ target }) => adjust({ column: target.value || "-", value: "" });
on(["column"], draw);
draw();
