"""How well the page's groups and attributions match what is known: python -m benchmarks.findings"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import mode

import numpy as np
from sklearn.metrics import adjusted_rand_score

import dsi
from benchmarks import planted_places
from benchmarks.field.tasks import TASKS

_TOLERANCE = 1
_MIXES = {"drop": (26, 8), "misalign": (12, 24), "bump": (15, 15), "": (87, 93)}


def groups(task: str, spans: Sequence[slice]) -> None:
    """Failures without a moment count too, as the group that the page gives them."""
    episodes = TASKS[task].first(max(span.stop for span in spans))
    for span in spans:
        found, kinds = dsi.explain(episodes[span]), {e.name: e.tags["kind"] for e in episodes}
        failures = [group.episodes for group in found.groups if group.outcome == "failure"]
        pairs = [(kinds[name], number) for number, names in enumerate(failures) for name in names]
        agreement = adjusted_rand_score(*zip(*pairs, strict=True))
        print(
            f"{task}, episodes {span.start} to {span.stop - 1}: {len(pairs)} failures in groups of"
            f" {list(map(len, failures))}; adjusted Rand index {agreement:.2f}"
        )


def mixes() -> None:
    """`dsi compare` on two sets of Fetch's episodes, with known counts of each fault."""
    by_kind = defaultdict(list)
    for episode in TASKS["fetch-state"].first(300):
        by_kind[episode.tags["kind"] if episode.outcome == "failure" else ""].append(episode)
    a = [each for kind, (count, _) in _MIXES.items() for each in by_kind[kind][:count]]
    b = [each for kind, (_, count) in _MIXES.items() for each in by_kind[kind][-count:]]
    found, kinds = dsi.compare(a, b), {e.name: e.tags["kind"] for e in a + b}
    for group in (each for each in found.explanation.groups if each.title in found.groups):
        kind = mode(kinds[name.partition("/")[2]] for name in group.episodes)
        truly = "{} to {}".format(*_MIXES[kind])
        print(f"{group.title}, mostly {kind}: {found.groups[group.title].says}; truly {truly}")


def places(make: Callable[[int, int], Iterable[dsi.Episode]], count: int) -> None:
    """Of the episodes with a cause, those with a moment on it, and those with it in first place."""
    episodes = list(make(count, 2))
    found, caused = dsi.explain(episodes), 0
    hits, areas = [], []
    for episode in episodes:
        caused += len(causes := np.flatnonzero(episode.truth["cause"]))
        for step, each in found.attributions[episode.name].items():
            if len(causes) and abs(step - causes[0]) <= _TOLERANCE:
                hits.append(bool(each) and _is_the_cause(each[0], episode.tags))
                areas += [c.region.width * c.region.height for c in each[:1] if c.region]
    area = f"; a region covers {np.mean(areas):.0%} of the picture" if areas else ""
    print(
        f"{make.__name__}: {caused} episodes with a cause, {len(hits)} with a"
        f" moment on it, {sum(hits)} of those right{area}"
    )


def _is_the_cause(found, tags) -> bool:
    if found.region is None:
        return found.signal == int(tags["signal"])
    left, top, width, height = found.region
    return left <= float(tags["x"]) <= left + width and top <= float(tags["y"]) <= top + height


_HUNDREDS = [slice(0, 100), slice(100, 200), slice(200, 300)]
MEASURES = {
    "fetch-state": partial(groups, "fetch-state", [*_HUNDREDS, slice(0, 300)]),
    "fetch-scene": partial(groups, "fetch-scene", _HUNDREDS[1:2]),
    "fetch-mixes": mixes,
    "cue-signal": partial(places, planted_places.cue_signal, 200),
    "quiet-signal": partial(places, planted_places.quiet_signal, 200),
    "sensors": partial(places, planted_places.sensors, 99),
    "cue": partial(places, planted_places.cue, 200),
    "square": partial(places, planted_places.square, 400),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(MEASURES)}")
    for name in parser.parse_args().names or MEASURES:
        MEASURES[name]()
