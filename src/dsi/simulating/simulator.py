"""The user's environment, policy and outcome, made ready in one process."""

import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Outcome
from dsi.episodes.recorder import OutcomeOf, RecordEpisodes, Tally, described, usual_outcome
from dsi.episodes.resets import generators_in, generators_of, layers_of, renew
from dsi.episodes.spaces import as_numpy
from dsi.errors import DsiError
from dsi.runtime.named import load_named
from dsi.runtime.paths import without_folders

Policy = Callable[[Any], Any]
Factory = Callable[..., gym.Env[Any, Any]]

_DRAWS_FOR_ANOTHER_ACTION = 100
_LONGEST_ROLLOUT, _WITHOUT_A_TIME_LIMIT = 10, 1000  # times the longest recording; steps


@dataclass(frozen=True)
class Setup:
    """As the user gave them. Nothing else is ever imported or run."""

    env: str | Factory
    env_arguments: Mapping[str, Any]
    policy: str | Policy
    outcome: str | OutcomeOf | None
    rescuer: str | Policy | None = None


class Simulator:
    def __init__(self, setup: Setup, longest: int) -> None:
        """`longest` counts the actions of the longest recording."""
        self.setup, self.longest = setup, longest
        with users_code("loading the policy and the environment"):
            # The policy comes first, since its module may register the environment.
            given = [each for each in (setup.policy, setup.rescuer) if each is not None]
            self._policies = [_function(each, "policy(observation)") for each in given]
            self._outcome: OutcomeOf = _function(
                setup.outcome or usual_outcome, "outcome(return, info)"
            )
            self._factory = _factory(setup.env)
            self.env = _checked(self._factory(**setup.env_arguments))
            self.env.reset(seed=0)  # some environments make their generators only now
        self.has_memory = any(hasattr(each, "reset") for each in self._policies)
        limit = described(self.env)["arguments"].get("max_episode_steps", _WITHOUT_A_TIME_LIMIT)
        self.most_steps = max(_LONGEST_ROLLOUT * longest, int(limit) if str(limit).isdigit() else 0)
        """A rollout is cut off here, since an environment need not end."""
        self.next_in_order: tuple[Path, int] | None = None
        """If episodes replay only in their recorded order, the file and index of the next."""
        self.may_fork = True
        self._space = deepcopy(self.env.action_space)

    def renew_env(self) -> None:
        """Replace the environment by one that has never been reset."""
        self.env.close()
        self.env = self._factory(**self.setup.env_arguments)

    def begun(self, is_rescuer: bool = False, seen: Iterable[Any] = ()) -> Policy:
        """The policy or the rescuer. If it keeps state, it has then `seen` these observations."""
        policy = self._policies[is_rescuer]
        if hasattr(policy, "reset"):
            policy.reset()
            for observation in seen:
                policy(observation)
        if isinstance(self._space, gym.spaces.Discrete):
            return lambda observation: _as_int(policy(observation))
        return lambda observation: as_numpy(policy(observation))

    def renew_randomness(self, env: gym.Env[Any, Any], luck: list[int]) -> None:
        """Of `env`, the policies and the changes. The same `luck` gives the same draws."""
        seeds = np.random.default_rng(luck)
        python, numpy, torch, actions = seeds.integers(2**32, size=4).tolist()
        random.seed(python)
        np.random.seed(numpy)  # noqa: NPY002
        if "torch" in sys.modules:
            sys.modules["torch"].default_generator.manual_seed(torch)
        self._space.seed(actions)
        for generators in (generators_of(env), *map(generators_in, self._policies)):
            for generator in generators.values():
                renew(generator, int(seeds.integers(2**63)))

    def disturbed(self, action: Any, noise: float) -> Any:
        """Floats get normal noise of that share of half their range. Others go random so often."""
        space, rng = self._space, self._space.np_random
        if isinstance(space, gym.spaces.Box) and space.low.dtype.kind == "f":
            half = space.high / 2 - space.low / 2
            moved = action + noise * rng.normal(0, np.where(half < 1e30, half, 1))
            return moved.clip(space.low, space.high).astype(space.dtype)
        return space.sample() if rng.random() < noise else action

    def another_action(self, usual: Any) -> Any:
        """A random action other than `usual`."""
        for _ in range(_DRAWS_FOR_ANOTHER_ACTION):
            if not self.is_same_action(action := self._space.sample(), usual):
                return action
        raise DsiError(f"the action space {self._space} offers no other action")

    def is_same_action(self, one: Any, other: Any) -> bool:
        space = self._space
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
        given |= {} if self.setup.rescuer is None else {"rescuer": self.setup.rescuer}
        return {key: without_folders(_name(each)) for key, each in given.items()}

    def identity(self) -> list[object]:
        """Changes when the files that define the user's functions do."""
        given = self.setup.env, self.setup.policy, self.setup.outcome, self.setup.rescuer
        code = self._factory, self.env.unwrapped, *self._policies, self._outcome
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
    """Rollouts seed the global generators, which the caller's program must not notice."""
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


def _as_int(action: Any) -> Any:
    """Stable-Baselines3 gives a discrete action as an array, which is no key of a table."""
    return action if isinstance(action, int) else np.asarray(as_numpy(action)).item()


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
        raise DsiError("make the environment without RecordEpisodes, which would record replays")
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
