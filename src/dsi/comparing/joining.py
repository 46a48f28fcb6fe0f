"""Reads the recordings of two agents alike, into one episode file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dsi.detectors.data import named_success
from dsi.episodes.outcomes import class_name, success_among
from dsi.episodes.pictures import scales_in
from dsi.episodes.record import OPTIONAL_PER_STEP, Array, Episode, Outcome, as_outcome
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.explaining.footage import Imported
from dsi.importing.importer import write_import
from dsi.importing.names import folded, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.joining import Outcomes, UnknownSuccess
from dsi.importing.outcomes.values import as_classes, is_number, number

AGENTS = "A", "B"


class Side(NamedTuple):
    """One agent's recordings."""

    agent: str
    title: str
    source: Imported
    episodes: EpisodeStore


def read_both(
    sources: Sequence[list[Any]],
    titles: Sequence[str],
    outcomes: Sequence[Outcomes | None],
    options: ImportOptions,
    folder: Path,
    open_files: ExitStack,
) -> list[Side]:
    """The second is scaled as the first was, and both get the same stride."""
    sides, chosen = list[Side](), options
    for agent, given, title, own in zip(AGENTS, sources, titles, outcomes, strict=True):
        file = folder / f"{agent}-{options.stride}.h5"
        try:
            write_import(given, file, own, chosen, compress=False)
        except UnknownSuccess:  # the other agent may have it, or it is a return
            write_import(given, file, own, chosen.model_copy(update={"success": None}), False)
        episodes = open_files.enter_context(EpisodeStore(file))
        if not any(each is not None for each in episodes.outcomes):
            raise DsiError(f"{title}: no episode has an outcome; give --outcomes for both agents")
        sides.append(Side(agent, title, Imported(given, chosen), episodes))
        record = episodes.provenance["import"]
        settled = {key: record[key] for key in ("rate", "blank_size") if key in record}
        settled["ranges"] = options.ranges | scales_in(episodes.provenance)
        chosen = ImportOptions.parse(options.model_dump(exclude_defaults=True) | settled, "options")
    strides = [side.episodes.provenance["import"]["stride"] for side in sides]
    if strides[0] == strides[1] or all("time" in side.episodes.origin(0) for side in sides):
        return sides
    if options.stride:
        raise DsiError(f"{listed(titles)}: were imported with the strides {listed(strides)}")
    coarser = options.model_copy(update={"stride": max(strides)})
    return read_both(sources, titles, outcomes, coarser, folder, open_files)


def write_joined(
    path: Path, sides: Sequence[Side], tags: Sequence[dict[str, str]], success: str | None
) -> None:
    """Each episode is named after its agent, as `A/run1`, and gains its `tags`."""
    outcomes, success = _common_outcomes(sides, success)
    warnings = [f"{x.agent}: {each}" for x in sides for each in x.episodes.provenance["warnings"]]
    record = sides[0].episodes.provenance["import"] | {"success": success}
    episodes = (each for side in sides for each in _alike(side, sides))
    with episode_writer(path, {"import": record, "warnings": warnings}, compress=False) as add:
        for episode, outcome, more in zip(episodes, outcomes, tags, strict=True):
            add(replace(episode, outcome=outcome, tags={**episode.tags, **more}))


def _common_outcomes(
    sides: Sequence[Side], named: str | None
) -> tuple[list[Outcome | None], str | None]:
    """In one spelling, with the class that is the success. A `named` number divides returns."""
    subject, given = listed(x.title for x in sides), [o for x in sides for o in x.episodes.outcomes]
    if len({type(each) for each in given if each is not None}) > 1:
        raise DsiError(f"{subject}: one has class names as its outcomes, and the other numbers")
    spellings = {folded(each): each for each in reversed(given) if isinstance(each, str)}
    spelled = [spellings[folded(each)] if isinstance(each, str) else each for each in given]
    found = next(filter(None, (named_success(side.episodes) for side in sides)), None)
    unified, found = as_classes(spelled, "outcome", found)
    outcomes = list(map(as_outcome, unified))
    classes = sorted({each for each in outcomes if each is not None})
    if not isinstance(classes[0], str):
        if named and is_number(named) and (found is None or len(classes) > 2):
            least = number(named, "." if "." in named else ",")
            return [x if x is None else as_outcome(float(x) >= least) for x in outcomes], None
        if len(classes) != 2 and not named:  # a lone number is a flag
            return [x if classes[1:] or x is None else as_outcome(bool(x)) for x in outcomes], None
    if (success := success_among(classes, found or named)) is not None:
        return outcomes, class_name(success)
    if classes == ["failure"] and not named:
        return outcomes, None
    raise DsiError(
        f"{subject}: none of the outcomes {listed(map(class_name, classes))} is known to be the"
        " success; name it, or the lowest return that is one, with --success"
    )


def _alike(side: Side, sides: Sequence[Side]) -> Iterator[Episode]:
    """With the streams of the first agent, and without what only one of the two has."""
    first, own = sides[0].episodes, side.episodes
    read = _matching(own.stream_shapes, first.stream_shapes)
    if len(read) < max(len(own.stream_shapes), len(first.stream_shapes)):
        raise DsiError(
            f"{side.title}: has {_in_words(own)}, but {sides[0].title} has {_in_words(first)};"
            " choose what both have with --keys, or give frames one --size"
        )
    shown = {
        key: key
        for key, shape in own.shown_shapes.items()
        if all(each.episodes.shown_shapes.get(key) == shape for each in sides)
    }
    columns = {key: _columns(side, sides[0], key, name) for key, name in (read | shown).items()}
    examples = [each.episodes[0] for each in sides]
    lacking = [k for k in OPTIONAL_PER_STEP if any(getattr(x, k) is None for x in examples)]
    for index, episode in enumerate(own):
        values: dict[str, Array] = own.streams(index) | own.shown(index)
        streams, others = (
            {key: values[name][..., columns[key]] for key, name in each.items()}
            for each in (read, shown)
        )
        yield Episode(
            streams.pop(UNNAMED) if list(streams) == [UNNAMED] else None,  # type: ignore[arg-type]
            name=f"{side.agent}/{episode.name}",
            seed=episode.seed,
            tags=episode.tags,
            streams=streams,
            shown=others,
            signal_names={k: v for k, v in first.signal_names.items() if k in columns},
            **{key: getattr(episode, key) for key in OPTIONAL_PER_STEP if key not in lacking},
        )


def _matching(own: dict[str, Any], wanted: dict[str, Any]) -> dict[str, str]:
    """By each `wanted` stream, the `own` one of its shape and name. A lone one needs no name."""
    names = [*own] if len(own) == len(wanted) == 1 else [*wanted]
    return {key: x for key, x in zip(wanted, names, strict=True) if own.get(x) == wanted[key]}


def _columns(side: Side, first: Side, key: str, name: str) -> list[int] | slice:
    """Signals that both have named are taken by name."""
    given = [folded(each) for each in side.episodes.signal_names.get(name, ())]
    wanted = [folded(each) for each in first.episodes.signal_names.get(key, ())]
    if given == wanted or not all(x and not x[0].endswith("[0]") for x in (given, wanted)):
        return slice(None)
    if sorted(given) != sorted(wanted):
        raise DsiError(f"{side.title}: has {listed(given)}, but {first.title} has {listed(wanted)}")
    return list(map(given.index, wanted))


def _in_words(episodes: EpisodeStore) -> str:
    return listed(f"{key} {shape}" for key, shape in episodes.stream_shapes.items())
