"""A study as a value: who plays whom, for how long, how often, and what is kept."""

import dataclasses
import json
import operator
import secrets
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ader_nb.engine.arena import Arena
from ader_nb.engine.jobs import choose_width
from ader_nb.engine.match import Match
from ader_nb.engine.measures import MEASURES
from ader_nb.environments.environment import Environment
from ader_nb.environments.replay import Replay
from ader_nb.language.bindings import Binding, bindings, renew_jitted, restored
from ader_nb.language.emitter import Unsupported
from ader_nb.language.program import MODES, Mode, choose_mode
from ader_nb.learners.learner import Learner
from ader_nb.limits import LARGEST_COUNT, LISTED_ROUND_BYTES, check_fits
from ader_nb.parts import checks
from ader_nb.parts.part import is_all_builtin, once
from ader_nb.solvers.budgets import check_budget, distinct
from ader_nb.solvers.linear import has_known_shape
from ader_nb.solvers.path.paths import check_path_size
from ader_nb.solvers.sources import check_orders
from ader_nb.storage.run_folder import difference
from ader_nb.studies.identity.description import NotStored, describe, rebuild
from ader_nb.studies.identity.setups import made_by_setup, setup_difference
from ader_nb.studies.measures.redrawn import formula_of, kind_of_losses
from ader_nb.studies.planning.schema import Schema
from ader_nb.version import DIGEST_MARK

T = TypeVar("T")

# Studies of the same built-in environment share its binding for as long as one of them lives.
_ARENAS: weakref.WeakValueDictionary[tuple[object, int, range], Arena] = weakref.WeakValueDictionary()


class _Derived:
    """What follows from a study's arguments is kept out of `vars(study)`, which `simulate` takes as they are."""

    __slots__ = ("_bindings", "_environment", "_kept_matches", "_kept_modes", "_kept_schema", "_made")


