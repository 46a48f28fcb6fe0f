import tracemalloc

import h5py
import numpy as np
import pytest

from dsi import DsiError, Episode, EpisodeStore, write_episodes


def frames(steps, side=6):
    return np.random.default_rng(steps).integers(256, size=(steps, side, side, 3), dtype=np.uint8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my episodes.h5"


def test_every_field_comes_back(path):
    written = [
        Episode(frames(3), "won", "é 1", [1, 2], [0, 1], seed=0, truth={"key": [0, 1, 0]}),
        Episode(frames(1), "lost", "b", np.zeros(0, int), [], truth={"key": [1]}),
        Episode(frames(5000), None, "c", rewards=np.full(5000, 0.5), truth={"key": [0] * 5000}),
    ]
    write_episodes(path, written, {"policy": "A"})
    with EpisodeStore(path) as store:
        assert store.provenance == {"policy": "A"}
        assert store.lengths.tolist() == [3, 1, 5000]
        for read, original in zip(store, written, strict=True):
            np.testing.assert_equal(vars(read), vars(original))
        np.testing.assert_array_equal(store.observations(2, 10, 20), frames(5000)[10:20])
        assert len(store.observations(0, 1, 99)) == 2  # never reads into the next episode


def test_vectors_and_returns_come_back_and_positions_serve_as_names(path):
    write_episodes(path, [Episode([[0.5, 1]], 0), Episode([[2, 3], [4, 5]], -1.5)])
    with EpisodeStore(path) as store:
        assert (store.names, store.outcomes) == (["0", "1"], [0.0, -1.5])
        assert store[1].observations.tolist() == [[2, 3], [4, 5]]


def test_frames_are_compressed_and_streamed(path):
    tracemalloc.start()
    write_episodes(path, (Episode(np.zeros((100, 100, 100), np.uint8), 1) for _ in range(50)))
    with EpisodeStore(path) as store:
        assert sum(episode.observations.nbytes for episode in store) == 50_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    assert path.stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"observations": np.zeros((0, 3))}, "no observations"),
        ({"observations": [1.0, 2.0]}, "expected .steps, features."),
        ({"observations": [[1], [2, 3]]}, "differ in shape"),
        ({"observations": [[1], [np.nan]]}, "step 1 has a NaN"),
        ({"observations": frames(2) / 255}, "must be uint8"),
        ({"observations": frames(2).transpose(0, 3, 1, 2)}, "channels must come last"),
        ({"observations": np.broadcast_to(0.0, (1_000_001, 1))}, "past the limit"),
        ({"outcome": np.inf}, "finite number"),
        ({"actions": [1]}, "actions has 1 entries for 3 observations"),
        ({"truth": {"key": [1, 0]}}, "key has 2 entries"),
    ],
)
def test_a_bad_episode_is_named_with_the_cause(fields, cause):
    with pytest.raises(DsiError, match=f"episode 'run7'.*{cause}"):
        Episode(**{"observations": frames(3), "name": "run7", **fields})


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (Episode(frames(2, side=7), "won"), "earlier ones have"),
        (Episode(frames(2), 1.0), "all class names or all numbers"),
        (Episode(frames(2), "won", "first"), "same name"),
        (Episode(frames(2), "won", actions=[[1, 2]]), "actions have shape"),
        (Episode(outcome="won", streams={"top": frames(2)}), r"has the streams \['top'\]"),
    ],
)
def test_a_failed_write_keeps_the_old_file(path, second, cause):
    path.write_text("old")
    with pytest.raises(DsiError, match=f"my episodes.h5.*{cause}"):
        write_episodes(path, [Episode(frames(2), "won", "first", actions=[1]), second])
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def truncate(path):
    path.write_bytes(path.read_bytes()[:-2000])


def make_foreign(path):
    h5py.File(path, "w").close()


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (truncate, "truncated"),
        (make_foreign, "not a dsi episode file"),
        (make_newer, "version 99 is newer"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(path, spoil, cause):
    write_episodes(path, [Episode(frames(200), "won")])
    spoil(path)
    with pytest.raises(DsiError, match=f"my episodes.h5.*{cause}"):
        EpisodeStore(path)
