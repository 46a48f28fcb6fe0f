import pytest
import torch
from torch.nn.functional import elu

from dsi.pipeline.agents.a3c import advantages
from dsi.pipeline.agents.a3c_network import ActorCritic


def sparse_frames(*shape):
    return (torch.randint(256, shape) * (torch.rand(shape) < 0.05)).to(torch.uint8)


@pytest.mark.parametrize("size", [80, 21, 5])
def test_convolving_distinct_patches_equals_convolving_all(size):
    torch.manual_seed(size)
    network, frames = ActorCritic(8, size, 3).double(), sparse_frames(4, size, size)
    convolutions = network.conv1, network.conv2, network.conv3, network.conv4
    plain = frames[:, None].double() / 255
    for convolution in convolutions:
        torch.nn.init.normal_(convolution.bias)
        plain = elu(convolution(plain))
    quick = network.encode(frames)
    torch.testing.assert_close(quick, plain.flatten(1))
    gradients = (
        torch.autograd.grad(x.square().sum(), network.conv1.weight) for x in (quick, plain)
    )
    torch.testing.assert_close(*gradients)


def test_replaying_a_rollout_equals_its_steps():
    torch.manual_seed(0)
    network, frames = ActorCritic(8, 16, 3), sparse_frames(5, 2, 16, 16)
    ended = torch.zeros(5, 2, dtype=torch.bool)
    ended[2, 1] = True
    memory = torch.randn_like(network.blank_memory(2))
    all_logits, all_values = network.replay(frames, memory, ended)
    for step in range(5):
        logits, values, memory = network(frames[step], memory)
        torch.testing.assert_close((all_logits[step], all_values[step]), (logits, values))
        memory = memory * ~ended[step, :, None]


def test_advantages_stop_at_the_end_of_a_game():
    rewards, values = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([1.0, 2.0, 4.0, 8.0])
    ended = torch.tensor([False, True, False])
    # Errors: 1 + 1 - 1 = 1; 2 - 2 = 0; 3 + 4 - 4 = 3. Only the first looks further ahead.
    assert advantages(rewards, values, ended, 0.5, 0.5).tolist() == [1, 0, 3]
    # Without the ending the second error is 2: 2 + 3 / 4 = 2.75, and 1 + 2.75 / 4 = 1.6875.
    assert advantages(rewards, values, ended & False, 0.5, 0.5).tolist() == [1.6875, 2.75, 3]
