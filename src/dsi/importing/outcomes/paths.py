"""Outcomes and columns in the names of files and folders."""

import os
import re
from dataclasses import replace
from pathlib import Path

from dsi.importing.names import column_key, folded
from dsi.importing.outcomes.offered import FLAG_NAMES
from dsi.importing.outcomes.values import FLAGS
from dsi.importing.recording import SUCCESS, Recording

OUTCOME_WORDS = dict.fromkeys(("success", "successes", "successful", "succeeded"), True)
OUTCOME_WORDS |= dict.fromkeys(
    ("failure", "failures", "fail", "fails", "failed", "unsuccessful"), False
)
_ENDING = re.compile(rf"(?<![-_. ]no)(?<![-_. ]not)[-_. ]({'|'.join(OUTCOME_WORDS)})$")
_FIELDS = re.compile(r"--|__|[,;&]")
_PAIR = re.compile(r"((?:is_)?[^\W\d_][^\W_]*)=(.*?)(?=[-_ ](?:is_)?[^\W\d_][^\W_]*=|$)")


def with_labels_from_paths(recordings: list[Recording]) -> list[Recording]:
    """Folders count only below the one that all share, which tells no episode from another."""
    shared = len(Path(os.path.commonpath([each.place.parent for each in recordings])).parts)
    return [_labelled(each, each.place.parts[shared:]) for each in recordings]


def _labelled(recording: Recording, parts: tuple[str, ...]) -> Recording:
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
        if (ending := _ENDING.search(folded(part))) and "=" not in _FIELDS.split(part)[-1]:
            named[SUCCESS] = OUTCOME_WORDS[ending[1]]
    for key in FLAG_NAMES:
        if key not in recording.tags and folded(tags.get(key, "")) in FLAGS:
            named[SUCCESS] = FLAGS[folded(tags.pop(key))]
    return replace(
        recording,
        outcomes={**recording.outcomes, **named, **recording.outcomes},
        tags=tags,
    )


def pairs_in(name: str) -> dict[str, str]:
    """Of `run--success=True--task=pick_up`, and likewise of `run_task=pick_up_success=True`."""
    pairs = {}
    for field in _FIELDS.split(name):
        is_one_pair = field != name and field.count("=") == 1 and not field.startswith("=")
        for key, value in [field.split("=")] if is_one_pair else _PAIR.findall(field):
            pairs[column_key(key)] = value.strip()
    return pairs
