"""The page of `dsi explain`, on which each episode plays beside its pair."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from dsi.comparing.joining import Side
from dsi.comparing.pairs import PAIR_TAG
from dsi.comparing.result import Comparison, Pair
from dsi.episodes.store import EpisodeStore
from dsi.explaining.footage import Footage, Origin, Take, footage_of
from dsi.explaining.page import media
from dsi.explaining.page.details import Details
from dsi.explaining.page.writer import rows_of, write_rows
from dsi.runtime.files import Kind

PAGE_FILE = Kind.starting("page of compare", r"<!doctype html>.*?<title>[^<]*: compared</title>")


class _BothFootages:
    """Finds an episode's cameras among the recordings of its agent."""

    def __init__(self, by_agent: Mapping[str, Footage | None]) -> None:
        self.by_agent = by_agent

    def cameras(self, name: str, origin: Origin) -> dict[str, list[Take]]:
        agent, _, own = name.partition("/")
        return footage.cameras(own, origin) if (footage := self.by_agent[agent]) else {}

    def is_video(self, name: str) -> bool:
        agent, _, own = name.partition("/")
        return bool((footage := self.by_agent[agent]) and footage.is_video(own))


def write_page(
    path: Path,
    sides: Sequence[Side],
    episodes: EpisodeStore,
    compared: Comparison,
    pairs: Mapping[tuple[int, int], Pair],
) -> None:
    """The list begins with one episode of each of the `pairs`: the failure, if there is one."""
    found, names = compared.explanation or compared.behaviour, episodes.names
    rows = rows_of(episodes, found, [[episodes.digest[:16] + name] for name in names])
    for row in rows:
        row["tags"] = [tag for tag in row["tags"] if tag[0] != PAIR_TAG]
    leads, extras = [], {}
    for (a, b), pair in pairs.items():
        leads.append(a if pair.change == "fixed" else b)
        for own, other in (a, b), (b, a):
            row = rows[own]
            row |= {"change": pair.change, "parting": pair.parting_step}
            row |= {
                "partner": [other, row.get("step", 0)],
                "partnerIs": f"its pair, {names[other]}",
            }
            row["tags"].append(("change", pair.change))
    if compared.behaviour.verdict != "no-evidence" and compared.explanation:
        for index, name in enumerate(names):
            extras[index] = {"differs": media.numbers(compared.behaviour.scores[name].score)}
    places = {name: index for index, name in enumerate(names)}
    in_groups = (places[name] for group in found.groups for name in group.episodes)
    order = list(dict.fromkeys([*leads, *in_groups]))
    shifts = {title: f"From A to B, these {each.says}." for title, each in compared.groups.items()}
    with ExitStack() as held:
        footages = {x.agent: held.enter_context(footage_of(x.source, x.episodes)) for x in sides}
        details = Details(episodes, _BothFootages(footages), found, extras)
        overview = {"kind": "compared", "shifts": shifts, "choices": []}
        head = {"title": " and ".join(compared.sources), "state": "compared", "compared": compared}
        write_rows(path, details, rows, order, overview, head)
