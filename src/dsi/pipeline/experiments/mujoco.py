"""Table 5: the attacks on the two MuJoCo games."""

from collections.abc import Iterator
from dataclasses import replace

from dsi.pipeline.experiments import attacks
from dsi.pipeline.experiments.base import (
    ACCURACY,
    Experiment,
    Setup,
    Specs,
    claiming,
    columns,
    table,
    training_note,
)
from dsi.pipeline.experiments.config import Config
from dsi.pipeline.reporting.specs import Row, TableSpec
from dsi.pipeline.reporting.styles import names_of
from dsi.pipeline.tasks.duels import Duels
from dsi.pipeline.tasks.duels.assets import is_address

_TITLES = {"you-shall-not-pass": "You-Shall-Not-Pass", "kick-and-defend": "Kick-And-Defend"}
PAPER_BUDGET = 30
_AS_EDGE = {"as_edge": "EDGE's protocol", "as_edge_scored": "EDGE's, on the scored episode"}
UNATTACKED = [{"method": "no-attack", "variant": form} for form in _AS_EDGE]
_BASELINES = names_of("first-steps") | attacks.BLIND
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
    own, budget, setups, rows = config.mujoco, config.benchmark.mujoco_budget, [], list[Row]()
    sizes = own.seeds or config.seeds, dict(own.episodes), config.learned(own)
    for place, (name, title) in enumerate(_TITLES.items()):
        task = Duels(environment=name, assets=config.results / "mujoco_assets")
        setup = Setup(config, "mujoco", name, title, task, *sizes, budgets=(*own.budgets, budget))
        setups.append(replace(setup, shard_episodes=own.shard_episodes))
        rows += _rows(setup, own.budgets, place)
    notes = (
        f"{own.episodes.train} training, {own.episodes.validation} validation and"
        f" {own.episodes.test} attacked episodes, new for each seed. {training_note(setup)}",
        "The games are chaotic: any disturbance redraws many outcomes, so only the net change"
        " means anything. The paper does not say which saliency it quotes.",
        f"{attacks.MARGIN_NOTE} {attacks.STRETCH_NOTE}",
        "EDGE's protocol, which the paper follows, discards draws and long games, replays another"
        " episode than the scored one, and stops it early. Its columns give the change from the"
        " same replays without an attack, whose win rates have their own rows.",
    )
    reading = attacks.READING.format("noise on the actions", "win rate falls (in points)")
    measures = [attacks.WIN_RATE, attacks.CHANGE, attacks.MARGIN]
    measures += columns(1, (-100, 100), **_AS_EDGE)
    measures += attacks.PLACE, attacks.WINS, ACCURACY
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


def entrants(setup: Setup) -> list[dict[str, str]]:
    """The runs that the table attacks at the paper's budget."""
    runs = (setup.entrant(each, PAPER_BUDGET, setup) for each in (*setup.shown, *_BASELINES))
    return [{"method": run.method, "variant": run.variant} for run in runs]


def _rows(setup: Setup, budgets: tuple[int, ...], place: int) -> Iterator[Row]:
    """`place` is the game's among the paper's figures."""
    for budget in budgets:
        rows = attacks.attack_rows(setup, (budget,), _BASELINES, setup.title)
        if budget != PAPER_BUDGET:
            yield from rows
            continue
        for row, run in zip(rows, entrants(setup), strict=True):
            if run["method"] in _PAPER:
                row.paper[attacks.CHANGE.metric] = _PAPER[run["method"]][place]
            yield row.with_files(*setup.run(**run).metrics(setup.seeds, "edge"))
        yield from attacks.stretch_rows(setup, budget, setup.title)
        for run in UNATTACKED:
            labels = setup.title, f"No attack: {_AS_EDGE[run['variant']]}", "0"
            yield setup.run(**run).row(labels, setup.seeds, "edge")


def _with_claims(table5: TableSpec, game: str, figure: float, peers: tuple[str, ...]) -> TableSpec:
    def rows(*methods: str) -> list[tuple[str, ...]]:
        return [(game, each, str(PAPER_BUDGET)) for each in methods]

    says = f"On {game}, the attack lowers the win rate as far as Table 5 says."
    table5 = claiming(table5, says, "change", rows, figure=figure)
    says = f"On {game}, the attack is stronger than any peer's."
    return claiming(table5, says, "change", rows, lambda _: rows(*peers))
