"""Each method's one name, colour and marker in all tables and figures."""

import re
from typing import NamedTuple

OURS, PEERS = "This package's detectors", "The paper's peers"
BLIND, PRIVILEGED = "Blind baselines", "Baselines that need the policy"
MARKERS = {OURS: "o", PEERS: "s", BLIND: "D", PRIVILEGED: "^"}


class Style(NamedTuple):
    name: str
    colour: str
    family: str


# Ours have colours of the Okabe-Ito palette, which colour-blind readers can tell apart.
_LEARNED = {
    "forecast": ("#d55e00", OURS),
    "dsi-causal": ("#0072b2", OURS),
    "dsi": ("#009e73", OURS),
    "rudder": ("#cc79a7", PEERS),
    "saliency": ("#e69f00", PEERS),
    "saliency-smoothgrad": ("#f0d264", PEERS),
    "saliency-integrated": ("#a6761d", PEERS),
    "attention-rnn": ("#56b4e9", PEERS),
    "rationale-net": ("#6a3d9a", PEERS),
    "edge": ("#0b6b6b", PEERS),
    "edge-stepwise": ("#8dd3c7", PEERS),
}
_STYLES = {method: Style(method, *each) for method, each in _LEARNED.items()} | {
    "random": Style("Random steps", "#999999", BLIND),
    "all-frames": Style("All frames", "#cccccc", BLIND),
    "first-steps": Style("First steps", "#b5a48b", BLIND),
    "last-steps": Style("Last steps", "#7a5230", BLIND),
    "frame-difference": Style("Frame difference", "#9a9b1f", BLIND),
    "frame-difference-around": Style("Frame difference, both sides", "#556b2f", BLIND),
    "position-prior": Style("Position prior", "#454d66", BLIND),
    "fixed-window": Style("Best fixed window", "#000000", BLIND),
    "policy-value": Style("Policy's value", "#e7298a", PRIVILEGED),
    "policy-confidence": Style("Policy's confidence", "#8b1a1a", PRIVILEGED),
}
_BY_NAME = {each.name.lower(): each for each in _STYLES.values()}
_OTHER_COLOUR = "#5b7083"


def name_of(method: str) -> str:
    return _STYLES[method].name if method in _STYLES else method


def names_of(*methods: str) -> dict[str, str]:
    return {method: name_of(method) for method in methods}


def style_of(label: str) -> Style:
    """That of the method which a label names, such as `Adaptive: dsi` or `dsi, 3DCNN`."""
    parts = label.lower(), *re.split("[:,] ", label.lower())
    return next((_BY_NAME[p] for p in parts if p in _BY_NAME), Style(label, _OTHER_COLOUR, PEERS))
