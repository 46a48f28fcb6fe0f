"""Table 5: the attacks on the two MuJoCo games."""

from dataclasses import replace

from dsi.pipeline.experiments import attacks
from dsi.pipeline.experiments.base import (
    ACCURACY,
    Experiment,
    Setup,
    Specs,
    claiming,
    table,
    training_note,
)
from dsi.pipeline.experiments.config import Config
from dsi.pipeline.reporting.specs import TableSpec
from dsi.pipeline.reporting.styles import names_of
from dsi.pipeline.tasks.duels import Duels
from dsi.pipeline.tasks.duels.assets import is_address

_TITLES = {"you-shall-not-pass": "You-Shall-Not-Pass", "kick-and-defend": "Kick-And-Defend"}
_PAPER_BUDGET = "30"
_PAPER = {  # in the order of the titles
    "rudder": (-32.53, -21.80),
    "saliency": (-29.33, -37.87),
    "attention-rnn": (-33.93, -41.20),
    "rationale-net": (-30.00, -7.13),
    "edge": (-35.13, -43.47),
    "dsi": (-45.10, -48.03),
    "dsi-causal": (-45.10, -48.03),
}


def experiment(config: Config) -> Experiment:
    own, budget, setups, rows = config.mujoco, config.benchmark.mujoco_budget, [], []
    sizes = own.seeds or config.seeds, dict(own.episodes), config.learned(own)
    baselines = names_of("first-steps") | attacks.BLIND
    for place, (name, title) in enumerate(_TITLES.items()):
        task = Duels(environment=name, assets=config.results / "mujoco_assets")
        setup = Setup(config, "mujoco", name, title, task, *sizes, budgets=(*own.budgets, budget))
        setups.append(replace(setup, shard_episodes=own.shard_episodes))
        for row in attacks.attack_rows(setup, own.budgets, baselines, title):
            if row.labels[1] in _PAPER and row.labels[2] == _PAPER_BUDGET:
                row.paper[attacks.CHANGE.metric] = _PAPER[row.labels[1]][place]
            rows.append(row)
    notes = (
        f"{own.episodes.train} training, {own.episodes.validation} validation and"
        f" {own.episodes.test} attacked episodes, new for each seed. {training_note(setup)}",
        "The games are chaotic: any disturbance redraws many outcomes, so only the net change"
        " means anything. The paper does not say which saliency it quotes.",
    )
    reading = attacks.READING.format("noise on the actions", "win rate falls (in points)")
    measures = attacks.WIN_RATE, attacks.CHANGE, attacks.PLACE, attacks.WINS, ACCURACY
    grid = ("Game", "Method", "Steps attacked"), measures, rows
    table5 = table(config, "Table 5: attacks on the MuJoCo games", reading, notes, *grid)
    for title, figure in zip(_TITLES.values(), _PAPER["dsi"], strict=True):
        table5 = _with_claims(table5, title, figure, own.peers)
    heading = "win-rate change, {} steps"
    contests = [attacks.attack_contest(each, attacks.CHANGE, budget, heading) for each in setups]
    missing = is_address(own.source) and not all(each.is_file() for each in task.files())
    left_out = (
        "Table 5 was left out, because the MuJoCo games' files have no licence and are not"
        " shipped. To add it, download them with `snakemake --cores 1 mujoco_assets`, and run"
        " `all` again."
    )
    title, specs = "The MuJoCo games", Specs(table5=table5)
    return Experiment("mujoco", title, setups, specs, contests, left_out=left_out * missing)


def _with_claims(table5: TableSpec, game: str, figure: float, peers: tuple[str, ...]) -> TableSpec:
    def rows(*methods: str) -> list[tuple[str, ...]]:
        return [(game, each, _PAPER_BUDGET) for each in methods]

    says = f"On {game}, the attack lowers the win rate as far as Table 5 says."
    table5 = claiming(table5, says, "change", rows, figure=figure)
    says = f"On {game}, the attack is stronger than any peer's."
    return claiming(table5, says, "change", rows, lambda _: rows(*peers))