@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class Study(_Derived):
    """Everything that decides the numbers of a result. It takes the arguments of `simulate`, and checks them at once.

    Examples
    --------
    >>> from ader_nb import OGD, Ball, RandomSigns
    >>> study = Study([OGD(), OGD(0.1)], RandomSigns(Ball(3)), horizon=100, checkpoints=4)
    >>> list(study.learners), study.times.tolist()
    (['OGD()', 'OGD(step=0.1)'], [25, 50, 75, 100])
    """

    learners: Mapping[str, Learner]
    environment: Environment
    horizon: int
    replicates: range
    seed: int
    checkpoints: int | str | tuple[int, ...]
    record: tuple[str, ...]
    path_budgets: tuple[float, ...] = ()
    mode: Mode = "auto"

    def __init__(
        self,
        learners: Learner | Iterable[Learner] | Mapping[str, Learner],
        environment: Environment,
        *,
        horizon: float | None = None,
        replicates: float | range | None = None,
        seed: int | None = 0,
        checkpoints: int | str | Iterable[int] = 100,
        record: str | Iterable[str] = (),
        path_budgets: float | Iterable[float] = (),
        mode: Mode = "auto",
    ) -> None:
        labelled = _labelled(learners)
        rounds, count = checks.instance("environment", environment, Environment).size()
        horizon = _horizon(horizon, rounds)
        if isinstance(environment, Replay):
            labelled = {label: environment._aligned(each) for label, each in labelled.items()}
        vars(self).update(
            learners=MappingProxyType(labelled),
            environment=environment,
            horizon=horizon,
            replicates=_replicates(replicates, count),
            seed=secrets.randbits(128) if seed is None else checks.whole("seed", seed, 0),
            checkpoints=_checkpoints(checkpoints, horizon),
            record=_names(record),
            path_budgets=tuple(distinct("path_budgets", path_budgets, check_budget, allow_none=True).tolist()),
            mode=checks.choice("mode", mode, MODES),
        )
        self._check_record(list(self._matches.values()))
        self._derived("_bindings", lambda: bindings(each for match in self._matches.values() for each in match._users))
        if isinstance(environment, Replay):
            check_orders(environment, self.seed)
        if self.path_budgets:
            self._check_budgets()

    def _outdated(self) -> list[Binding]:
        """What its parts read that has changed since it was built."""
        return [each for each in getattr(self, "_bindings", ()) if not each.holds()]

    def _derived(self, name: str, make: Callable[[], T]) -> T:
        if not hasattr(self, name):
            with restored(self._outdated()):
                object.__setattr__(self, name, make())
        return getattr(self, name)  # type: ignore[no-any-return]

    @property
    def _matches(self) -> dict[str, Match]:
        """Each learner and the environment, bound to their game once. That refuses what does not fit."""
        return self._derived("_kept_matches", self._bind)

    def match(self, label: str) -> Match:
        """One learner and the environment, bound to their game. It refuses what does not fit, and compiles nothing."""
        return self._matches[label]

    @property
    def modes(self) -> dict[str, str]:
        """How each learner's game will run: in "lanes", "scalar" or "python"."""
        return {label: mode for label, (mode, _) in self._modes().items()}

    @property
    def _has_users_parts(self) -> bool:
        return any(match._users for match in self._matches.values())

    def _modes(self) -> dict[str, tuple[str, Unsupported | None]]:
        """Each with the line that keeps it from a faster mode."""
        width, matches = choose_width(len(self.replicates)), self._matches.items()
        return self._derived(
            "_kept_modes", lambda: {label: choose_mode(each._users, self.mode, width) for label, each in matches}
        )

    @property
    def _schema(self) -> Schema:
        """The variables of the result."""
        return self._derived(
            "_kept_schema", lambda: Schema(self._matches, self.record, self.checkpoint_count, len(self.path_budgets))
        )

    def _bind(self) -> dict[str, Match]:
        environment = self.environment
        text = is_all_builtin(environment) and once(environment, "text", lambda: json.dumps(describe(environment)))
        if (arena := _ARENAS.get((text, self.horizon, self.replicates))) is None:
            renew_jitted([environment])
            arena = Arena(environment, environment.new_game(self.horizon, self.replicates))
            if text:
                _ARENAS[text, self.horizon, self.replicates] = arena
        return {label: Match(learner, arena, self.record) for label, learner in self.learners.items()}

    def _described_environment(self) -> Any:
        return self._derived("_environment", lambda: describe(self.environment))

    def _made_by_setup(self, span: Sequence[int] | None = None) -> dict[str, Any]:
        """What users' parts made, or would make for another `span` of replicates, since `setup` is told of those."""
        if span is not None and range(*span) != self.replicates:
            with restored(self._outdated()):
                return self.replace(replicates=range(*span))._made_by_setup()
        return self._derived("_made", lambda: made_by_setup(self._matches))

    def _changed(self, **changes: Any) -> Self:
        """This study with other checkpoints or another mode, and without being bound again."""
        study = object.__new__(type(self))
        vars(study).update(vars(self), **changes)
        study._derived("_kept_matches", lambda: self._matches)
        study._derived("_bindings", lambda: getattr(self, "_bindings", ()))
        study._derived("_environment", self._described_environment)
        return study

    def _check_record(self, matches: list[Match]) -> None:
        if not self.record:
            return
        offered = {name for match in matches for name, each in match.records.items() if each.keep != "for bound"}
        offered -= {name for kind in MEASURES if not kind.on_request for name in kind.names} - {"mistakes"}
        known = offered | {"seconds", "weights"} | {name for kind in MEASURES if kind.on_request for name in kind.names}
        for name in self.record:
            if name == "comparator" and name not in offered:
                raise ValueError(f"record='comparator' needs a comparator, and {self.environment!r} has none")
            if name not in known:
                raise ValueError(f"record cannot hold {name!r}; {checks.suggestion(name, sorted(known))}")

    def _check_budgets(self) -> None:
        domain = self.environment.domain
        kind_of_losses(self.environment, "path_budgets=")
        if not has_known_shape(domain):
            raise ValueError(f"path_budgets= needs a Ball, a Box or a Simplex, not {domain!r}")
        if isinstance(self.checkpoints, tuple) and self.checkpoints[-1] != self.horizon:
            raise ValueError(f"path_budgets= measures round {self.horizon}: add it to checkpoints, or lower horizon")
        # A study may rightly take days, so the limit is on one replicate.
        check_path_size(domain, self.horizon, np.array(self.path_budgets), 1, formula_of(self.environment))

    @property
    def checkpoint_count(self) -> int:
        """The length of `times`, without making it."""
        if isinstance(self.checkpoints, tuple):
            return len(self.checkpoints)
        return self.horizon if isinstance(self.checkpoints, str) else min(self.checkpoints, self.horizon)

    @property
    def times(self) -> NDArray[np.int64]:
        """The rounds of the checkpoints."""
        if isinstance(self.checkpoints, tuple):
            return np.array(self.checkpoints, np.int64)
        if (count := self.checkpoint_count) == 1:
            return np.array([self.horizon], np.int64)
        (whole, rest), k = divmod(self.horizon, count), np.arange(1, count + 1, dtype=np.int64)
        return k * whole + k * rest // count

    def _arguments(self) -> dict[str, Any]:
        """Without `path_budgets` and `mode` if they are the defaults."""
        arguments = vars(self) | {"learners": dict(self.learners)}
        return {
            name: value
            for name, value in arguments.items()
            if name not in ("path_budgets", "mode") or value not in ((), "auto")
        }

    def replace(self, **changes: Any) -> Self:
        """Return a study like this one, with some arguments changed."""
        return type(self)(**(self._arguments() | changes))

    def describe(self) -> dict[str, Any]:
        """The study as plain data, which a result holds as JSON."""
        return self._described(sha256=False)

    def _described(self, sha256: bool) -> dict[str, Any]:
        span: dict[str, Any] = {"replicates": [self.replicates.start, self.replicates.stop], "seed": str(self.seed)}
        if self.path_budgets:  # JSON has no infinity.
            span["path_budgets"] = [each if each < np.inf else "inf" for each in self.path_budgets]
        with restored(self._outdated()):
            description: dict[str, Any] = describe(self._arguments() | span | {"environment": None}, sha256=sha256)
            environment = sha256 and describe(self.environment, sha256=True)
        description.pop("mode", None)  # It changes no more than rounding.
        return description | {"environment": environment or self._described_environment()}

    @classmethod
    def from_result(
        cls,
        result: xr.Dataset,
        *,
        environment: Environment | None = None,
        learners: Learner | Iterable[Learner] | Mapping[str, Learner] | None = None,
    ) -> Self:
        """Return the study that gave a result of `simulate`.

        A result names replayed data and users' parts by a digest only. Hand those back as `environment` or `learners`,
        and they are checked against it.
        """
        stored = stored_description(result)
        span = range(*stored["replicates"])
        if "replicate" in result.dims:  # The outputs of a job array keep the attributes of the first.
            held = result["replicate"].values
            if len(held) > len(span) and np.array_equal(held, np.arange(held[0], held[0] + len(held))):
                span = range(int(held[0]), int(held[-1]) + 1)
        given = [] if learners is None else list(_labelled(learners).values())
        study = cls(
            {label: recover("learners", each, given) for label, each in stored["learners"].items()},
            recover("environment", stored["environment"], [] if environment is None else [environment]),
            horizon=stored["horizon"],
            replicates=span,
            seed=int(stored["seed"]),
            checkpoints=stored["checkpoints"],
            record=stored["record"],
            path_budgets=map(float, stored.get("path_budgets", ())),
        )
        made = result.attrs.get("setup")
        if made and (found := setup_difference(made, study._made_by_setup(stored["replicates"]))):
            raise ValueError(f"these parts are not what the result was made with: {found}")
        return study

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Study) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash((self.horizon, self.replicates, self.seed))

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, learners=MappingProxyType(state["learners"]))

    def __repr__(self) -> str:
        return f"Study({', '.join(f'{name}={value!r}' for name, value in self._arguments().items())})"


