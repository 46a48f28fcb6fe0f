"""Where arrays are cut into episodes, and what becomes of their values."""

import zipfile

import h5py
import numpy as np
import pytest
from numpy.lib import format as npy
from recordings import grey_ramp, imported, outcomes_of

import dsi

RNG = np.random.default_rng(0)
ROWS = np.arange(12.0)[:, None]


def flags(*steps, of=12):
    return np.isin(np.arange(of), steps)


@pytest.fixture
def read(tmp_path):
    def episodes(options=None, **arrays):
        np.savez(tmp_path / "a.npz", **arrays)
        return list(imported(tmp_path, tmp_path, **options or {}).values())

    return episodes


@pytest.mark.parametrize(
    "marks",
    [
        {"terminated": flags(2), "truncated": flags(7, 11)},
        {"done": flags(2, 7, 11).astype(np.float32)[:, None]},
        {"dones": flags(1, 5, 8, of=9)},
        {"Is Done": flags(2, 7, 11)},
        {"next.done": flags(2, 7, 11)},
        {"ends": [3, 8, 12]},
        {"terminals": flags(2, 7, 10, of=11)},
        {"episode_starts": [0, 3, 8]},
        {"is_first": flags(0, 3, 8)},
        {"episode_starts": flags(0, 2, 6, of=9)},
        {"episode_ends": flags(2, 7, 11)},
        {"episode_ends": [2, 7, 11]},
        {"lengths": [2, 4, 3]},
        {"episode_id": np.repeat([5, 2, 9], [3, 5, 4])},
    ],
)
def test_every_way_to_mark_episodes_cuts_alike(read, marks):
    episodes = read(obs=ROWS, success=[True, False, True], day=[1, 1, 2], **marks)
    assert [each.observations[[0, -1], 0].tolist() for each in episodes] == [
        [0, 2],
        [3, 7],
        [8, 11],
    ]
    assert [each.outcome for each in episodes] == ["success", "failure", "success"]
    assert [each.tags["day"] for each in episodes] == ["1", "1", "2"]


def test_rewards_and_actions_that_lack_the_last_observation(read):
    counted = np.arange(9)
    arrays = {"obs": ROWS, "actions": counted, "rewards": counted, "over": flags(1, 5, 8, of=9)}
    episodes = read({"keys": "obs,action", "ends": "over"}, **arrays)
    assert [each.outcome for each in episodes] == [1, 14, 21]
    assert episodes[1].streams["actions"].ravel().tolist() == [2, 3, 4, 5, 5]


def test_an_unfinished_tail_is_kept_without_an_outcome(read, caplog):
    episodes = read(obs=ROWS, dones=flags(2, 7), rewards=np.ones(12), returns=[5, 6])
    assert [(len(each), each.outcome) for each in episodes] == [(3, 5), (5, 6), (4, None)]
    assert "episode_2: its end is not marked" in caplog.text


def test_a_flag_of_another_name_that_may_end_episodes_is_asked_about(read):
    arrays = {"obs": ROWS, "over": flags(4, 11)}
    with pytest.raises(dsi.DsiError, match="give --ends over or --ends none"):
        read(**arrays)
    assert list(map(len, read({"ends": "over"}, **arrays))) == [5, 7]
    assert list(map(len, read({"ends": "none"}, **arrays))) == [12]
    assert list(map(len, read(obs=ROWS, contact=flags(4, 5, 11)))) == [12]


def test_an_end_that_stays_set_is_one_end(read):
    assert list(map(len, read(obs=ROWS, dones=flags(9, 10, 11)))) == [12]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"dones": flags(2, 5, of=7)}, "dones has 7 entries, which do not fit its 12"),
        ({"episode_ends": [5, 20]}, "end at row 20, but it has 12 rows"),
        ({"episode_starts": [0, 8, 3]}, "in order"),
        ({"episode_ends": [5, 12], "success": [1, 0, 1]}, r"success has the shape \(3,\)"),
    ],
)
def test_marks_that_do_not_fit_are_refused(read, arrays, cause):
    with pytest.raises(dsi.DsiError, match=f"a.npz: .*{cause}"):
        read(obs=ROWS, **arrays)


@pytest.mark.parametrize("features", [2, 9])
@pytest.mark.parametrize(
    ("beside", "lengths"),
    [
        ({"success": [True, False, True]}, [10] * 3),
        ({"rewards": np.ones((3, 9))}, [10] * 3),
        ({"episode_lengths": [10, 4, 7]}, [10, 4, 7]),
        ({"dones": np.arange(10) >= np.array([[9], [3], [6]])}, [10, 4, 7]),
    ],
)
def test_a_row_for_each_episode(read, features, beside, lengths):
    values = RNG.normal(size=(3, 10, features)).astype(np.float32)
    episodes = read(obs=values, **beside)
    assert list(map(len, episodes)) == lengths
    np.testing.assert_array_equal(episodes[1].observations, values[1, : lengths[1]])


def test_an_array_of_steps_is_not_taken_for_one_of_episodes(read):
    to_come = np.arange(6.0)[::-1]
    (coloured,) = read(obs=grey_ramp(6), returns=to_come)
    (grey,) = read(obs=grey_ramp(6)[..., 0], returns=to_come, rewards=np.ones(6))
    assert (len(coloured), coloured.outcome, len(grey), grey.outcome) == (6, None, 6, 6)


