"""Puts the page together."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsi.episodes.outcomes import class_name
from dsi.episodes.record import as_text
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.failures import Kinds
from dsi.explaining.footage import Footage, Imported
from dsi.explaining.page import media
from dsi.explaining.page.details import Details
from dsi.explaining.page.overview import card_of, identity, rows_of
from dsi.importing.names import listed
from dsi.runtime.files import atomic_output


def write_page(
    path: Path,
    source: Imported,
    episodes: EpisodeStore,
    found: Explanation | None,
    choices: Sequence[str] = (),
) -> None:
    """Without an explanation it is a page for labelling, which offers the outcomes `choices`."""
    rows = rows_of(episodes, found)
    places = {name: index for index, name in enumerate(episodes.names)}
    groups, kinds = found.groups if found else [], Kinds.of(episodes)
    examples = {places[n]: group.moments[n].step for group in groups for n in group.examples}
    in_list = [places[name] for group in groups for name in group.episodes]
    # Unlabelled episodes come first, so that a second page has those that a full one left out.
    in_list = in_list or sorted(places.values(), key=lambda n: episodes.outcomes[n] is not None)
    foremost = _with_partners(list(examples), rows)
    order = _with_partners([*examples, *in_list], rows)
    with atomic_output(path) as scratch, ExitStack() as open_files:
        details = Details(episodes, _footage(source, episodes, open_files), found)
        body = open_files.enter_context(
            tempfile.TemporaryFile("w+", encoding="utf-8", dir=scratch.parent)
        )
        # The details come last in the page, which works while they load. Its head tells of them.
        body.writelines(details.scripts(order, examples, set(foremost)))
        classes = list(next(iter(found.scores.values())).chances) if found else []
        overview = {
            "identity": identity(episodes),
            "labelling": found is None,
            "rows": rows,
            "order": in_list,
            "groups": [card_of(each, found, places, details.stills) for each in groups if found],
            "bestKind": kinds.best,
            "classes": list(map(class_name, classes)),
            "bestClass": found.model.data.best if found and classes else 0,
            "choices": list(choices) or _outcomes(episodes, kinds),
            "clipFps": media.CLIP_FPS,
        }
        head = templates().get_template("page.html")
        page = head.generate(
            title=_title(source, path),
            found=found,
            meanings=MEANINGS,
            caveat=CAVEAT,
            warnings=episodes.provenance["warnings"],
            notes=details.notes(),
            overview=overview,
            modules=_modules(),
            details=body,
        )
        body.seek(0)
        with scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(page)


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _title(source: Imported, page: Path) -> str:
    """Each source with its folder. Episodes from memory go by the folder of the outputs."""
    paths = [each.resolve() for each in source.paths]
    own = next((each.name for each in page.resolve().parents if each.name[:1] != "."), "")
    return as_text(listed((Path(path.parent.name, path.name) for path in paths), 3) or own)


def _footage(source: Imported, episodes: EpisodeStore, files: ExitStack) -> Footage | None:
    """None if there is none, or if the recordings have gone since they were imported."""
    shapes = (episodes.stream_shapes | episodes.shown_shapes).values()
    if any(len(each) == 3 for each in shapes) or source.options.encoder or source.may_have_frames():
        with suppress(DsiError):
            return Footage(source, episodes.provenance["import"].get("ranges", {}), files)
    return None


def _with_partners(indices: list[int], rows: list[dict[str, Any]]) -> list[int]:
    pairs = ([index, *rows[index].get("partner", ())[:1]] for index in indices)
    return list(dict.fromkeys(index for pair in pairs for index in pair))


def _outcomes(episodes: EpisodeStore, kinds: Kinds) -> list[Any]:
    """Those to which an outcome may be corrected, the best first. None for returns."""
    known = sorted({each for each in episodes.outcomes if each is not None})
    if len(known) > 2 and not isinstance(known[0], str):
        return []
    known.sort(key=lambda each: class_name(each) != kinds.best)
    return known + ["failure"] * (len(known) == 1 and isinstance(known[0], str))


def _modules() -> dict[str, str]:
    """A page on disk may not load modules from files, so an import map holds their text."""
    scripts = sorted((files(__package__) / "scripts").iterdir(), key=lambda each: each.name)
    return {
        each.name.removesuffix(".js"): "data:text/javascript,"
        + quote(each.read_text("utf-8"), safe=" =(){}[],.:;+*/|?!$`")
        for each in scripts
        if each.name.endswith(".js")
    }
