"""What each command does."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from dsi.detectors.registry import method_module
from dsi.runtime.files import prepare_output
from dsi.runtime.sources import source_digest


def explain(options: Namespace) -> None:
    from dsi.explaining.api import explain

    explanation = explain(
        options.sources[0] if len(options.sources) == 1 else options.sources,
        options.outcomes,
        output=options.output,
        group=options.group,
        folds=options.folds,
        seeds=options.seeds,
        seed=options.seed,
        settings=dict(options.set),
        options=_import_options(options),
    )
    print(explanation)
    print(f"wrote {options.output / 'report.html'}, with scores.csv, checks.json and the model")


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
    prepare_output(options.output, options.episodes)
    from dsi.detectors.api import fit_to_file

    code = source_digest(method_module(options.method))
    settings = dict(options.set)
    fit_to_file(options.episodes, options.output, options.method, options.seed, settings, code)
    print(f"wrote {options.output}")


def score(options: Namespace) -> None:
    prepare_output(options.output, options.model, options.episodes)
    from dsi.detectors.api import load_model, score_to_file

    score_to_file(load_model(options.model), options.episodes, options.output)
    print(f"wrote {options.output}")


def _import_options(options: Namespace) -> dict[str, Any]:
    from dsi.importing.options import ImportOptions

    return {
        key: value
        for key in ImportOptions.model_fields
        if (value := getattr(options, key)) is not None
    }


def _summary(path: Path) -> dict[str, Any]:
    from dsi.episodes.store import EpisodeStore
    from dsi.episodes.summary import summary

    with EpisodeStore(path) as episodes:
        return summary(episodes)
