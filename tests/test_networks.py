import threading

import numpy as np
import pytest
import torch
from torch import nn

from dsi.detectors.api import detector_class
from dsi.detectors.batches import Batch, jittered, read_ahead, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.networks import encoders

CPU = torch.device("cpu")
VARIANTS = [("dsi", {}), ("dsi", {"network": "3dcnn"})]


def untrained(method, width=0.125, **settings):
    torch.manual_seed(0)
    kind = detector_class(method)
    data = DataSummary(observation_shape=(28, 28, 3), longest=84, classes=("a", "b"))
    return kind(kind.settings_type(width=width, **settings), data, 0)


def video(steps):
    return np.random.default_rng(steps).integers(256, size=(steps, 28, 28, 3), dtype=np.uint8)


def batch_of(detector, *episodes):
    return Batch.of(episodes, np.zeros(len(episodes), int), detector.steps, CPU)


def weight_shapes(network):
    layers = nn.Conv2d | nn.Conv3d | nn.Linear
    return [tuple(each.weight.shape) for each in network.modules() if isinstance(each, layers)]


def test_the_cnn_lstm_has_the_sizes_of_the_papers_table_2():
    detector = untrained("dsi", width=1)
    shared = [(32, 3, 3, 3), (64, 32, 3, 3), (128, 64, 3, 3), (128, 128, 3, 3), (256, 128, 2, 2)]
    assert weight_shapes(detector.masker) == [*shared, (1, 256)]
    assert weight_shapes(detector.predictor) == [*shared, (2, 84 * 256)]


def test_the_3dcnn_has_the_sizes_of_the_papers_table_1():
    detector = untrained("dsi", width=1, network="3dcnn")
    shared = [(32, 12, 1, 3, 3), (64, 32, 1, 3, 3), (128, 64, 1, 3, 3), (128, 128, 1, 3, 3)]
    shared += [(256, 128, 3, 2, 2), (512, 256)]
    assert weight_shapes(detector.masker) == [*shared, (12, 512)]
    assert weight_shapes(detector.predictor) == [*shared, (2, 512)]


def test_the_lstm_equals_torchs_on_packed_sequences():
    detector = untrained("dsi")
    ours, batch = detector.predictor.lstm, batch_of(detector, video(9), video(4))
    theirs = nn.LSTM(32, 16, batch_first=True, bidirectional=True)
    back = {f"{key}_reverse": each for key, each in ours.back.state_dict().items()}
    theirs.load_state_dict(ours.ahead.state_dict() | back)
    features = torch.randn(13, 32)
    packed = theirs(nn.utils.rnn.pack_sequence(features.split([9, 4])))[0]
    expected = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True, total_length=84)[0]
    torch.testing.assert_close(ours(features, batch), expected)


@pytest.mark.parametrize(("method", "settings"), VARIANTS)
def test_an_episode_is_unaffected_by_its_batch(method, settings):
    detector = untrained(method, **settings)
    alone, together = batch_of(detector, video(7)), batch_of(detector, video(12), video(7))
    torch.testing.assert_close(detector.mask(together)[1], detector.mask(alone)[0])
    torch.testing.assert_close(detector.predict(together)[1], detector.predict(alone)[0])


def test_the_3dcnn_averages_the_windows_that_hold_a_frame():
    detector, frames = untrained("dsi", network="3dcnn"), video(90)
    masks = np.full((79, 90), np.nan)
    for start in range(79):
        window = batch_of(detector, frames[start : start + 12])
        masks[start, start : start + 12] = detector.mask(window)[0].detach().numpy()
    np.testing.assert_allclose(detector.score(frames).score, np.nanmean(masks, 0), atol=1e-6)


@pytest.mark.parametrize("steps", [1, 200])
@pytest.mark.parametrize(("method", "settings"), VARIANTS)
def test_episodes_of_any_length_get_a_score_for_each_step(method, settings, steps):
    score = untrained(method, **settings).score(video(steps)).score
    assert score.shape == (steps,)
    assert ((score >= 0) & (score <= 1)).all()


def test_recomputing_activations_in_chunks_leaves_the_gradients_alone(monkeypatch):
    detector = untrained("dsi")

    def gradients():
        _, loss = next(detector.losses(batch_of(detector, video(9), video(4))))
        return torch.autograd.grad(loss, list(detector.masker.parameters()))

    whole = gradients()
    monkeypatch.setattr(encoders, "_ACTIVATION_BYTES", 10**5)
    torch.testing.assert_close(gradients(), whole, atol=1e-4, rtol=1e-3)


def test_on_a_gpu_the_papers_pong_batch_is_encoded_in_parts_of_bounded_size():
    encoder, sizes = untrained("dsi", width=1).masker.encoder.to("meta"), []  # shapes, no values
    encoder.layers.register_forward_pre_hook(lambda *_: sizes.append(0))
    for layer in encoder.layers:
        if not getattr(layer, "inplace", False):
            layer.register_forward_hook(lambda _, __, out: sizes.append(sizes.pop() + out.nbytes))
    encoder(torch.empty(16 * 200, 80, 80, 3, dtype=torch.uint8, device="meta"))
    assert sum(sizes) > 6e9
    assert max(sizes) < 0.75e9


@pytest.mark.parametrize(
    ("setting", "tolerance"),
    [("mixed_precision", 0.05), pytest.param("compile_encoder", 1e-4, marks=pytest.mark.slow)],
)
def test_a_speed_setting_keeps_the_losses_and_gradients_and_leaves_scoring_alone(
    setting, tolerance
):
    plain, tuned = (untrained("dsi", **{setting: each}) for each in (False, True))
    results = []
    for detector in (plain, tuned):
        (_, masking), (_, predicting) = detector.losses(batch_of(detector, video(9), video(4)))
        gradients = torch.autograd.grad(masking + predicting, list(detector.parameters()))
        results.append((masking.item(), torch.cat([each.flatten() for each in gradients])))
    (loss, gradient), (tuned_loss, tuned_gradient) = results
    assert tuned_loss == pytest.approx(loss, rel=tolerance)
    assert 0 < (tuned_gradient - gradient).norm() < tolerance * gradient.norm()
    np.testing.assert_array_equal(*(each.eval().score(video(9)).score for each in (plain, tuned)))


def test_the_next_batch_is_read_during_this_one_and_no_more():
    was_read = [threading.Event() for _ in range(3)]

    def read(number):
        was_read[number].set()
        return number

    batches = read_ahead(read, range(3))
    assert next(batches) == 0
    assert was_read[1].wait(60)
    assert not was_read[2].is_set()
    assert list(batches) == [1, 2]


def test_clips_cover_every_window_and_keep_a_short_episode():
    assert spans(np.array([4, 2]), clip=3).tolist() == [[0, 0, 3], [0, 1, 4], [1, 0, 2]]


def test_length_jitter_changes_by_at_most_its_size():
    lengths = jittered(np.array([10, 2] * 200), 3, np.random.default_rng(0))
    assert (set(lengths[::2]), set(lengths[1::2])) == ({*range(7, 14)}, {*range(1, 6)})


@pytest.mark.parametrize(("method", "settings"), VARIANTS)
def test_shrinking_undoes_a_doubling_of_the_pixels(method, settings):
    plain, shrinking = (untrained(method, shrink=factor, **settings) for factor in (1, 2))
    doubled = video(12).repeat(2, axis=1).repeat(2, axis=2)
    expected = plain.mask(batch_of(plain, video(12)))
    torch.testing.assert_close(shrinking.mask(batch_of(plain, doubled)), expected)
