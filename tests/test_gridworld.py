from collections import deque

import numpy as np
import pytest

from dsi.pipeline.seeds import episode_seed
from dsi.pipeline.tasks.gridworld import GridWorld
from dsi.pipeline.tasks.gridworld.view import TILE_PIXELS, agent_view
from dsi.pipeline.tasks.gridworld.walk import Walk, neighbours, shortest_path


def play(other_policy, split, seed, numbers):
    seeds = [episode_seed(seed, split, number) for number in numbers]
    return [episode for (episode,) in GridWorld(other_policy=other_policy).play(seeds)]


def breadth_first_distance(start, target, can_enter):
    distances, queue = {start: 0}, deque([start])
    while target not in distances:
        cell = queue.popleft()
        for each in neighbours(cell):
            if each not in distances and (each == target or can_enter(each)):
                distances[each] = distances[cell] + 1
                queue.append(each)
    return distances[target]


@pytest.mark.parametrize("seed", range(10))
def test_depth_first_search_is_optimal_and_our_frames_are_minigrids(seed):
    walk = Walk(seed)
    for target in (walk.key, walk.goal):
        path = shortest_path(walk.position, target, walk.can_enter)
        assert len(path) == breadth_first_distance(walk.position, target, walk.can_enter)
        for cell in path:
            walk.move(cell)
            np.testing.assert_array_equal(
                agent_view(walk.env), walk.env.get_pov_render(TILE_PIXELS)
            )
    assert walk.succeeded


def test_gridworld_s_pairs_successes_with_failures():
    episodes = list(play("explorer", "train", 0, range(120)))
    assert [each.outcome for each in episodes] == ["success", "failure"] * 60
    for episode in episodes[::2]:
        assert episode.observations.shape[1:] == (28, 28, 3)
        assert episode.rewards[-1] > 0
        assert episode.truth["key_taken"].sum() == 1
        assert episode.truth["door_opened"].sum() >= 2
        assert episode.truth["in_doorway"][episode.truth["door_opened"]].all()
    assert not any(each.rewards.any() for each in episodes[1::2])
    assert 0.7 < np.mean([len(each.actions) == 24 for each in episodes[1::2]]) < 0.95


def test_in_gridworld_m_both_policies_succeed_and_only_b_detours_after_the_key():
    for episode in play("detouring", "test", 0, range(40)):
        detour = episode.truth["detour"]
        assert episode.rewards[-1] > 0
        assert detour.any() == (episode.outcome == "B")
        assert not detour[: episode.truth["key_taken"].argmax() + 1].any()


def test_collection_repeats_and_no_two_splits_or_seeds_share_a_maze_seed():
    first, again = (list(play("explorer", "test", 1, range(4))) for _ in range(2))
    np.testing.assert_equal(list(map(vars, first)), list(map(vars, again)))
    runs = [(split, seed) for split in ("train", "validation", "test") for seed in (0, 1)]
    assert len({each.seed for run in runs for each in play("explorer", *run, range(4))}) == 24
