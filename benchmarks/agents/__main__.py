"""Trains the agents with Stable-Baselines3, and stores their weights beside this file."""

import sys

import torch
from safetensors.torch import save_file
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.agents import AGENTS, Agent

_SETTINGS = {"n_steps": 128, "batch_size": 256, "n_epochs": 4, "learning_rate": 1e-3}
_SETTINGS |= {"gamma": 0.995, "gae_lambda": 0.98, "ent_coef": 0.005}


def train(agent: Agent) -> None:
    envs = VecNormalize(make_vec_env(agent.make, 16, seed=0), norm_obs=False, gamma=0.995)
    ppo = PPO("MlpPolicy", envs, seed=0, device="cpu", **_SETTINGS).learn(agent.training_steps)
    save_file(ppo.policy.state_dict(), agent.file)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or AGENTS:
        train(AGENTS[name])