def stored_description(result: xr.Dataset) -> dict[str, Any]:
    """The description of the study that a result of `simulate` holds."""
    stored = json.loads(checks.instance("result", result, xr.Dataset).attrs.get("study", "{}"))
    if not {"learners", "environment", "horizon"} <= stored.keys():
        raise ValueError(
            "this Dataset does not describe one study: it is a sweep, or has lost its attributes. For a point of a "
            "sweep, an.simulate(**vars(build(...))) gives the same numbers with their description"
        )
    return dict(stored)


def recover(argument: str, description: Any, given: list[Any]) -> Any:
    """The part with this description: one of those `given` as `argument`, or else a built-in one made anew."""
    sha256 = DIGEST_MARK not in json.dumps(description)
    differences = [difference(description, json.loads(json.dumps(describe(part, sha256=sha256)))) for part in given]
    if None in differences:
        return given[differences.index(None)]
    try:
        if not given or argument == "learners":
            return rebuild(description)
    except NotStored as missing:
        if not given:
            raise ValueError(
                f"the result names {description['part']} with a digest of {missing}: hand it back as {argument}="
            ) from None
    raise ValueError(f"{argument}= is not what the result was made with: {differences[0]}")


def _labelled(learners: Any) -> dict[str, Learner]:
    if isinstance(learners, Mapping):
        for label in learners:
            if not isinstance(label, str):
                raise TypeError(f"a learner's label must be a string, not {label!r}")
        labelled = {
            str(label): checks.instance(f"learners[{label!r}]", each, Learner) for label, each in learners.items()
        }
    else:
        many = isinstance(learners, Iterable) and not isinstance(learners, str)
        parts = [checks.instance("a learner", each, Learner) for each in (learners if many else [learners])]
        classes, labelled = [type(each).__name__ for each in parts], {}
        for name, part in zip(classes, parts, strict=True):
            label = base = name if classes.count(name) == 1 else repr(part)
            for number in range(2, len(parts) + 2):
                if label in labelled:
                    label = f"{base} #{number}"
            labelled[label] = part
    if not labelled:
        raise ValueError("learners is empty: give at least one")
    return labelled