def test_where_two_readings_fit_an_option_settles_it(read):
    arrays = {"obs": RNG.normal(size=(4, 5, 5)), "success": flags(2, 3, of=4)}
    with pytest.raises(dsi.DsiError, match=r"4 episodes, or the 4 steps of one; give --rows"):
        read(**arrays)
    assert [e.observations.shape for e in read({"rows": "steps"}, **arrays)] == [(4, 25)]
    assert [e.observations.shape for e in read({"rows": "episodes"}, **arrays)] == [(5, 5)] * 4


def test_a_buffer_of_parallel_environments_is_not_cut_by_rows(read):
    with pytest.raises(dsi.DsiError, match="parallel environments"):
        read(obs=np.zeros((12, 2, 3)), dones=np.stack([flags(4, 11), flags(7)], axis=1))


def test_a_return_with_a_large_offset(read):
    (episode,) = read(obs=ROWS, rewards=np.float32([2**24, *[1] * 11]))
    assert episode.outcome == 2**24 + 11


def test_floats_a_little_past_their_range_are_clipped(tmp_path):
    bright, dark = np.full((2, 2, 8, 8, 3), 0.4), np.full((2, 8, 8, 3), 0.0)
    bright[0, 0, 0, 0] = 1.02, -0.01, 1
    first, _, last = imported([*bright, dark], tmp_path).values()
    assert first.observations[0, 0, :2].tolist() == [[255, 0, 255], [102] * 3]
    assert last.observations.max() == 0


@pytest.mark.parametrize(("near", "step", "dtype"), [(0.98, 1e-3, float), (900, 7, np.uint16)])
def test_depth_has_one_scale_in_all_episodes_and_later_imports(tmp_path, caplog, near, step, dtype):
    depth = (near + step * np.arange(6).reshape(2, 3, 1, 1) + np.zeros((8, 8))).astype(dtype)
    close, far = imported(depth, tmp_path).values()
    assert close.observations[:, 0, 0, 0].tolist() == [0, 51, 102]
    assert far.observations[:, 0, 0, 0].tolist() == [153, 204, 255]
    assert "stored in 256 levels" in caplog.text

    with dsi.EpisodeStore(tmp_path / ".imported.h5") as store:
        options = store.provenance["import"]
    again = imported(depth[1:], tmp_path, **options)["0"]
    np.testing.assert_array_equal(again.observations, far.observations)
    narrow = imported(depth, tmp_path, ranges=[f"{near},{near + step}"])["0"]
    assert narrow.observations[:, 0, 0, 0].tolist() == [0, 255, 255]


def test_alpha_is_dropped_but_a_fourth_layer_is_not(tmp_path):
    layers = RNG.integers(256, size=(3, 8, 8, 4), dtype=np.uint8)
    rgba = np.concatenate([layers[..., :3], np.full((3, 8, 8, 1), 255, np.uint8)], axis=-1)
    np.testing.assert_array_equal(imported([rgba], tmp_path)["0"].observations, layers[..., :3])
    np.testing.assert_array_equal(imported([layers], tmp_path)["0"].observations, layers)


def test_stacked_frames(tmp_path):
    frames = RNG.integers(256, size=(12, 16, 16, 3), dtype=np.uint8)
    stacks = np.stack([frames[start : start + 6] for start in range(7)])
    np.save(tmp_path / "a.npy", stacks)
    np.testing.assert_array_equal(imported(tmp_path, tmp_path)["a"].observations, frames[5:])
    grey = imported([stacks[..., 0]], tmp_path)["0"].observations
    np.testing.assert_array_equal(grey[..., -1], frames[5:, ..., 0])

    np.save(tmp_path / "a.npy", frames.reshape(2, 6, 16, 16, 3))
    assert outcomes_of(imported(tmp_path, tmp_path)) == {"episode_0": None, "episode_1": None}


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_small_signed_table_is_a_vector(tmp_path, dtype):
    vehicles = RNG.uniform(-9, 9, (3, 5, 5)).astype(dtype)
    stored = imported([vehicles], tmp_path)["0"].observations
    np.testing.assert_array_equal(stored, vehicles.reshape(3, 25))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((10**12, 4), {}),
        ((10**12, 64, 64, 3), {}),
        ((5, 10**6, 10**6, 3), {}),
        ((900_000, 64, 64, 3), {"stride": 1}),
    ],
)
def test_an_absurd_size_is_refused_before_it_is_read(tmp_path, shape, options):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        chunks = tuple(min(side, 64) for side in shape)
        file.create_dataset("data/demo_0/obs/x", shape, np.uint8, chunks=chunks)
    with pytest.raises(dsi.DsiError, match=r"a\.hdf5: .*past the limit"):
        imported(tmp_path, tmp_path, **options)


def test_an_archive_that_declares_more_than_it_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("obs.npy", "w") as file:
        npy.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
        )
    with pytest.raises(dsi.DsiError, match="holds less than its shape"):
        imported(tmp_path, tmp_path)
