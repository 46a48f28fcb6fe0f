"""Pong's figures."""

from dsi.pipeline.config import Config
from dsi.pipeline.pong.policies import PongPolicies
from dsi.pipeline.pong.tables import table_attack
from dsi.pipeline.runs import Run
from dsi.reporting.specs import Caption, CurveSpec, StripSpec, TrendSpec


def figure_a3c(config: Config) -> CurveSpec:
    return CurveSpec(
        caption=Caption(
            title="A3C's learning curves",
            reading="Scores of the games played in training, with sampled actions. Above 0 a"
            " policy beats the opponent.",
            notes=("A policy that is given as a file has the curve that is stored beside it.",),
        ),
        curves=PongPolicies(config).curves(),
    )


def figure_budget(config: Config) -> TrendSpec:
    table = table_attack(config)
    return TrendSpec(
        caption=Caption(
            title="The attack against its budget",
            reading="Lower is a stronger attack. Large budgets undo most wins wherever they are"
            " spent, so the methods differ most on the left.",
            notes=(f"Preset {config.label}: the attack table's changes, with 95% intervals.",),
        ),
        table=table,
        metric="change",
        x_label="steps attacked",
        y_label="change in the win rate (points)",
    )


def figure_pong(config: Config) -> StripSpec:
    methods = "dsi", "forecast", "dsi-stable", "frame-difference", "policy-confidence"
    runs = [Run(config.folder, "pong-s", method) for method in methods]
    return StripSpec(
        caption=Caption(
            title="Scores on Pong",
            reading="The policy plays on the right. A useful score peaks while the ball nears its"
            " paddle, not in the last frames, which only show the outcome.",
            notes=(
                f"Preset {config.label}, seed 0: the first test episodes of each kind, not a"
                " selection. The confidence needs the policy.",
            ),
        ),
        episodes=runs[0].episodes("test"),
        outcomes=("win", "win", "loss"),
        scores={run.method: run.scores("test") for run in runs},
    )
