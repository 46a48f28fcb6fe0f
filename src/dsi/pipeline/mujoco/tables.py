"""Table 5."""

from dsi.pipeline.attacks import BLIND, CHANGE, WIN_RATE
from dsi.pipeline.mujoco.runs import GAMES, MujocoRuns
from dsi.reporting.specs import Caption, Row, TableSpec

_PAPER_BUDGET = 30
_PAPER = {  # in the order of GAMES
    "rudder": (-32.53, -21.80),
    "saliency": (-29.33, -37.87),
    "attention-rnn": (-33.93, -41.20),
    "rationale-net": (-30.00, -7.13),
    "edge": (-35.13, -43.47),
    "dsi": (-45.10, -48.03),
}


def table5(runs: MujocoRuns) -> TableSpec:
    sizes, dsi, stable = runs.config.episodes, runs.config.dsi, runs.config.dsi_stable
    methods = {method: method for method in runs.learned} | {"first-steps": "First steps"} | BLIND
    return TableSpec(
        caption=Caption(
            title="Table 5: attacks on the MuJoCo games",
            reading="Each episode is replayed with noise on the actions at a method's"
            " highest-scoring steps. The further the win rate falls (in points), the more those"
            " steps mattered. A detector earns its cost only where it beats the blind baselines.",
            notes=(
                f"{sizes.train} training, {sizes.validation} validation and {sizes.test} attacked"
                f" episodes, new for each seed. dsi and every peer: {dsi.width:g} × the paper's"
                f" width, {dsi.epochs} epochs; dsi-stable: {stable.width:g} ×, {stable.epochs}"
                " epochs.",
                "The games are chaotic: any disturbance redraws many outcomes, so only the net"
                " change means anything. The paper does not say which saliency it quotes.",
            ),
        ),
        preset=runs.preset,
        label_headings=("Game", "Method", "Steps attacked"),
        measures=(WIN_RATE, CHANGE),
        rows=tuple(
            _row(runs, game, method, label, budget)
            for game in GAMES
            for budget in runs.config.budgets
            for method, label in methods.items()
        ),
    )


def _row(runs: MujocoRuns, game: str, method: str, label: str, budget: int) -> Row:
    quoted = None
    if method in _PAPER and budget == _PAPER_BUDGET:
        quoted = {CHANGE.metric: _PAPER[method][list(GAMES).index(game)]}
    labels = GAMES[game], label, str(budget)
    return runs.attack(game, method, budget).row(
        labels, ("attack",), runs.seeds, quoted, f"_{budget}"
    )
