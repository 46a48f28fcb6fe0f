import re

import pytest
from programs import ROOT

from dsi import DsiError
from dsi.pipeline.experiments import pong
from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.experiments.plan import Plan
from dsi.pipeline.experiments.sections import ALL_PEERS
from dsi_snakemake_shim import with_targets_first


def load(**chosen):
    return load_config({"preset": "quick", "results": "out", **chosen}, ROOT / "workflow/presets")


def test_the_small_presets_leave_out_only_the_long_experiments():
    names = [
        list(Plan(load(preset=preset)).specs) for preset in ("test", "quick", "standard", "paper")
    ]
    assert {"table3", "table4", "figure1"} <= set(names[0])
    assert names[2] == names[3]
    assert names[1] == [n for n in names[2] if not re.search("minigrid|minatar|epochs", n)]
    assert names[0] == [name for name in names[1] if "doorkey" not in name]


@pytest.mark.parametrize(
    ("chosen", "label"),
    [
        ({"seeds": 1, "pong": {"a3c_job": {"threads": 8}}, "mujoco": {"source": "."}}, "quick"),
        ({"seeds": 2}, "quick (changed)"),
        ({"pong": {"dsi": {"epochs": 9}}}, "quick (changed)"),
    ],
)
def test_a_table_tells_whether_its_preset_was_changed(chosen, label):
    specs = Plan(load(**chosen)).specs.values()
    assert {spec.preset for spec in specs if hasattr(spec, "preset")} == {label}


def test_the_paper_preset_has_the_papers_gridworld_settings():
    gridworld = load(preset="paper").gridworld
    expected = {
        **{"width": 1, "epochs": 20, "batch_size": 64, "learning_rate": 1e-4, "weight_decay": 1e-4},
        **{"importance_weight": 1, "compactness_weight": 5e-3, "reverse_weight": 2, "l1": "matrix"},
    }
    assert gridworld.dsi.model_dump(include=set(expected)) == expected
    assert (gridworld.episodes_s.train, gridworld.episodes_s.test) == (2000, 400)


def test_a_users_key_changes_only_itself():
    changed = load(gridworld={"dsi": {"epochs": 77}, "episodes_s": None}).gridworld
    assert changed.dsi == load().gridworld.dsi.model_copy(update={"epochs": 77})
    assert changed.episodes_s == load().gridworld.episodes_s


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"preset": "fast"}, "unknown preset 'fast'; allowed: paper, quick, standard, test"),
        ({"seed": 3}, "unknown key 'seed'; allowed: .*seeds"),
        (
            {"gridworld": {"dsi": {"epoch": 1}}},
            "gridworld.dsi: unknown key 'epoch'; allowed: epochs",
        ),
        (
            {"gridworld": {"dsi": {"l1": "l2"}}},
            "gridworld.dsi.l1: .*'matrix' or 'episode', not 'l2'",
        ),
        ({"seeds": 0}, "seeds: .*greater than 0, not 0"),
    ],
)
def test_a_mistake_is_named_with_what_is_allowed(chosen, message):
    with pytest.raises(DsiError, match=message):
        load(**chosen)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--cores 4 --resources gpu=4 all", "all --cores 4 --resources gpu=4"),
        ("--resources gpu=4 mem_mb=9 a b -n", "a b --resources gpu=4 mem_mb=9 -n"),
        ("--resources gpu=4 --cores 4 all", "--resources gpu=4 --cores 4 all"),
    ],
)
def test_the_shim_moves_only_targets_that_trail_the_resources(typed, meant):
    assert with_targets_first(typed.split()) == meant.split()


@pytest.mark.parametrize("preset", ["test", "quick", "standard", "paper"])
def test_shards_cover_a_split_once_and_no_transfer_policy_plays_training_episodes(preset):
    single, mixed, *unseen = pong.experiment(load(preset=preset)).setups
    shards = mixed.shards("train")
    numbers = [number for span in shards for number in range(*span)]
    assert numbers == list(range(mixed.config.pong.episodes.train))
    training = {*shards.values(), *single.shards("train").values()}
    assert len(training) == (10 if preset == "paper" else 2)
    assert unseen
    assert not training & {each.task for each in unseen}


def test_policies_that_differ_only_in_their_steps_share_a_training():
    paper = load(preset="paper")
    assert pong.snapshot_steps(paper, seed=0, channels=32) == [40_000_000, 80_000_000]
    assert pong.snapshot_steps(paper, seed=11, channels=64) == [40_000_000]


def test_a_transfer_policy_that_is_also_a_training_policy_is_refused():
    with pytest.raises(DsiError, match="other_seed also plays training episodes"):
        load(pong={"policies": {"pong_m": ["a.tar"], "other_seed": "./x/../a.tar"}})


@pytest.mark.parametrize(
    ("chosen", "key"),
    [
        ({"detectors": ["dsi", "dsi-stable"]}, "detectors"),
        ({"pong": {"dsi_stable": {"epochs": 3}}}, "pong.dsi_stable"),
        ({"doorkey": {"lookaheads": ["dsi-stable"]}}, "doorkey.lookaheads"),
        ({"tasks": {"cartpole": {"dsi_stable": {}}}}, "tasks.cartpole.dsi_stable"),
    ],
)
def test_a_configuration_that_names_dsi_stable_is_told_what_to_use(chosen, key):
    with pytest.raises(DsiError, match=f"{key}: .*use dsi-causal"):
        load(**chosen)


def test_peers_join_from_standard_up_and_train_as_dsi_causal_does():
    specs = Plan(load(preset="standard")).specs
    for name in ("table_f1", "table_attack"):
        assert {row.labels[0] for row in specs[name].rows} > set(ALL_PEERS)
    peer = Plan(load(dsi_causal={"shrink": 2})).settings("kick-and-defend", "rudder", "default")
    assert (peer["shrink"], peer["epochs"], peer["early_stopping"]) == (2, 100, True)


def test_each_ablation_changes_its_reference_in_a_setting_that_acts_on_it():
    plan = Plan(load())

    def changes(variant, reference):
        own, usual = (plan.settings("pong-s", "forecast", each) for each in (variant, reference))
        return {key: value for key, value in own.items() if value != usual[key]}

    assert changes("no-pairs", "default") == {"pairs": 0}
    assert changes("no-memory", "default") == {"memory": False}
