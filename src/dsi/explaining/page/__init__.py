"""report.html: one file that needs no other, and no network."""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsi.runtime.files import atomic_output

CLIP_FPS = 25
"""Only a way to count frames. The page sets the speed."""

Head = tuple[Mapping[str, Any], Mapping[str, Any]]
"""The overview that the scripts read, and the variables of page.html."""


def templates(package: str) -> Environment:
    """Those in `package`. They escape all text."""
    environment = Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def details_script(index: int, details: Mapping[str, Any]) -> str:
    """What the page parses once it shows the episode in that row."""
    content = json.dumps(details, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="episode-{index}">{content}</script>\n'


def write_document(path: Path, scripts: Iterable[str], head: Callable[[], Head]) -> None:
    """The `scripts` come last in the page, which works while they load.

    They are made first, so that the `head` can tell what they left out.
    """
    with (
        atomic_output(path) as scratch,
        tempfile.TemporaryFile("w+", encoding="utf-8", dir=scratch.parent) as body,
    ):
        body.writelines(scripts)
        body.seek(0)
        overview, variables = head()
        page = (
            templates(__name__)
            .get_template("page.html")
            .generate(
                {"found": None, "rewound": None, "compared": None, **variables},
                overview={**overview, "clipFps": CLIP_FPS},
                modules=_modules(),
                details=body,
            )
        )
        with scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(page)


def _modules() -> dict[str, str]:
    """A page on disk may not load modules from files, so an import map holds their text."""
    scripts = sorted((files(__name__) / "scripts").iterdir(), key=lambda each: each.name)
    return {
        each.name.removesuffix(".js"): "data:text/javascript,"
        + quote(each.read_text("utf-8"), safe=" =(){}[],.:;+*/|?!$`")
        for each in scripts
        if each.name.endswith(".js")
    }
