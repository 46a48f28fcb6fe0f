"""Episodes of several named streams, in memory and in their file."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import dsi
from dsi import DsiError, Episode, EpisodeStore, write_episodes
from dsi.episodes.summary import in_words, summary
from dsi.explaining.fitting import score_recordings

RNG = np.random.default_rng(0)


def frames(steps, side=6):
    return RNG.integers(256, size=(steps, side, side, 3), dtype=np.uint8)


def vectors(steps, features):
    return RNG.normal(size=(steps, features)).astype(np.float32)


def robot(steps, name):
    return Episode(
        name=name,
        streams={"arm/state": vectors(steps, 2), "top": frames(steps), "wrist": frames(steps, 4)},
        shown={"side": frames(steps, 8), "force": vectors(steps, 1)},
        videos={"top": f"videos/{name}.mp4"},
        signal_names={"arm/state": ["x", "y"], "force": ["newtons"]},
    )


def stored(tmp_path, *episodes):
    write_episodes(tmp_path / "e.h5", episodes)
    return EpisodeStore(tmp_path / "e.h5")


def test_streams_come_back_in_their_order_and_none_is_stored_twice(tmp_path):
    written = [robot(3, "a"), robot(5, "b")]
    with stored(tmp_path, *written) as store:
        for read, original in zip(store, written, strict=True):
            np.testing.assert_equal(vars(read), vars(original))
        shapes = [("arm/state", (2,)), ("top", (6, 6, 3)), ("wrist", (4, 4, 3))]
        assert list(store.stream_shapes.items()) == shapes
        second = store.subset(np.array([1]))
        np.testing.assert_equal(second.streams(0), written[1].streams)
        np.testing.assert_equal(second.shown(0, 1, 2)["side"], written[1].shown["side"][1:2])
        np.testing.assert_equal(second.observations(0), written[1].streams["top"])
        assert second.videos(0) == {"top": "videos/b.mp4"}
        words = in_words(summary(store))
    assert "streams: arm/state (vectors of 2), top (frames of 6x6x3), wrist (" in words
    assert "for the page only: side (frames of 8x8x3), force (vectors of 1)" in words
    with h5py.File(tmp_path / "e.h5") as file:
        assert list(file["streams"]) == ["0", "2"]


def test_vectors_alone_come_joined_as_the_observations(tmp_path):
    episode = Episode(streams={"b": [[1, 2], [3, 4]], "a": [[5], [6]]})
    with stored(tmp_path, episode) as store:
        assert store[0].observations.tolist() == [[1, 2, 5], [3, 4, 6]]
        assert store.stream_shapes == {"b": (2,), "a": (1,)}
        assert store.streams(0)["a"].tolist() == [[5], [6]]


def test_a_file_of_version_1_has_one_stream(tmp_path):
    write_episodes(tmp_path / "e.h5", [Episode([[1, 2]])], {"signals": ["x", "y"]})
    with h5py.File(tmp_path / "e.h5", "r+") as file:
        file.attrs["version"] = 1
        del file["episodes/videos"]
        for key in ("streams", "shown", "signal_names"):
            del file.attrs[key]
    with EpisodeStore(tmp_path / "e.h5") as store:
        assert store.streams(0)["observations"].tolist() == [[1, 2]]
        assert store.signal_names == store[0].signal_names == {"observations": ["x", "y"]}
        assert (store.shown(0), store.videos(0), store[0].streams) == ({}, {}, {})


def test_the_digest_covers_all_that_the_detector_reads(tmp_path):
    def digest(**changes):
        with stored(tmp_path, replace(episode, **changes)) as store:
            return store.digest

    episode = robot(3, "a")
    assert digest() != digest(streams=episode.streams | {"wrist": frames(3, 4)})
    assert digest() == digest(shown={})


def test_replaced_observations_take_the_place_of_the_streams():
    episode = replace(robot(3, "a"), observations=[[1], [2], [3]])
    assert (episode.observations.tolist(), episode.streams) == ([[1], [2], [3]], {})
    assert episode.signal_names == {"force": ["newtons"]}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "no observations"),
        ({"streams": {"a": frames(2), "b": frames(3)}}, "steps: {'a': 2, 'b': 3}"),
        ({"observations": frames(2), "shown": {"b": frames(3)}}, "differ in their numbers"),
        ({"streams": {"a": [[np.nan]]}}, "stream 'a': the observation at step 0 has a NaN"),
        ({"streams": {"a": [[1]]}, "shown": {"a": [[1]]}}, "both read and only shown"),
        ({"observations": [[2]], "streams": {"a": [[1]]}}, "differ from its streams"),
        ({"streams": {"a": [[1]]}, "signal_names": {"a": ["x", "y"]}}, "2 signal names"),
    ],
)
def test_streams_that_do_not_fit_are_refused(fields, cause):
    with pytest.raises(DsiError, match=cause):
        Episode(**fields)


def test_a_large_offset_keeps_its_signal_even_after_episodes_without_one(tmp_path):
    usual, shifted = RNG.normal(size=(40_000, 2)), RNG.normal(size=(9, 2)) + np.array([0, 1.7e9])
    assert Episode(usual).observations.dtype == np.float32
    constant = np.full((2, 2), 1_700_000_001)
    episodes = Episode(usual, 1.7e9), Episode(shifted, 1.7e9 + 0.5), Episode(constant, 1.7e9 + 1)
    with stored(tmp_path, *episodes) as store:
        np.testing.assert_array_equal(store.observations(0), usual.astype(np.float32))
        np.testing.assert_array_equal(store[1].observations, shifted)
        np.testing.assert_array_equal(store[2].observations, constant)
        assert "from 1700000000 to 1700000001, median 1700000000.5" in in_words(summary(store))


def test_files_of_depths_on_different_scales_are_merged_and_scored_on_one(tmp_path):
    ramp = np.arange(3, dtype=np.uint8)[:, None, None, None] + np.zeros((3, 8, 8, 1), np.uint8)
    for name, factor, white in (("a", 100, 2), ("b", 50, 4)):  # the same depths
        scale = {"ranges": {"observations": [0, white]}}
        dsi.write_episodes(tmp_path / f"{name}.h5", [dsi.Episode(ramp * factor, 1, name)], scale)
    dsi.import_episodes([tmp_path / "a.h5", tmp_path / "b.h5"], tmp_path / "both.h5")
    with dsi.EpisodeStore(tmp_path / "both.h5") as both:
        np.testing.assert_array_equal(both.observations(1), ramp * 100)
    model = dsi.fit(tmp_path / "a.h5", "random")  # its scores follow from the very bytes
    score_recordings(model, tmp_path / "b.h5", {}, tmp_path / "scores.csv")
    scores = np.loadtxt(tmp_path / "scores.csv", delimiter=",", skiprows=1, usecols=2)
    np.testing.assert_allclose(scores, model.score(ramp * 100).score, atol=1e-6)
