"""Puts an episode together from several files: its cameras' videos, and a table or an array."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from dsi.errors import DsiError
from dsi.importing.keys import keys_described, keys_spelled, last_part, observed
from dsi.importing.names import column_key, episode_number, folded, listed
from dsi.importing.outcomes.label import OUTCOME_WORDS
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.recording import Recording, Steps, reading

log = logging.getLogger(__name__)

_BETWEEN = r"[-_. ]"


class _Member(NamedTuple):
    place: PurePath
    """The episode's, below the sources' common folder: the file's without the stream's name."""
    recording: Recording
    """With only the parts that it adds, under their keys in the episode."""


def bundled(recordings: Sequence[Recording], names: Sequence[str]) -> list[Recording] | None:
    """Episodes that have a stream for each of `names`, or None if nothing has one of them.

    A name is that of a folder, a word of a file's name, or a key inside a file.
    """
    root = _root(recordings)
    claims = _claims(recordings, names, root)
    columns = [claims.get(n) or _inside(n, names, recordings, claims, root) for n in names]
    if not all(columns):
        return None
    # Files that have names of their own name the episodes.
    lead = min(columns, key=lambda column: column[0].recording.position is not None)
    places = list({str(member.place): member.place for member in lead}.values())
    found = [_joined(name, column, lead) for name, column in zip(names, columns, strict=True)]
    bundles = [
        _bundle(root / place, {n: f.get(place) for n, f in zip(names, found, strict=True)})
        for place in places
    ]
    for name, column, joined in zip(names, columns, found, strict=True):
        used = {id(member) for member in joined.values()}
        if spare := [member.recording for member in column if id(member) not in used]:
            log.warning("warning: left out, having only %s: %s", name, listed(spare, 3))
    return bundles


def are_told_apart(recordings: Sequence[Recording], names: Sequence[str]) -> bool:
    """Whether `names` are words in the paths of some of `recordings`, or in their own names."""
    claims = _claims(recordings, names, _root(recordings))
    return any(
        len(members) < len(recordings)
        or members[0].place.name not in ("", members[0].recording.place.name)
        for members in claims.values()
    )


def named_after(rows: list[Recording], files: Sequence[Recording]) -> list[Recording]:
    """An array's episodes under the names of the files that they go with, if that is certain."""
    if any(each.position is None for each in rows) or any(each.home for each in files):
        return rows
    root, words = _root([*rows, *files]), stream_names(files)
    lead = [_Member(each.place.relative_to(root), each) for each in files]
    lead = _claims(files, words[:1], root)[words[0]] if words else lead
    try:
        joined = _by_number([_Member(each.place, each) for each in rows], lead)
    except DsiError:
        return rows
    named = [_bundle(root / place, {"": member}) for place, member in joined.items()]
    return named if len(named) == len(rows) else rows


def _root(recordings: Sequence[Recording]) -> Path:
    return Path(os.path.commonpath([_whole(each).parent for each in recordings]))


def _whole(recording: Recording) -> Path:
    """The place of its file, whether that holds one episode or many."""
    is_shared = recording.home and recording.path.suffix
    return recording.place.parent if is_shared else recording.place


def _place(recording: Recording, of_file: PurePath) -> PurePath:
    return of_file / recording.name if recording.home and recording.path.suffix else of_file


def _claims(
    recordings: Sequence[Recording], names: Sequence[str], root: Path
) -> dict[str, list[_Member]]:
    """By name, the files that are called so."""
    claims = defaultdict(list)
    for recording in recordings:
        path = _whole(recording).relative_to(root)
        hits = {n: hit for n in names if (hit := _called(n, path, root, len(names) == 1))}
        # The longest wins, as `wrist_left` does over `left`.
        longest = max((len(label) for label, _ in hits.values()), default=0)
        for name, (label, place) in hits.items():
            if len(label) == longest:
                claims[name].append(_Member(_place(recording, place), _labelled(recording, label)))
    for name, members in claims.items():
        # `ep0_wrist_left` is another camera of `ep0`, if `ep0_left` is there too.
        places = {str(member.place) for member in members}
        claims[name] = [m for m in members if _without_a_word(str(m.place)).isdisjoint(places)]
    return claims