def _horizon(horizon: Any, available: int | None) -> int:
    if horizon is None and available is None:
        raise ValueError("horizon is needed: give the number of rounds, as in horizon=10_000")
    rounds = checks.whole("horizon", available if horizon is None else horizon)
    if rounds > LARGEST_COUNT:
        raise ValueError(f"horizon must be at most 2**53, not {rounds}")
    checks.long_enough("the data", available or rounds, rounds)
    return rounds


def _replicates(replicates: float | range | None, available: int | None) -> range:
    if not isinstance(replicates, range):
        replicates = range(available or 1 if replicates is None else checks.whole("replicates", replicates))
    if replicates.step != 1 or not 0 <= replicates.start < replicates.stop <= LARGEST_COUNT:
        raise ValueError(f"replicates must be a count, or a non-empty range of step 1 within 2**53, not {replicates!r}")
    if available is not None and replicates.stop > available:
        raise ValueError(f"replicates reaches {replicates.stop}, but the data holds {available}")
    return replicates


def _checkpoints(checkpoints: Any, horizon: int) -> int | str | tuple[int, ...]:
    if isinstance(checkpoints, str):
        return checks.choice("checkpoints", checkpoints, ("all",))
    if not isinstance(checkpoints, Iterable) or getattr(checkpoints, "ndim", 1) == 0:
        return checks.whole("checkpoints", checkpoints)
    listed = operator.length_hint(checkpoints)
    check_fits(listed * LISTED_ROUND_BYTES, f"a list of {listed:,} checkpoints", "ask for fewer")
    rounds = tuple(sorted({checks.whole("a checkpoint", each) for each in checkpoints}))
    if not rounds or rounds[-1] > horizon:
        found = f"it has round {rounds[-1]}" if rounds else "it is empty"
        raise ValueError(f"checkpoints must be rounds from 1 to horizon={horizon}, but {found}")
    return rounds


def _names(record: Any) -> tuple[str, ...]:
    names = list(record) if isinstance(record, Iterable) and not isinstance(record, str) else [record]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"record must be a name or a sequence of names, not {record!r}")
    return tuple(sorted(set(names)))
