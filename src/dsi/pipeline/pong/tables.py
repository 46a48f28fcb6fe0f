"""Pong's tables."""

from dsi.pipeline.attacks import BLIND, CHANGE, WIN_RATE, WINS_LOST
from dsi.pipeline.config import Config
from dsi.pipeline.pong.runs import TRAINING_TASKS, PongRuns
from dsi.pipeline.runs import Run
from dsi.reporting.specs import Caption, Measure, Row, TableSpec

_INSIDES = {
    "policy-value": "Value (needs the policy)",
    "policy-confidence": "Confidence (needs the policy)",
}
_ATTACKED = {
    "pong-s": "same policy",
    "pong-other-seed": "other seed",
    "pong-other-steps": "other steps",
    "pong-other-architecture": "other architecture",
}
_ATTACK_MEASURES = (WIN_RATE, CHANGE, WINS_LOST)


def table_policies(config: Config) -> TableSpec:
    runs = PongRuns(config)
    return TableSpec(
        caption=Caption(
            title="The Pong policies",
            reading="A game's score runs from −21 to 21, and above 0 beats the opponent. The other"
            " columns are percent of first rallies, which are the episodes: a detector can only"
            " learn from a policy that both wins and loses them.",
            notes=(
                f"{config.pong.games} game(s) and {config.pong.attacked_episodes} rallies, with"
                f" {config.pong.actions} actions. A demonstration is a short training in this run.",
            ),
        ),
        preset=config.label,
        label_headings=("Role", "Policy"),
        measures=(
            Measure(metric="game_score", heading="Game score", bounds=(-21, 21)),
            Measure(metric="win", heading="Won"),
            Measure(metric="loss", heading="Lost"),
            Measure(metric="timeout", heading="Timed out"),
        ),
        rows=tuple(
            Run(config.folder, "pong", "a3c", role).row(
                (role, runs.policies.label(role)), ("play",), 1
            )
            for role in runs.policies.by_role
        ),
    )


def table_attack(config: Config) -> TableSpec:
    runs = PongRuns(config)
    methods = {method: method for method in runs.learned} | BLIND | _INSIDES
    return TableSpec(
        caption=Caption(
            title="Attacks on Pong",
            reading="Each episode is replayed with a random other action at a method's"
            " highest-scoring steps. The further the win rate falls (in points), the more those"
            " steps mattered. A detector earns its cost only where it beats the blind baselines.",
            notes=_notes(config),
        ),
        preset=config.label,
        label_headings=("Method", "Steps attacked"),
        measures=_ATTACK_MEASURES,
        rows=tuple(
            _row(runs, (label,), runs.attack(method, budget), budget)
            for budget in config.pong.budgets
            for method, label in methods.items()
        ),
    )


def table_transfer(config: Config) -> TableSpec:
    runs = PongRuns(config)
    methods = [
        (f"{method}, from {name}", method, source)
        for method in runs.learned
        for source, name in TRAINING_TASKS.items()
    ]
    methods += [(label, method, "pong-s") for method, label in BLIND.items()]
    return TableSpec(
        caption=Caption(
            title="Transfer on Pong",
            reading="The same attack, on policies that played none of the detectors' training"
            " episodes; the same policy, which did, is the reference. Policies differ in their win"
            " rate, so compare them by the share of wins lost.",
            notes=(
                f"Pong-S comes from one policy, and Pong-M from {len(runs.policies.in_pong_m)}."
                " The window is chosen anew on each attacked policy's validation episodes, so it"
                " has seen that policy.",
                *_notes(config),
            ),
        ),
        preset=config.label,
        label_headings=("Attacked", "Method", "Steps attacked"),
        measures=_ATTACK_MEASURES,
        rows=tuple(
            _row(runs, (_ATTACKED[task], label), runs.attack(method, budget, task, source), budget)
            for task in runs.attacked
            for budget in config.pong.transfer_budgets
            for label, method, source in methods
        ),
    )


def _row(runs: PongRuns, labels: tuple[str, ...], run: Run, budget: int) -> Row:
    return run.row((*labels, str(budget)), ("attack",), runs.seeds, suffix=f"_{budget}")


def _notes(config: Config) -> tuple[str, ...]:
    pong = config.pong
    networks = "; ".join(
        f"{method}: {each.width:g} × the paper's width, {each.epochs} epochs,"
        + (f" frames shrunk {each.shrink}-fold" if each.shrink > 1 else " full-size frames")
        for method, each in (
            ("dsi" + " and every peer" * bool(pong.peers), pong.dsi),
            ("dsi-stable", pong.dsi_stable),
        )
    )
    target = f"{pong.attack_offset} step(s) before" if pong.attack_offset else "on"
    return (
        f"{pong.episodes.train} training, {pong.episodes.validation} validation and"
        f" {pong.attacked_episodes} attacked episodes, new for each seed, with {pong.actions}"
        f" actions. A score attacks the action taken {target} its frame. The change compares each"
        f" episode with itself. {networks}; forecast: as on every task.",
    )