def _without_a_word(place: str) -> set[str]:
    patterns = rf"{_BETWEEN}[^\W\d_]+$", rf"(?<![^/])[^\W\d_]+{_BETWEEN}(?=[^/]+$)"
    return {re.sub(pattern, "", place) for pattern in patterns} - {place}


def _called(name: str, path: PurePath, root: Path, is_alone: bool) -> tuple[str, PurePath] | None:
    """The stream's name and the episode's place, if `name` is a word of `path`."""
    group = name.partition("/")[0]  # the columns of the table `state` are `state/torque`
    for label, word in ((name, name), (group, group), (name, last_part(name))):
        pattern = f"{_BETWEEN}*".join(map(re.escape, re.split(_BETWEEN, word)))
        for depth, part in reversed(list(enumerate(path.parts))):
            found = re.search(rf"(^|{_BETWEEN}+){pattern}({_BETWEEN}+|$)", part, re.IGNORECASE)
            if found:
                between = found[1] if found[2] else ""
                rest = part[: found.start()] + between + part[found.end() :]
                return label, PurePath(*path.parts[:depth], rest, *path.parts[depth + 1 :])
        if is_alone and column_key(root.name) == column_key(word):
            return label, path
    return None


def _labelled(recording: Recording, label: str) -> Recording:
    """Its observations under the name `label`."""
    read = recording.keys or observed(recording.parts) or list(recording.parts)
    is_table = any(part.stream for part in recording.parts.values())
    if len(read) == 1 and not is_table:
        return _only(recording, {label: read[0]})
    own = _only(recording, {f"{label}/{key}": key for key in recording.parts})
    parts = {
        new: part._replace(is_observation=old in read, stream=part.stream and label)
        for old, (new, part) in zip(recording.parts, own.parts.items(), strict=True)
    }
    return replace(own, parts=parts)


def _only(recording: Recording, old_by_new: Mapping[str, str]) -> Recording:
    renamed = recording.renamed(old_by_new)
    return replace(
        renamed, parts={key: renamed.parts[key] for key in old_by_new}, members=(recording,)
    )


def _inside(
    name: str,
    names: Sequence[str],
    recordings: Sequence[Recording],
    claims: Mapping[str, list[_Member]],
    root: Path,
) -> list[_Member]:
    """The files that have a key called `name`. A table's `state` is what other `names` leave."""
    claimed = {id(m.recording.members[0]): m.place for each in claims.values() for m in each}
    members, group = [], name.partition("/")[0]
    for recording in recordings:
        place = claimed.get(id(recording))
        with reading(recording.path):
            if keys := keys_spelled(name, recording.parts):
                own = _only(recording, {key: key for key in keys})
            elif place is None and keys_described(group, recording.parts):
                taken = {key for other in names for key in keys_spelled(other, recording.parts)}
                left = {key: part for key, part in recording.parts.items() if key not in taken}
                usual = tuple(key for key in recording.keys if key in left)
                own = _labelled(replace(recording, parts=left, keys=usual), group)
            else:
                continue
        place = place or _place(recording, _whole(recording).relative_to(root))
        members.append(_Member(place, own))
    return members


def _joined(name: str, column: list[_Member], lead: list[_Member]) -> dict[PurePath, _Member]:
    """By the place of each episode in `lead`, its member in `column`."""
    by_place = defaultdict(list)
    for member in column:
        by_place[folded(str(member.place))].append(member)
    for twins in by_place.values():
        if len(twins) > 1:
            files = listed(member.recording for member in twins)
            raise DsiError(f"{files} may each be the {name} of {twins[0].place}; rename one")
    is_numbered = [each[0].recording.position is not None for each in (column, lead)]
    if is_numbered == [True, False]:
        return _by_number(column, lead)
    index, joined = NameIndex([str(member.place) for member in column]), {}
    for member in lead:
        if same := by_place.get(folded(str(member.place))):
            joined[member.place] = same[0]
    taken = {id(member) for member in joined.values()}
    others = [str(member.place) for member in lead if member.place not in joined]
    for place, position in index.find_all(others).items():
        if id(column[position]) not in taken:
            joined[PurePath(place)] = column[position]
    return joined


