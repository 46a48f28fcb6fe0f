"""The eval_info.json of lerobot-eval, which has an outcome for more episodes than it filmed."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dsi.importing.outcomes.sheet import Row, Sheet

log = logging.getLogger(__name__)

_METRICS = {"success": "successes", "sum_reward": "sum_rewards", "max_reward": "max_rewards"}
_COLUMNS = {"success": "success", "sum_reward": "return", "max_reward": "max_reward"}


def is_evaluation(content: Any) -> bool:
    return isinstance(content, dict) and ("per_task" in content or "per_episode" in content)


def evaluation_sheet(path: Path, content: Mapping[str, Any]) -> Sheet:
    """A row for each episode that has a video."""
    episodes = list(_episodes(content))
    rows = [Row(line, cells) for line, cells in enumerate(episodes, 1) if cells["episode"]]
    if len(rows) < len(episodes):
        log.warning(
            "warning: %s: %d of its %d episodes have no video, since lerobot-eval films only the"
            " first ten of a task",
            *(path, len(episodes) - len(rows), len(episodes)),
        )
    return Sheet(path, ",", list(episodes[0]) if episodes else [], rows)


def _episodes(content: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    tasks = content.get("per_task")
    if tasks is None:  # as releases with a single task wrote it
        each = content["per_episode"]
        metrics = {many: [e[one] for e in each if one in e] for one, many in _METRICS.items()}
        tasks = [{"metrics": metrics | {"video_paths": content.get("video_paths", [])}}]
    for task in tasks:
        metrics, videos = task["metrics"], task["metrics"].get("video_paths") or []
        given = {
            _COLUMNS[one]: metrics[many] for one, many in _METRICS.items() if metrics.get(many)
        }
        tags = {}
        if "task_group" in task:
            group = str(task["task_group"])
            tags = {"task_group": group, "task": f"{group}_{task['task_id']}"}
        for number, values in enumerate(zip(*given.values(), strict=True)):
            cells = dict(zip(given, map(str, values), strict=True))
            yield {"episode": videos[number] if number < len(videos) else "", **cells, **tags}
