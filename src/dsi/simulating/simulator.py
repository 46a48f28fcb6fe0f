"""The user's environment, policy and outcome, made ready in one process."""

import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import OutcomeOf, RecordEpisodes, Tally, usual_outcome
from dsi.episodes.resets import generators_in, generators_of, layers_of, renew, reset_again
from dsi.episodes.spaces import as_numpy
from dsi.errors import DsiError
from dsi.runtime.named import load_named
from dsi.runtime.paths import without_folders
from dsi.simulating.recordings import Script

Policy = Callable[[Any], Any]
Factory = Callable[..., gym.Env[Any, Any]]

_DRAWS_FOR_ANOTHER_ACTION = 100


@dataclass(frozen=True)
class Setup:
    """As the user gave them. Nothing else is ever imported or run."""

    env: str | Factory
    env_arguments: Mapping[str, Any]
    policy: str | Policy
    outcome: str | OutcomeOf | None


class Simulator:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        with users_code("loading the policy and the environment"):
            # The policy comes first, since its module may register the environment.
            self.policy: Policy = _function(setup.policy, "policy(observation)")
            self._outcome: OutcomeOf = _function(
                setup.outcome or usual_outcome, "outcome(return, info)"
            )
            self._factory = _factory(setup.env)
            self.env = _checked(self._factory(**setup.env_arguments))
            self.env.reset(seed=0)  # some environments make their generators only now
        self.policy_has_state = hasattr(self.policy, "reset")
        self._other_actions = deepcopy(self.env.action_space)

    def start(self, script: Script) -> Any:
        """Begin the episode as it began. Returns the first observation."""
        if self.policy_has_state:
            self.policy.reset()  # type: ignore[attr-defined]
        return reset_again(self.env, script.seed, script.reset_state)

    def renew_randomness(self, luck: list[int]) -> None:
        """Of the environment, the policy and the changes. The same `luck` gives the same draws."""
        seeds = np.random.default_rng(luck)
        python, numpy, torch, actions = seeds.integers(2**32, size=4).tolist()
        random.seed(python)
        np.random.seed(numpy)  # noqa: NPY002
        if "torch" in sys.modules:
            sys.modules["torch"].default_generator.manual_seed(torch)
        self._other_actions.seed(actions)
        for generator in (generators_of(self.env) | generators_in(self.policy)).values():
            renew(generator, int(seeds.integers(2**63)))

    def act(self, observation: Any) -> Any:
        """Stable-Baselines3 gives a discrete action as an array, which is no key of a table."""
        action = as_numpy(self.policy(observation))
        is_discrete = isinstance(self.env.action_space, gym.spaces.Discrete)
        return np.asarray(action).item() if is_discrete else action

    def another_action(self, usual: Any) -> Any:
        """A random action other than `usual`."""
        for _ in range(_DRAWS_FOR_ANOTHER_ACTION):
            if not self.is_same_action(action := self._other_actions.sample(), usual):
                return action
        raise DsiError(f"the action space {self.env.action_space} offers no other action")

    def is_same_action(self, one: Any, other: Any) -> bool:
        space = self.env.action_space
        if isinstance(space, gym.spaces.Discrete):
            return bool(one == other)
        if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            one, other = (gym.spaces.flatten(space, each) for each in (one, other))
        return bool(np.allclose(one, other, atol=1e-5))

    def outcome(self, tally: Tally, ended: bool, cut: bool, info: Mapping[str, Any]) -> Outcome:
        """As the recorder works it out."""
        if (outcome := tally.outcome(self._outcome, ended, cut, info)) is None:
            raise DsiError("the outcome of a replay is None; --outcome must judge every episode")
        return outcome

    def names(self) -> dict[str, str]:
        given = {"env": self.setup.env, "policy": self.setup.policy}
        return {key: without_folders(_name(each)) for key, each in given.items()}

    def identity(self) -> list[object]:
        """Changes when the files that define the user's functions do."""
        given = self.setup.env, self.setup.policy, self.setup.outcome
        code = self._factory, self.env.unwrapped, self.policy, self._outcome
        return [*map(_name, given), dict(self.setup.env_arguments), *map(_file_digest, code)]


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Turn an exception into a short message that says where it arose."""
    try:
        yield
    except DsiError:
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{last.filename}, line {last.lineno}"
        raise DsiError(f"{doing}: {type(error).__name__}: {error} ({place})") from error


@contextmanager
def global_randomness_kept() -> Iterator[None]:
    """Tries seed the global generators, which the caller's program must not notice."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    of_torch = torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        if torch:
            torch.set_rng_state(of_torch)


def _function(given: object, form: str) -> Any:
    function = load_named(given) if isinstance(given, str) else given
    if not callable(function) or inspect.isclass(function):
        raise DsiError(f"{_name(given)}: expected a function or an object to call as {form}")
    return function


def _factory(env: str | Factory) -> Factory:
    if not isinstance(env, str):
        if not callable(env):
            raise DsiError("env must be an ID, or a function that makes a new environment")
        return env
    module, _, name = env.rpartition(":")
    if module and name.replace(".", "_").isidentifier():
        return load_named(env)  # type: ignore[no-any-return]
    if module:
        load_named(f"{module}:__name__")  # unlike Gymnasium, this looks in the working directory
    return partial(_made, name)


def _made(name: str, **arguments: Any) -> gym.Env[Any, Any]:
    try:
        return gym.make(name, **arguments)
    except gym.error.UnregisteredEnv as error:
        raise DsiError(f"{error} If a module registers it, write MODULE:{name}") from None


def _checked(env: object) -> gym.Env[Any, Any]:
    if not isinstance(env, gym.Env):
        raise DsiError(f"expected one Gymnasium environment, not a {type(env).__name__}")
    if any(isinstance(layer, RecordEpisodes) for layer in layers_of(env)):
        env.close()
        raise DsiError("make the environment without RecordEpisodes, which would record the tries")
    return env


def _name(given: object) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, partial):
        return f"{_name(given.func)}{(*given.args, given.keywords)}"
    named: Any = given if hasattr(given, "__qualname__") else type(given)
    return f"{named.__module__}:{named.__qualname__}"


def _file_digest(code: Any) -> str:
    code = code.func if isinstance(code, partial) else code
    with suppress(TypeError, OSError):  # as for code typed into a notebook
        path = Path(inspect.getfile(code if inspect.isroutine(code) else type(code)))
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return ""
