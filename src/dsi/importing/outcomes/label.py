"""What a recording's own columns, and the names in its path, say of its outcome."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsi.episodes.record import Array, Outcome
from dsi.importing.keys import is_reward, last_part
from dsi.importing.names import column_key, folded, words_in
from dsi.importing.outcomes.values import NEGATIONS, flag
from dsi.importing.recording import RETURN, SUCCESS, Recording

Offered = dict[str, Outcome | bool]

FLAG_NAMES = ("success", "successes", "is_success")
_NAMES = {
    **dict.fromkeys(("outcome", "outcomes"), "outcome"),
    **dict.fromkeys(FLAG_NAMES, SUCCESS),
    **dict.fromkeys(("episode_returns", "episode_return", "returns", "return"), RETURN),
}
OUTCOME_WORDS = dict.fromkeys(("success", "successes", "successful", "succeeded"), True)
OUTCOME_WORDS |= dict.fromkeys(
    ("failure", "failures", "fail", "fails", "failed", "unsuccessful"), False
)
_BEFORE_NO_OUTCOME = {*NEGATIONS, "from", "after", "before", "until", "to"}
_FIELDS = re.compile(r"--|__|[,;&]|-(?=[^\W\d][\w.]*=)")
_PAIR = re.compile(r"((?:is_)?[^\W\d_][^\W_]*)=(.*?)(?=[-_ ](?:is_)?[^\W\d_][^\W_]*=|$)")


class Label(NamedTuple):
    outcome: Outcome | None
    tags: Mapping[str, str]


def is_outcome(key: str, chosen: str | None) -> bool:
    """Whether the column `key` may give an outcome. `chosen` is --outcome-column."""
    return last_part(key) in _NAMES or is_reward(key) or _is_chosen(key, chosen)


def _is_chosen(key: str, chosen: str | None) -> bool:
    return chosen is not None and column_key(chosen) in (column_key(key), last_part(key))


def offered_by(columns: Mapping[str, Array], chosen: str | None, must_last: bool) -> Offered:
    """From an episode's values in each column, which are one in all or one a step.

    Formats differ on whether success `must_last` to the end, or counts at any step.
    """
    offered: Offered = {}
    order = [*_NAMES, ""]
    for key in sorted(columns, key=lambda k: order.index(last_part(k) * (last_part(k) in _NAMES))):
        if not is_outcome(key, chosen) or not len(values := _filled(columns[key])):
            continue
        name = RETURN if is_reward(key) else _NAMES.get(last_part(key))
        value = _summary(key, values, must_last)
        # A return that changes from step to step may be the one so far or the one to come.
        if name and (name != RETURN or is_reward(key) or (values == values[0]).all()):
            offered.setdefault(name, value)
        if name == SUCCESS and must_last and values.dtype.kind in "biuf":
            offered["ever_success"] = bool(values.any())
        if chosen and _is_chosen(key, chosen) and column_key(chosen) != name:
            offered[column_key(chosen)] = value
    return offered


def _filled(values: Array) -> Array:
    flat = np.ravel(values)
    if flat.dtype.kind in "biuf":
        return flat[~np.isnan(flat)] if flat.dtype.kind == "f" else flat
    texts = [each.decode() if isinstance(each, bytes) else each for each in flat.tolist()]
    return np.array([each for each in texts if each not in (None, "")])


def _summary(key: str, values: Array, must_last: bool) -> Outcome | bool:
    if values.dtype.kind not in "biuf":
        return str(values[-1])
    if is_reward(key):
        return float(values.sum(dtype=np.float64))
    is_named_a_flag = last_part(key) in FLAG_NAMES
    if values.dtype == bool or is_named_a_flag:
        return bool(values[-1] if must_last else values.any())
    return float(values[-1])


def with_labels_from_paths(recordings: list[Recording]) -> list[Recording]:
    """Folders count only below the one that all share, which tells no episode from another."""
    shared = len(Path(os.path.commonpath([each.place.parent for each in recordings])).parts)
    # A first word, as SimplerEnv writes it, tells an outcome only if it is not always the same.
    firsts = {OUTCOME_WORDS.get(word) for r in recordings for word in words_in(r.name)[:1]}
    return [_labelled(r, r.place.parts[shared:], firsts >= {True, False}) for r in recordings]


def _labelled(recording: Recording, parts: tuple[str, ...], may_begin: bool) -> Recording:
    is_in_a_file = recording.home and not recording.members and recording.path.is_file()
    tags = {"folder": recording.place.parents[1 if is_in_a_file else 0].name}
    named: dict[str, bool] = {}
    for part in parts:
        tags |= pairs_in(part)
    tags |= recording.tags
    for part in parts[:-1]:
        if folded(part) in OUTCOME_WORDS:
            named[SUCCESS], tags["folder"] = OUTCOME_WORDS[folded(part)], part
    # A value such as `task=recover_from_failure` is no outcome.
    for part in parts[-2:] if is_in_a_file else parts[-1:]:
        words = words_in(part) or [""]
        is_numbered = re.match(r"[^\W_]+[-_ ](\d|(obj|episode|ep|run)[-_\d])", part)
        if (
            words[0] in OUTCOME_WORDS
            and (may_begin or is_numbered)
            and part[len(words[0]) :][:1] != "="
        ):
            named[SUCCESS] = OUTCOME_WORDS[words[0]]
        is_said = len(words) > 1 and words[-2] not in _BEFORE_NO_OUTCOME
        if is_said and words[-1] in OUTCOME_WORDS and "=" not in _FIELDS.split(part)[-1]:
            named[SUCCESS] = OUTCOME_WORDS[words[-1]]
    for key in FLAG_NAMES:
        if key not in recording.tags and (value := flag(tags.get(key, ""))) is not None:
            named[SUCCESS] = value
            del tags[key]
    return replace(
        recording,
        outcomes={**recording.outcomes, **named, **recording.outcomes},
        tags=tags,
    )


def pairs_in(name: str) -> dict[str, str]:
    """Of `run--success=True--task=pick_up`, and likewise of `run_task=pick_up_success=True`."""
    pairs = {}
    for field in _FIELDS.split(name):
        is_one_pair = field != name and re.fullmatch(r"[^=\d]+=[^=]*", field)
        for key, value in [field.split("=")] if is_one_pair else _PAIR.findall(field):
            denial = re.search(rf"(?<![^\W_])({'|'.join(NEGATIONS)})[-_ ]{re.escape(key)}=", field)
            pairs[column_key(denial[0][:-1] if denial else key)] = value.strip()
    return pairs