def _by_number(column: list[_Member], lead: list[_Member]) -> dict[PurePath, _Member]:
    """An array's episodes have no names, so it goes with the files of its own folder."""
    by_file = defaultdict(list)
    for member in column:
        by_file[member.recording.path].append(member)
    joined = {}
    for file, rows in by_file.items():
        folder = _whole(rows[0].recording).parent
        near = [m for m in lead if len(by_file) == 1 or folder in _whole(m.recording).parents]
        with reading(file):
            for member, position in zip(near, _positions(near, rows), strict=True):
                joined[member.place] = rows[position]
    return joined


def _positions(files: list[_Member], rows: list[_Member]) -> Sequence[int]:
    """The files may be numbered from 0 or from 1, or only be in order. Their lengths tell."""
    numbers = [number for each in files if (number := episode_number(str(each.place))) is not None]
    readings = [
        [number - first for number in numbers]
        for first in (0, 1)
        if len(set(numbers)) == len(files) and {n - first for n in numbers} <= {*range(len(rows))}
    ]
    if len(readings) == 1:
        return readings[0]
    lengths = [each.recording.length for each in rows]
    if not readings and len(files) == len(rows) and max(lengths) - min(lengths) > 1:
        readings = [list(range(len(rows)))]
    fitting = [
        reading
        for reading in readings
        if all(
            abs(f.recording.length - lengths[p]) <= 1 for f, p in zip(files, reading, strict=True)
        )
    ]
    if len(fitting) != 1:
        raise DsiError(
            f"neither numbers nor lengths tell which of its {len(rows)} episodes go with"
            f" {listed((each.place for each in files), 3)}; save a file for each episode"
        )
    return fitting[0]


def _bundle(place: Path, by_name: Mapping[str, _Member | None]) -> Recording:
    members = [member.recording for member in by_name.values() if member]
    first, lacking = members[0], [name for name, member in by_name.items() if not member]
    problems = [f"{first}: no file gives it {listed(lacking)}"] * bool(lacking)
    problems += [each.problem for each in members if each.problem]
    owners = {key: each for each in members for key in each.parts}
    cameras = [each for each in members if any(part.is_camera for part in each.parts.values())]
    return Recording(
        *(place.name, first.path, (cameras or members)[0].length),
        parts={key: each.parts[key] for key, each in owners.items()},
        read=partial(_read, owners),
        keys=first.keys,
        outcomes={key: value for each in members for key, value in each.outcomes.items()},
        tags={key: value for each in members for key, value in each.tags.items()},
        videos={key: each.videos[key] for key, each in owners.items() if key in each.videos},
        home=place.parent,
        members=tuple(members),
        warning=next((each.warning for each in members if each.warning), None),
        problem=next(iter(problems), None),
    )


def _read(owners: Mapping[str, Recording], keys: Sequence[str]) -> dict[str, Steps]:
    read: dict[str, Steps] = {}
    for owner in {id(owners[key]): owners[key] for key in keys}.values():
        with reading(owner.path):
            read |= owner.read([key for key in keys if owners[key] is owner])
    return {key: read[key] for key in keys}


def stream_names(recordings: Sequence[Recording]) -> list[str]:
    """The words in which alone some files' paths differ, as cameras' names do."""
    words = defaultdict(list)
    for whole in dict.fromkeys(map(_whole, recordings)):
        tokens = re.split(rf"/|{_BETWEEN}+", str(whole))
        for position, token in enumerate(tokens):
            if token.isalpha() and folded(token) not in OUTCOME_WORDS:
                words[*tokens[:position], "", *tokens[position + 1 :]].append(token)
    return list(dict.fromkeys(word for each in words.values() if len(each) > 1 for word in each))
