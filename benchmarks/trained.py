"""Agents that fail by themselves, with their truth measured by `dsi rewind`.

`python -m benchmarks.trained FOLDER` records and rewinds each agent, unless FOLDER has that
already. It then prints how often the default detector finds the clear drops, without and with
some of them to teach it.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import dsi
from benchmarks.agents import AGENTS, Agent
from dsi.explaining.baselines import count_hits
from dsi.explaining.moments import reach_of
from dsi.explaining.truth import read_truth
from dsi.pipeline.statistics import over_episodes

_EPISODES = {"cartpole": 300, "windy-lander": 120}
_ROLLOUTS, _TAUGHT, _SEEDS = 200, 20, range(3)
_RULES = "marks", "frame_difference", "from_the_start", "from_the_end", "random_step"


def rewind(agent: Agent, folder: Path) -> None:
    if not (file := folder / "runs.h5").exists():
        agent.rng = np.random.default_rng(0)
        with dsi.RecordEpisodes(agent.make(), file, outcome=agent.outcome) as env:
            agent.play(env, range(_EPISODES[agent.name]))
    if not (folder / "rewind.json").exists():
        options = {"outcome": agent.outcome, "rollouts": _ROLLOUTS, "videos": 0}
        dsi.rewind(file, agent.make, agent, output=folder, **options)


def _percent(count: float, total: int) -> str:
    low, high = binomtest(round(count), total).proportion_ci(method="wilson")
    return f"{100 * count / total:.0f} [{100 * low:.0f}, {100 * high:.0f}]"


def _mean(values: np.ndarray) -> str:
    return "{:.0f} [{:.0f}, {:.0f}]".format(*over_episodes(values))


def kinds(agent: Agent, folder: Path) -> list[object]:
    summary = json.loads((folder / "rewind.json").read_text())
    causes = [each["cause"] for each in summary["failures"]]
    by_cause = " / ".join(str(causes.count(each)) for each in ("action", "luck", "both"))
    return [_EPISODES[agent.name], summary["recorded"], *summary["counts"].values(), by_cause]


def hits(agent: Agent, folder: Path) -> list[object]:
    """Each seed draws other failures to teach with. A failure's hits are its mean over seeds."""
    if not json.loads((folder / "rewind.json").read_text())["counts"]["step"]:
        return [0, *[""] * (3 + len(_RULES))]
    with dsi.EpisodeStore(file := folder / "runs.h5") as episodes:
        truth, reach = read_truth(folder / "rewind.csv", episodes, None), reach_of(episodes.lengths)

        def each_hit(scores: list[np.ndarray]) -> np.ndarray:
            return np.array(
                [count_hits(episodes, scores, {n: truth[n]}, reach).marks for n in truth]
            )

        def explained(seed: int, **teach: Path) -> np.ndarray:
            return each_hit(
                [x.score for x in dsi.explain(file, seed=seed, **teach).scores.values()]
            )

        plain = np.array([explained(seed) for seed in _SEEDS])
        values = [agent.values(each.observations) for each in episodes]
        critic = [-np.diff(each, prepend=each[0]) for each in values]
        shares = count_hits(episodes, critic, truth, reach)
        others = [_percent(getattr(shares, x) / 100 * len(truth), len(truth)) for x in _RULES]
        row = [len(truth), reach, _mean(plain.mean(0)), *others]
        header, *rewound = (folder / "rewind.csv").read_text().splitlines()
        gains = np.ma.masked_all(plain.shape)
        for seed in _SEEDS:
            lessons = np.random.default_rng(seed).permutation(rewound)[:_TAUGHT].tolist()
            taught = {each.split(",")[0] for each in lessons}
            is_other = np.array([episodes.names[n] not in taught for n in truth])
            if is_other.any() and not is_other.all():
                with tempfile.TemporaryDirectory() as temporary:
                    (table := Path(temporary, "rewind.csv")).write_text(
                        "\n".join([header, *lessons])
                    )
                    gains[seed, is_other] = (explained(seed, teach=table) - plain[seed])[is_other]
        return [*row, _mean(gains.mean(0).compressed()) if gains.count() else "not measured"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.trained", description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the recordings and their rewinding")
    folder = parser.parse_args().folder
    for name, agent in AGENTS.items():
        rewind(agent, folder / name)
    tables = {
        "Episodes | Failures | `step` | `gradual` | `start` | `unclear`"
        " | Action / luck / both": kinds,
        "Clear drops | Tolerance | Detector | Critic | Frame difference | Fixed step"
        f" | Fixed from the end | Random step | Gain from teaching {_TAUGHT}": hits,
    }
    for header, row in tables.items():
        print(f"| Agent | {header} |\n|---|{'--:|' * (header.count('|') + 1)}")
        for name, agent in AGENTS.items():
            print("|", " | ".join(map(str, [name, *row(agent, folder / name)])), "|", flush=True)
        print()


if __name__ == "__main__":
    main()
