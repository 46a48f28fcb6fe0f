"""What the names of a recording's parts say that they hold, and the choice among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dsi.errors import DsiError
from dsi.importing.names import column_key, listed, words_in
from dsi.importing.options import ImportOptions
from dsi.importing.recording import Part, Recording

ACTIONS = ("action", "actions", "acts")
REWARDS = ("rewards", "rews", "reward")
END_FLAGS = (
    *("done", "dones", "is_last", "is_terminal", "timeout", "timeouts", "terminal", "terminals"),
    *("terminated", "terminateds", "termination", "terminations"),
    *("truncated", "truncateds", "truncation", "truncations"),
    *("is_done", "episode_done", "is_terminated", "is_truncated", "time_out", "time_outs"),
)
TIME_UNITS = {
    **dict.fromkeys(["ns", "nsec", "nsecs", "nanos", "nanosec", "nanoseconds"], 1e-9),
    **dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **{"min": 60.0, "minutes": 60.0, "h": 3600.0, "hours": 3600.0, "days": 86400.0},
}

_STAMPS = {"stamp", "stamps", "timestamp", "timestamps", "datetime"}
_CLOCKS = {*_STAMPS, "time", "times", "ts", "clock", "elapsed", "zeit", "temps"}
_OF_CLOCKS = {
    *("date", "sim", "simulation", "unix", "epoch", "utc", "gps", "ros", "rosbag", "header", "log"),
    *("wall", "system", "host", "local", "since", "boot", "recv", "received", "current", "real"),
}
# What is no signal, for every reader. It gives the outcome away, or only tells how late it is or
# on which day the episode was recorded. A name is made of such words and of qualifiers alone.
_NO_SIGNALS = {
    *("outcome", "outcomes", "result", "label", "labels", "successes", "successful", "succeeded"),
    *("failure", "fail", "failed", "crashed", "won", "solved", "done", "finished"),
    *("return", "returns", "rew", "rews", "rtg", "score"),
    *("step", "steps", "timestep", "timesteps", "frame", "sample", "row", "tick", "iteration"),
    *("index", "idx", "seq", "sequence", "count", "counter", "episode", "trial", "run", "env"),
    *("seed", "epoch", "date", "day", *_CLOCKS),
}
_QUALIFIERS = {
    *("is", "has", "next", "final", "total", "cum", "cumulative", "running", "discounted", "sum"),
    *("mean", "ep", "episodic", "to", "go", "so", "far", "global", "task", "start", "end"),
    *("id", "number", "num", "nr", "no", "n", "msg", "message", "packet", "loop", *_OF_CLOCKS),
}
_CLOSE_UPS = {"wrist", "wristcam", "hand", "handeye", "gripper", "depth", "seg", "segmentation"}
_VECTORS = ("obs", "observation", "observations", "state", "states", "signals", "table", "array")
_FRAMES = ("obs", "observation", "observations", "video", "frames")


def last_part(key: str) -> str:
    """Of `observation.images.top`: `top`."""
    return re.split(r"[./]", column_key(key))[-1]


def is_reward(key: str) -> bool:
    return last_part(key) in REWARDS


def words_of(key: str) -> set[str]:
    """Those of its last part, without a unit of time: `stamp` of `header.stamp.sec`."""
    name = re.split(r"(?<=.)[(\[]", key)[0].strip()
    for part in [name] if " " in name else re.split(r"[./]", name)[::-1]:
        if words := set(words_in(part)) - {"in", *TIME_UNITS}:
            return words
    is_a_unit = len(name) > len("min") and column_key(name) in TIME_UNITS  # such as `millis`
    return {"time"} if is_a_unit or column_key(name) == "sec" else set()


def is_signal(key: str) -> bool:
    """False for labels, outcomes, rewards, end flags, clocks, counters and indices."""
    words, every = words_of(key), set(words_in(key))
    if words & _STAMPS or last_part(key) in END_FLAGS or re.match(r"Unnamed: \d|__index", key):
        return False
    if every & {"success", *REWARDS} and "to" not in every:  # as in `distance_to_reward`
        return False
    return not (words & _NO_SIGNALS and words <= _NO_SIGNALS | _QUALIFIERS)


def clock_among(keys: Iterable[str]) -> str | None:
    """The plainest name of a clock. A bare `t` comes last, since it may also be a temperature."""
    words = {key: words_of(key) for key in keys}
    clocks = [k for k, each in words.items() if each & _CLOCKS and each <= _CLOCKS | _OF_CLOCKS]
    clocks.sort(key=lambda key: len(words[key]))
    return next(iter(clocks + [key for key in words if words[key] == {"t"}]), None)


def observed(parts: Mapping[str, Part]) -> list[str]:
    """The keys that are read without being named one by one."""
    return [k for k, p in parts.items() if p.is_observation and (p.is_camera or is_signal(k))]


def default_keys(parts: Mapping[str, Part]) -> tuple[str, ...]:
    """The first camera that shows the whole scene, or else every vector that is observed."""
    cameras = [key for key in observed(parts) if parts[key].is_camera]
    cameras.sort(key=lambda key: not _CLOSE_UPS.isdisjoint(words_in(key)))
    return tuple(cameras[:1] or observed(parts))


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
        raise DsiError(f"choose the observations among {listed(recording.parts, 200)} with --keys")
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
    typed = column_key(name).strip("/")
    for spellings in ([typed], *(each for each in (ACTIONS, REWARDS) if typed in each)):
        words = "|".join(map(re.escape, spellings))
        whole = [key for key in parts if column_key(key) in spellings]
        found = whole or [key for key in parts if re.search(rf"[./]({words})$", column_key(key))]
        if len(found) > 1:
            raise DsiError(f"has no single key {name!r}; choose from {listed(found, 50)}")
        group = [key for key in parts if re.search(rf"(^|[./])({words})[./]", column_key(key))]
        if found := found or observed({key: parts[key] for key in group}) or group:
            return found
        if columns := _columns_of(words, parts):
            return columns
    return []


def is_generic(key: str) -> bool:
    """Whether it says nothing of what it holds, as `obs` does."""
    return column_key(key) in (*_VECTORS, *_FRAMES)


def _columns_of(words: str, parts: Mapping[str, Part]) -> list[str]:
    """A table spreads an array over columns such as `action_0`, or `action_x` and `action_y`."""
    pattern = re.compile(rf"(?:^|/)(?:{words})(?:(_?\[?\d+]?)|_.+)$")
    found = {
        k: hit for k, p in parts.items() if p.stream and (hit := pattern.search(column_key(k)))
    }
    return list(found) if len(found) > 1 or any(hit[1] for hit in found.values()) else []


def keys_described(name: str, parts: Mapping[str, Part]) -> list[str]:
    """The only observations that there are, if `name` is a usual word for such, as `state` is."""
    own = observed(parts)
    if len({parts[key].stream or key for key in own}) == 1:
        usual = _FRAMES if parts[own[0]].is_camera else _VECTORS
        if column_key(name) in usual and (parts[own[0]].stream or column_key(own[0]) in usual):
            return own
    return []
