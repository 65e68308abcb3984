"""The checks of a learner."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.compiler.fingerprint import is_builtin
from ader_nb.domains.ball import Ball
from ader_nb.domains.domain import Domain
from ader_nb.domains.simplex import Simplex
from ader_nb.drifts.jumps import Switches
from ader_nb.environments.adversaries import LowerBoundAdversary, RandomSigns, SwitchingAdversary
from ader_nb.environments.drifting import DriftingClassification, Tracking
from ader_nb.environments.environment import Environment
from ader_nb.lanes import Vector
from ader_nb.learners.learner import Learner
from ader_nb.online import Online
from ader_nb.parts import checks
from ader_nb.search.worst_losses import worst_case
from ader_nb.solvers.linear import has_known_shape
from ader_nb.studies.measures.regret import regret_unit
from ader_nb.studies.study import Study
from ader_nb.testing.common import check_pickles, insist, play, through_pickle

# More than one block of lanes, the last of them not full.
_REPLICATES = 19
# Python rounds a loss's value otherwise than compiled code, and large steps amplify that, so the comparison is short.
_ONLINE_ROUNDS = 40
_ONLINE_TOLERANCE = 1e-7


def check_learner(
    learner: Learner,
    environment: Environment | None = None,
    *,
    horizon: int | None = None,
    seed: int = 0,
    search_horizon: int | None = None,
) -> None:
    """Check a learner by playing it.

    Its decisions must be finite and in the domain, and its regret at most its `bound` in every round. A replicate's
    numbers must not depend on the other replicates or on the checkpoints. It must pickle, and give the same decisions
    in `Online`, and compiled as in Python.

    Parameters
    ----------
    learner : Learner
    environment : Environment, optional
        By default it plays the first game that it accepts, of tracking, random signs and classification, on a ball or
        else a simplex. Its decisions and its bound are then also checked against each adversary that it accepts.
    horizon : int, optional
        By default 200, or as many rounds as the environment has data for.
    seed : int
    search_horizon : int, optional
        If given, `worst_case` also tries to break the `bound` with so many rounds of linear losses, on the same domain
        and at three path budgets. 32 takes a few seconds. The learner must accept such losses, and be deterministic.

    Raises
    ------
    AssertionError
        If a check fails.
    """
    checks.instance("learner", learner, Learner)
    check_pickles(learner)
    tested, build = False, partial(_study, learner, horizon=horizon, seed=seed)
    if environment is None:
        dim = 4 if learner.start is None else len(learner.start)
        refusals: list[str] = []
        games = (game for domain in (Ball(dim), Simplex(dim)) for game in _games(domain))
        study = next(_accepted(build, games, refusals), None)
        if study is None:
            raise ValueError(f"{learner!r} accepts none of the usual games ({refusals[0]}): give environment=")
        for other in _accepted(build, _adversaries(study.environment.domain), []):
            tested |= _check_play(learner, other, play(other))
    else:
        study = build(checks.instance("environment", environment, Environment))
    result = play(study)
    tested |= _check_play(learner, study, result)
    if not tested and not is_builtin(type(learner).bound):
        warnings.warn(f"the bound of {learner!r} is not checked: it is a number in no round played", stacklevel=2)
    _check_reproducible(learner, study, result)
    _check_online(learner, study)
    _check_as_python(learner, study, result)
    if search_horizon is not None:
        _check_worst_case(learner, study.environment, checks.whole("search_horizon", search_horizon), seed)


def _study(learner: Learner, environment: Environment, *, horizon: int | None, seed: int) -> Study:
    rounds, replicates = environment.size()
    return Study(
        learner,
        environment,
        horizon=(rounds or 200) if horizon is None else horizon,
        replicates=min(replicates or _REPLICATES, _REPLICATES),
        seed=seed,
        checkpoints="all",
        record="decision",
    )


def _games(domain: Domain) -> list[Callable[[], Environment]]:
    return [
        partial(Tracking, domain, drift=Switches(period=25)),
        partial(RandomSigns, domain),
        partial(DriftingClassification, domain, flip=0.1),
    ]


def _adversaries(domain: Domain) -> list[Callable[[], Environment]]:
    # A static bound is a number only while the comparator is still, so each game is also played without a budget.
    kinds = (RandomSigns, LowerBoundAdversary, SwitchingAdversary)
    return [partial(kind, domain, path_budget=moves * domain.diameter) for kind in kinds for moves in (0, 4)]


def _accepted(
    build: Callable[[Environment], Study], games: Iterable[Callable[[], Environment]], refusals: list[str]
) -> Iterator[Study]:
    for game in games:
        try:
            study = build(game())
        except ValueError as refusal:
            refusals.append(str(refusal))
        else:
            yield study


def _check_play(learner: Learner, study: Study, result: xr.Dataset) -> bool:
    """Return whether there was a bound to hold the regret to."""

    def at(replicate: int, index: int) -> str:
        return f"in round {index + 1} of replicate {replicate} against {study.environment!r}"

    x, domain = result["decision"].values, study.environment.domain
    insist(learner, np.isfinite(x).all(-1), lambda r, t: f"its decision is {x[r, t]} {at(r, t)}")
    gap = np.linalg.norm(x - domain.project(x), axis=-1)
    insist(
        learner,
        gap <= checks.TOLERANCE * np.maximum(min(1.0, domain.diameter), np.abs(x).max(-1)),
        lambda r, t: f"its decision lies {gap[r, t]:.3g} outside the domain {at(r, t)}",
    )
    unit = regret_unit(domain, result["max_gradient_norm"].values)

    def check_below(total: str, limit: str) -> None:
        got, most = result[total].values, result[limit].values
        insist(
            learner,
            np.isnan(most) | (got <= most + checks.TOLERANCE * np.maximum(unit, np.abs(most))),
            lambda r, t: f"{limit} is {most[r, t]:.6g}, but it reaches {got[r, t]:.6g} {at(r, t)}",
        )

    if "bound" in result:
        check_below("regret", "bound")
    if "mistake_bound" in result:
        check_below("mistakes", "mistake_bound")
    return "bound" in result and bool(result["bound"].notnull().any())


def _check_worst_case(learner: Learner, environment: Environment, horizon: int, seed: int) -> None:
    domain, known = environment.domain, environment.gradient_bound or math.inf
    given = {"horizon": horizon, "gradient_bound": known if known < math.inf else 1.0, "seed": seed}
    for moves in (0, 2, horizon) if has_known_shape(domain) else (0,):
        options: dict[str, Any] = given | {"path_budget": moves and moves * domain.diameter, "against_bound": True}
        found = worst_case(learner, domain, **options, threads=1, progress=False)
        got, most = found["regret"].item(), found["bound"].item()
        if got > most + checks.TOLERANCE * max(given["gradient_bound"] * domain.diameter, abs(most)):
            arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
            raise AssertionError(
                f"{learner!r}: bound is {most:.6g}, but it reaches {got:.6g} on the losses of "
                f"worst_case(learner, {domain!r}, {arguments})"
            )


def _check_reproducible(learner: Learner, study: Study, result: xr.Dataset) -> None:
    # Any three share a block in the full study. Alone, they sit in other lanes and have other neighbours.
    few = study.replicates[1:4] or study.replicates
    ends = sorted({-(-study.horizon // 3), study.horizon})

    def check_same(first: xr.Dataset, what: str, **change: Any) -> None:
        again = play(study.replace(**change))
        for name in first.data_vars:
            if not np.array_equal(first[name], again[name], equal_nan=True):
                raise AssertionError(f"{learner!r}: `{name}` against {study.environment!r} depends on {what}")

    others = "the other replicates. Does `any_lane` guard work that changes every lane?"
    check_same(result.sel(replicate=list(few)), others, replicates=few)
    check_same(result.sel(time=ends), "the checkpoints.", checkpoints=ends)


def _check_as_python(learner: Learner, study: Study, result: xr.Dataset) -> None:
    if not study._has_users_parts or "python" in study.modes.values():
        return
    rounds = range(1, min(study.horizon, _ONLINE_ROUNDS) + 1)
    try:
        with np.errstate(all="ignore"):
            again = play(study.replace(mode="python", replicates=study.replicates[:3], checkpoints=rounds))
    except (ArithmeticError, ValueError) as error:  # Python's floats raise in the unchosen half of a `lanes.where`.
        warnings.warn(f"{learner!r} is not compared with Python, where it raises {error!r}", stacklevel=3)
        return
    python = again["decision"].values
    compiled = result["decision"].values[:3, : len(rounds)]
    insist(
        learner,
        np.isclose(compiled, python, _ONLINE_TOLERANCE, _ONLINE_TOLERANCE).all(-1),
        lambda r, t: (
            f"in round {t + 1} of replicate {r} it plays {compiled[r, t]} compiled, but {python[r, t]} in Python"
        ),
    )


def _check_online(learner: Learner, study: Study) -> None:
    environment = study.environment
    # Only of these can the whole of each loss be told from a result.
    if not (environment._linear or (type(environment) is Tracking and environment.noise == 0)):
        build = partial(_study, learner, horizon=study.horizon, seed=study.seed)
        found = next(_accepted(build, _games(environment.domain)[:2], []), None)
        if found is None:
            warnings.warn(
                f"{learner!r} is not checked in Online: it accepts neither Tracking nor RandomSigns", stacklevel=3
            )
            return
        study, environment = found, found.environment
    known = environment.new_game(study.horizon).constants
    told_by = "gradient" if known.linear else "comparator"
    result = play(study.replace(record=("decision", told_by))).isel(replicate=0)
    online = Online(
        learner,
        environment.domain,
        horizon=study.horizon,
        gradient_bound=known.gradient_bound if 0 < known.gradient_bound < math.inf else None,
        smoothness=known.smoothness if known.smoothness < math.inf else None,
        strong_convexity=known.strong_convexity or None,
        exp_concavity=known.exp_concavity if 0 < known.exp_concavity < math.inf else None,
        nonnegative=known.nonnegative,
        affine_changes=known.affine_changes,
        seed=study.seed,
    )
    rounds, data = min(study.horizon, _ONLINE_ROUNDS), result[told_by].values
    for t, (expected, vector) in enumerate(zip(result["decision"].values[:rounds], data, strict=False), 1):
        if t == rounds // 2:
            online = through_pickle(learner, online)
        if not np.allclose(online.predict(), expected, _ONLINE_TOLERANCE, _ONLINE_TOLERANCE):
            raise AssertionError(
                f"{learner!r}: in round {t} it plays {online.predict()} in Online, but {expected} in simulate"
            )
        if known.linear:
            online.update(vector)
        else:
            online.update(partial(_tracking_loss, vector), minimiser=vector)


def _tracking_loss(target: Vector, x: Vector) -> tuple[Any, Vector]:
    return 0.5 * (x - target) @ (x - target), x - target
