"""What each command does."""

import json
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from dsi.detectors.registry import method_module
from dsi.runtime.files import prepare_output
from dsi.runtime.sources import source_digest


def explain(options: Namespace) -> None:
    from dsi.explaining.api import explain

    explanation = explain(
        _source(options),
        options.outcomes,
        output=options.output,
        group=options.group,
        folds=options.folds,
        seeds=options.seeds,
        seed=options.seed,
        settings=dict(options.set),
        options=_import_options(options),
        method=options.method,
        truth=options.truth,
        tolerance=options.tolerance,
        false_alarms=options.false_alarms,
        teach=options.teach,
    )
    print(explanation)
    print(f"wrote {options.output / 'report.html'}, with the moments, scores, checks and model")


def compare(options: Namespace) -> None:
    from dsi.comparing.api import compare

    lists = options.outcomes or [None, None]
    comparison = compare(
        options.a,
        options.b,
        lists[0] if len(lists) == 1 else lists,
        output=options.output,
        group=options.group,
        seed=options.seed,
        settings=dict(options.set),
        options=_import_options(options),
    )
    print(comparison)
    print(f"wrote {options.output / 'report.html'}; it and compare.csv have every pair")


def demo(options: Namespace) -> None:
    from dsi.demo.tour import tour

    print(f"\nOpen {tour(options.output)} in a browser. It has what the recordings alone tell.")
    print("rewind.html, beside it, has what the simulator measured.")


def label(options: Namespace) -> None:
    from dsi.explaining.outputs import write_labelling_page

    classes = [each.strip() for each in (options.classes or "").split(",") if each.strip()]
    chosen = _import_options(options)
    write_labelling_page(options.sources, options.output, options.outcomes, classes, chosen)
    print(f"wrote {options.output}; open it in a browser, and download outcomes.csv from it")


def export(options: Namespace) -> None:
    from dsi.explaining.clips import ClipOptions, export_clips

    given = {key: getattr(options, key) for key in ClipOptions.model_fields}
    chosen = ClipOptions.parse({key: each for key, each in given.items() if each is not None}, "")
    output = options.output or options.folder / "clips"
    count = export_clips(options.folder, output, chosen)
    print(f"wrote {count} clip{'s' * (count != 1)} to {output}; clips.csv lists them")


def verify(options: Namespace) -> None:
    from dsi.simulating.verifying.api import verify

    print(verify(options.folder, **_simulation(options, "tries", "width", "moments")))
    print(f"wrote {options.folder / 'verify.json'}; it and the page have every moment")


def rewind(options: Namespace) -> None:
    from dsi.simulating.rewinding.api import page_in, rewind

    given = _simulation(options, "output", "rescuer", "rollouts", "noise", "videos")
    print(rewind(options.sources, **given))
    print(f"wrote {page_in(options.output)}; it and rewind.csv have every failure")


def _simulation(options: Namespace, *own: str) -> dict[str, Any]:
    """The options that were given, of those that both commands have and of their `own`."""
    keys = "env", "policy", "outcome", "episodes", "success", "limit", "seed", "workers", *own
    given = {key: value for key in keys if (value := getattr(options, key)) is not None}
    return given | {"env_arguments": dict(options.env_argument)}


def import_(options: Namespace) -> None:
    from dsi.episodes.summary import in_words
    from dsi.importing.importer import import_episodes

    chosen = _import_options(options)
    import_episodes(options.sources, options.output, options.outcomes, options=chosen)
    print(in_words(_summary(options.output)))
    print(f"wrote {options.output}")


def info(options: Namespace) -> None:
    from dsi.episodes.summary import in_words

    facts = _summary(options.episodes)
    print(json.dumps(facts, indent=1) if options.json else in_words(facts))


def fit(options: Namespace) -> None:
    from dsi.detectors.api import fit_to_file
    from dsi.detectors.base import MODEL_FORMAT
    from dsi.explaining.fitting import as_episode_file

    inputs = *options.sources, *filter(None, [options.outcomes])
    prepare_output(options.output, *inputs, kind=MODEL_FORMAT.file_kind)
    code = source_digest(method_module(options.method))
    settings = dict(options.set)
    with as_episode_file(_source(options), options.outcomes, _import_options(options)) as file:
        fit_to_file(file, options.output, options.method, options.seed, settings, code)
    print(f"wrote {options.output}")


def score(options: Namespace) -> None:
    from dsi.episodes.scores import SCORES_FILE

    if options.output:
        prepare_output(options.output, options.model, *options.sources, kind=SCORES_FILE)
        _score(options, options.output)
        print(f"wrote {options.output}")
        return
    with tempfile.TemporaryDirectory() as folder:
        _score(options, file := Path(folder, "scores.csv"))
        with file.open(encoding="utf-8") as rows:
            shutil.copyfileobj(rows, sys.stdout)


def _score(options: Namespace, output: Path) -> None:
    from dsi.detectors.api import load_model
    from dsi.explaining.fitting import score_recordings

    detector = load_model(options.model)
    detector.change_scoring(dict(options.set))
    score_recordings(detector, _source(options), _import_options(options), output)


def _source(options: Namespace) -> Path | list[Path]:
    sources: list[Path] = options.sources
    return sources[0] if len(sources) == 1 else sources


def _import_options(options: Namespace) -> dict[str, Any]:
    from dsi.importing.options import ImportOptions

    return {
        key: value
        for key in ImportOptions.model_fields
        if (value := getattr(options, key, None)) is not None and value is not False
    }


def _summary(path: Path) -> dict[str, Any]:
    from dsi.episodes.store import EpisodeStore
    from dsi.episodes.summary import summary

    with EpisodeStore(path) as episodes:
        return summary(episodes)
