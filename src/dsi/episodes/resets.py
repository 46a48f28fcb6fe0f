"""What, beside its seed, decides how an episode starts: the options and the random generators."""

import json
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np


def layers_of(env: gym.Env[Any, Any]) -> Iterator[gym.Env[Any, Any]]:
    """Its wrappers from the outside in, and then the bare environment."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def generators_in(holder: object) -> dict[str, np.random.Generator]:
    """The NumPy generators among its attributes, as `Class.attribute`."""
    return {
        f"{type(holder).__name__}.{name}": value
        for name, value in getattr(holder, "__dict__", {}).items()
        if isinstance(value, np.random.Generator)
    }


def generators_of(env: gym.Env[Any, Any]) -> dict[str, np.random.Generator]:
    """`np_random`, and any other that the environment or one of its wrappers holds."""
    main = env.np_random
    found = {"np_random": main} if isinstance(main, np.random.Generator) else {}
    for layer in layers_of(env):
        found |= {name: each for name, each in generators_in(layer).items() if each is not main}
    return found


def reset_state(env: gym.Env[Any, Any], options: dict[str, Any] | None) -> str:
    """As JSON, taken just before `env.reset`."""
    generators = {name: each.bit_generator.state for name, each in generators_of(env).items()}
    try:
        return json.dumps({"generators": generators, "options": options}, default=_encoded)
    except (TypeError, ValueError):
        return json.dumps({"generators": generators, "options_lost": True}, default=_encoded)


def reset_again(env: gym.Env[Any, Any], seed: int | None, state: str | None) -> Any:
    """Reset `env` as it was reset after `reset_state` gave `state`. Returns the observation."""
    kept = json.loads(state or "{}", object_hook=_decoded)
    for name, generator in generators_of(env).items():
        if name in kept.get("generators", ()):
            generator.bit_generator.state = kept["generators"][name]
    return env.reset(seed=seed, options=kept.get("options"))[0]


def lost_its_options(state: str | None) -> bool:
    return "options_lost" in json.loads(state or "{}")


def _encoded(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError
    return {"array": value.tolist(), "dtype": value.dtype.str}


def _decoded(value: dict[str, Any]) -> object:
    if value.keys() != {"array", "dtype"}:
        return value
    return np.array(value["array"], value["dtype"])[()]
