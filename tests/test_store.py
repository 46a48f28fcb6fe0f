import os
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
    write_episodes(path, [Episode(frames(1))])
    old = path.read_bytes()
    with pytest.raises(DsiError, match=f"my episodes.h5.*{cause}"):
        write_episodes(path, [Episode(frames(2), "won", "first", actions=[1]), second])
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


def test_whole_actions_give_way_to_fractions(path):
    write_episodes(path, [Episode([[0]], actions=each) for each in ([], [3], [0.5])])
    with EpisodeStore(path) as store:
        assert [each.actions.tolist() for each in store] == [[], [3], [0.5]]


def test_names_that_are_not_utf_8_are_stored(path):
    name = os.fsdecode("café".encode("latin-1"))
    write_episodes(path, [Episode([[0]], name, name, tags={name: name}, videos={"top": name})])
    with EpisodeStore(path) as store:
        assert (store.names, store.outcomes, store.tags) == (["café"], ["café"], [{"café": "café"}])
        assert store.videos(0) == {"top": name}  # a path must still lead to its file


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_h5py_has_open_is_read(path, mode):
    write_episodes(path, [Episode([[4]])])
    with h5py.File(path, mode) as file:
        with EpisodeStore(path) as store:
            assert store.observations(0).tolist() == [[4]]
        assert file["observations"][0] == 4


def save_array(path):
    with path.open("wb") as file:
        np.save(file, frames(2))


def truncate(path):
    path.write_bytes(path.read_bytes()[:-2000])


def make_foreign(path):
    h5py.File(path, "w").close()


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99


@pytest.mark.parametrize("make", [save_array, make_foreign, lambda path: path.write_text("notes")])
def test_no_other_file_is_replaced_and_no_time_is_spent_first(path, make):
    make(path)
    before, episodes = path.read_bytes(), iter([Episode(frames(1))])
    with pytest.raises(DsiError, match=r"my episodes\.h5: exists and is not a dsi episode file"):
        write_episodes(path, episodes)
    assert (path.read_bytes(), len(list(episodes))) == (before, 1)


def names_by_file(folder):
    names = {}
    for file in folder.iterdir():
        with EpisodeStore(file) as store:
            names[file.name.removeprefix("my episodes")] = store.names
    return names


def test_an_earlier_file_is_kept_unless_it_is_empty_or_the_same(path, caplog):
    path.touch()
    for name in "abbc":
        write_episodes(path, [Episode(frames(1), name=name)])
    kept = {".earlier-1.h5": ["a"], ".earlier-2.h5": ["b"]}
    assert names_by_file(path.parent) == {".h5": ["c"], **kept}
    assert "my episodes.earlier-2.h5" in caplog.text


def test_a_file_is_continued(path):
    for day in (1, 2):
        write_episodes(path, [Episode([[day]], truth={"key": [day]})], {day: "sun"}, append=True)
    with pytest.raises(DsiError, match="earlier ones have"):
        write_episodes(path, [Episode([[1, 2]], truth={"key": [0]})], append=True)
    assert names_by_file(path.parent) == {".h5": ["0", "1"]}
    with EpisodeStore(path) as store:
        assert [each.truth["key"].item() for each in store] == [1, 2]
        assert store.provenance == {"1": "sun", "2": "sun"}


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
