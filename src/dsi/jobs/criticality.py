"""The simulator's own criticality."""

import json
from pathlib import Path

from dsi.episodes.store import EpisodeStore
from dsi.evaluation.criticality import undone_by_bursts
from dsi.evaluation.stored_attack import played, stored_attacker
from dsi.runtime.files import write_text
from dsi.runtime.progress import progress


def main(agent: str, policy: Path, episodes: Path, count: int, stride: int, output: Path) -> None:
    """Disturb the first `count` won episodes at one place after another."""
    with EpisodeStore(episodes) as store:
        replay = stored_attacker(agent, policy, store, offset=0).replay
        wins = [(index, each) for index, each in enumerate(played(store)) if each.won][:count]
    trials = {i: undone_by_bursts(replay, each, stride) for i, each in progress(wins, "episodes")}
    write_text(output, json.dumps(trials))
