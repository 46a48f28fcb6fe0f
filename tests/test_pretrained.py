import numpy as np
import pytest
import torch
from recordings import imported
from transformers import Dinov2Config, Dinov2Model

import dsi
from dsi.importing.pretrained import PretrainedEncoder

FRAMES = np.random.default_rng(0).integers(256, size=(2, 3, 28, 42, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def tiny_model(folder):
    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    model = Dinov2Model(config).eval()
    model.save_pretrained(folder)
    return model


def test_features_are_the_models_and_are_computed_once(tmp_path, monkeypatch):
    model, options = tiny_model(tmp_path / "dino"), {"encoder": str(tmp_path / "dino")}
    first = imported(FRAMES, tmp_path, **options)["1"]
    pixels = (FRAMES[1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = model(torch.tensor(pixels).float().movedim(-1, 1)).pooler_output.detach()
    np.testing.assert_allclose(first.observations[:, :8], expected, atol=1e-4)
    np.testing.assert_array_equal(first.pictures, FRAMES[1])

    with monkeypatch.context() as patch:
        patch.delattr(PretrainedEncoder, "_features")
        again = imported(FRAMES, tmp_path, **options)["1"]
    np.testing.assert_array_equal(again.observations, first.observations)

    tiny_model(tmp_path / "dino")  # other weights under the same name
    assert not np.allclose(
        imported(FRAMES, tmp_path, **options)["1"].observations, first.observations
    )


def test_bfloat16_weights_give_the_features_of_their_values(tmp_path):
    model = tiny_model(tmp_path / "whole")
    model.bfloat16().save_pretrained(tmp_path / "half")
    model.float().save_pretrained(tmp_path / "whole")
    half, whole = (
        imported(FRAMES, tmp_path, encoder=str(tmp_path / name))["0"] for name in ("half", "whole")
    )
    np.testing.assert_array_equal(half.observations, whole.observations)


def test_pickled_weights_are_refused(tmp_path):
    torch.save(tiny_model(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(dsi.DsiError, match="the encoder cannot be loaded"):
        imported(FRAMES, tmp_path, encoder=str(tmp_path))


@pytest.mark.slow
def test_the_real_encoder_sees_past_a_shift(tmp_path):
    stripes = np.broadcast_to((np.arange(112) // 4 % 2 * 255)[:, None, None], (112, 112, 3))
    frames = np.stack([stripes, np.roll(stripes, 4, 0), stripes.swapaxes(0, 1) // 2])
    features = imported([frames], tmp_path, encoder="facebook/dinov2-small")["0"].observations
    shifted, other = np.linalg.norm(features[1:] - features[0], axis=1)
    assert features.shape == (3, 768)
    assert shifted < other
