"""Chooses among the parts of a recording."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dsi.errors import DsiError
from dsi.importing.names import column_key, listed
from dsi.importing.options import ImportOptions
from dsi.importing.recording import Part, Recording

ACTIONS = ("action", "actions", "acts")
REWARDS = ("rewards", "rews", "reward")

_CLOSE_UP = re.compile("wrist|hand|gripper|depth|seg")
_VECTORS = ("obs", "observation", "observations", "state", "states", "signals", "table", "array")
_FRAMES = ("obs", "observation", "observations", "video", "frames")


def last_part(key: str) -> str:
    """Of `observation.images.top`: `top`."""
    return re.split(r"[./]", column_key(key))[-1]


def is_reward(key: str) -> bool:
    return last_part(key) in REWARDS


def default_keys(parts: Mapping[str, Part]) -> tuple[str, ...]:
    """The first camera that shows the whole scene, or else every vector that is observed."""
    observed = [key for key, part in parts.items() if part.is_observation]
    cameras = [key for key in observed if parts[key].is_camera]
    return tuple(sorted(cameras, key=lambda key: bool(_CLOSE_UP.search(key)))[:1] or observed)


def with_chosen_keys(recording: Recording, options: ImportOptions) -> Recording:
    """Rewards move to the page, since they give the outcome away."""
    keys = _resolved(options.keys, recording.parts) or recording.keys
    shown = _resolved(options.show, recording.parts) or (() if options.keys else recording.shown)
    if options.keys and (both := [key for key in keys if key in shown]):
        raise DsiError(f"{both[0]!r} is in both --keys and --show")
    read = tuple(key for key in keys if key not in shown and not is_reward(key))
    shown += tuple(key for key in keys if key not in (*read, *shown))
    if not read:
        if options.keys:
            raise DsiError("rewards are never an input; name observations in --keys")
        if not recording.parts:
            raise DsiError("holds no observations")
        raise DsiError(f"choose the observations among {listed(recording.parts, 50)} with --keys")
    return replace(recording, keys=read, shown=shown)


def _resolved(names: Sequence[str], parts: Mapping[str, Part]) -> tuple[str, ...]:
    keys = []
    for name in names:
        if not (found := keys_called(name, parts)):
            raise DsiError(f"has no single key {name!r}; choose from {listed(parts, 50)}")
        keys += found
    return tuple(dict.fromkeys(keys))


def keys_called(name: str, parts: Mapping[str, Part]) -> list[str]:
    return keys_spelled(name, parts) or keys_described(name, parts)


def keys_spelled(name: str, parts: Mapping[str, Part]) -> list[str]:
    """The key that `name` is or ends, or the keys of the group that it names, or none."""
    if name in parts:
        return [name]
    typed = column_key(name)
    for spellings in ([typed], *(each for each in (ACTIONS, REWARDS) if typed in each)):
        words = "|".join(map(re.escape, spellings))
        whole = [key for key in parts if column_key(key) in spellings]
        found = whole or [key for key in parts if re.search(rf"[./]({words})$", column_key(key))]
        if len(found) > 1:
            raise DsiError(f"has no single key {name!r}; choose from {listed(found, 50)}")
        group = [key for key in parts if re.search(rf"(^|[./])({words})[./]", column_key(key))]
        if found := found or [key for key in group if parts[key].is_observation] or group:
            return found
        if columns := _columns_of(words, parts):
            return columns
    return []


def _columns_of(words: str, parts: Mapping[str, Part]) -> list[str]:
    """A table spreads an array over columns such as `action_0`, or `action_x` and `action_y`."""
    pattern = re.compile(rf"(?:^|/)(?:{words})(?:(_?\[?\d+]?)|_.+)$")
    found = {
        k: hit for k, p in parts.items() if p.stream and (hit := pattern.search(column_key(k)))
    }
    return list(found) if len(found) > 1 or any(hit[1] for hit in found.values()) else []


def keys_described(name: str, parts: Mapping[str, Part]) -> list[str]:
    """The only observations that there are, if `name` is a usual word for such, as `state` is."""
    observed = {key: part for key, part in parts.items() if part.is_observation}
    if len({part.stream or key for key, part in observed.items()}) == 1:
        key, part = next(iter(observed.items()))
        usual = _FRAMES if part.is_camera else _VECTORS
        if column_key(name) in usual and (part.stream or column_key(key) in usual):
            return list(observed)
    return []
