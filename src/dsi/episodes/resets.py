"""How an episode starts: who resets the environment, with what options and what randomness."""

import json
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import Autoreset, TimeLimit

Generator = np.random.Generator | np.random.RandomState


def layers_of(env: gym.Env[Any, Any]) -> Iterator[gym.Env[Any, Any]]:
    """Its wrappers from the outside in, and then the bare environment."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def autoreset_mode(env: gym.Env[Any, Any], is_batch: bool) -> AutoresetMode | None:
    """When `env` begins the next episode by itself. None if only a step after an end can tell."""
    layers = list(layers_of(env))
    if any(isinstance(each, Autoreset) for each in layers):
        return AutoresetMode.NEXT_STEP
    # Before the metadata, into which older vector environments write their own mode.
    if not is_batch and any(isinstance(each, TimeLimit) for each in layers):
        return AutoresetMode.DISABLED
    if declared := env.metadata.get("autoreset_mode"):
        return AutoresetMode(declared)
    # ManiSkill's counter of steps, like a time limit, starts again only in `reset`.
    if env.has_wrapper_attr("elapsed_steps"):
        return AutoresetMode.DISABLED
    return AutoresetMode.SAME_STEP if is_batch else None  # as in Isaac Lab


def generators_in(holder: object) -> dict[str, Generator]:
    """The NumPy generators among its attributes, as `Class.attribute`."""
    return {
        f"{type(holder).__name__}.{name}": value
        for name, value in getattr(holder, "__dict__", {}).items()
        if isinstance(value, Generator)
    }


def generators_of(env: gym.Env[Any, Any]) -> dict[str, Generator]:
    """`np_random`, and any other that the environment or one of its wrappers holds."""
    main = env.np_random
    found: dict[str, Generator] = {"np_random": main} if isinstance(main, Generator) else {}
    for layer in layers_of(env):
        found |= {name: each for name, each in generators_in(layer).items() if each is not main}
    return found


def drawn_seed(generator: Generator) -> int:
    if isinstance(generator, np.random.RandomState):
        return generator.randint(2**31 - 1)
    return int(generator.integers(2**31))


def renew(generator: Generator, seed: int) -> None:
    """In place, for whatever else refers to it."""
    if isinstance(generator, np.random.RandomState):
        generator.seed(seed % 2**32)
    else:
        generator.bit_generator.state = type(generator.bit_generator)(seed).state


def reset_state(env: gym.Env[Any, Any], options: dict[str, Any] | None) -> str:
    """As JSON, taken just before `env.reset`."""
    generators = {name: _state_of(each) for name, each in generators_of(env).items()}
    try:
        return json.dumps({"generators": generators, "options": options}, default=_encoded)
    except (TypeError, ValueError):
        return json.dumps({"generators": generators, "options_lost": True}, default=_encoded)


def reset_again(env: gym.Env[Any, Any], seed: int | None, state: str | None) -> Any:
    """Reset `env` as it was reset after `reset_state` gave `state`. Returns the observation."""
    kept = json.loads(state or "{}", object_hook=_decoded)
    for name, generator in generators_of(env).items():
        if name in kept.get("generators", ()):
            _restore(generator, kept["generators"][name])
    return env.reset(seed=seed, options=kept.get("options"))[0]


def lost_its_options(state: str | None) -> bool:
    return "options_lost" in json.loads(state or "{}")


def _state_of(generator: Generator) -> Any:
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def _restore(generator: Generator, state: Any) -> None:
    if isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.bit_generator.state = state


def _encoded(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError
    return {"array": value.tolist(), "dtype": value.dtype.str}


def _decoded(value: dict[str, Any]) -> object:
    if value.keys() != {"array", "dtype"}:
        return value
    return np.array(value["array"], value["dtype"])[()]
