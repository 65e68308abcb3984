"""Any learner, one round at a time, on the same compiled loop as `simulate`."""

import ctypes
import math
import secrets
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ader_nb.compiler.attributes import walk
from ader_nb.domains.domain import Domain
from ader_nb.engine.arena import Arena
from ader_nb.engine.blocks import Blocks
from ader_nb.engine.jobs import Job
from ader_nb.engine.match import Match
from ader_nb.environments.live import Live
from ader_nb.games.constants import Constants
from ader_nb.lanes import Vector
from ader_nb.language.program import MODES, Mode, choose_mode
from ader_nb.language.stepper import Stepper
from ader_nb.learners.learner import Holding, Learner
from ader_nb.learners.wrappers.delayed import Arrivals
from ader_nb.limits import LARGEST_SCALE
from ader_nb.parts import checks
from ader_nb.studies.identity.digests import code_digest
from ader_nb.version import __version__

_ENDLESS = 2**53
_FLOAT = np.dtype(np.float64)


class Online:
    """Play a learner round by round, against losses written in ordinary Python or coming from a live system.

    Its decisions are those of `simulate` on the same losses. It can be pickled in mid-run, and an `update` that fails
    leaves it as it was.

    Parameters
    ----------
    learner : Learner
    domain : Domain
    horizon : int, optional
        It may be left out for `Doubling`, and for learners that are not tuned to it.
    gradient_bound, smoothness, strong_convexity, exp_concavity : float, optional
        What you know of the losses, as far as the learner needs it. `smoothness=0` says that they are linear.
    nonnegative : bool
        Whether the losses are never below 0, as Passive-Aggressive needs.
    affine_changes : bool
        Whether consecutive losses differ by an affine function.
    hint_dim : int, optional
        The length of the hints that `predict` is given, if it is not the domain's `dim`.
    seed : int or None
        For a learner that draws random numbers.
    mode : {"auto", "lanes", "scalar", "python"}
        How your own parts run, as in `simulate`. The attribute `mode` says which was chosen.

    Examples
    --------
    >>> from ader_nb import OGD, Ball
    >>> online = Online(OGD(0.5), Ball(2))
    >>> online.update([1.0, 0.0])
    >>> online.predict()
    array([-0.5,  0. ])
    """

    def __init__(
        self,
        learner: Learner,
        domain: Domain,
        *,
        horizon: float | None = None,
        gradient_bound: float | None = None,
        smoothness: float | None = None,
        strong_convexity: float | None = None,
        exp_concavity: float | None = None,
        nonnegative: bool = False,
        affine_changes: bool = False,
        hint_dim: int | None = None,
        seed: int | None = 0,
        mode: Mode = "auto",
    ) -> None:
        bound = checks.gradient_bound("gradient_bound", gradient_bound) or math.inf
        convexity = checks.optional_positive("strong_convexity", strong_convexity) or 0.0
        known = Constants(
            bound,
            math.inf if smoothness is None else checks.number("smoothness", smoothness, 0.0),
            convexity,
            checks.optional_positive("exp_concavity", exp_concavity) or convexity / bound**2,
            checks.flag("nonnegative", nonnegative),
            minimisers=True,
            affine_changes=checks.flag("affine_changes", affine_changes) or smoothness == 0,
        )
        self._open(
            checks.instance("learner", learner, Learner),
            checks.instance("domain", domain, Domain),
            None if horizon is None else checks.whole("horizon", horizon),
            known,
            secrets.randbits(128) if seed is None else checks.whole("seed", seed, 0),
            None if hint_dim is None else checks.whole("hint_dim", hint_dim),
            checks.choice("mode", mode, MODES),
        )

    def _open(
        self,
        learner: Learner,
        domain: Domain,
        horizon: int | None,
        known: Constants,
        seed: int,
        hints: Any = None,
        mode: str = "auto",
    ) -> None:
        self._arguments = (learner, domain, horizon, known, seed, hints, mode)
        self._bandit = learner._bandit_points() > 0
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64)(self._answer)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        live = Live(domain, known, address, self._bandit, hints or domain.dim)

        def match_over(rounds: int) -> Match:
            return Match(learner, Arena(live, live.new_game(rounds)))

        if horizon is None and not learner.anytime:
            short = _tuning(match_over(2**8))
            # The nearer horizon comes first, since a learner's state may grow with it.
            if any(_tuning(match_over(rounds)) != short for rounds in (2**9, 2**16)):
                raise ValueError(f"{learner!r} is tuned to the horizon: give horizon=, or wrap it in Doubling(...)")
        self._horizon, self._time = min(horizon or _ENDLESS, _ENDLESS), 0
        match = match_over(self._horizon)
        job = Job(match, seed, range(1), np.zeros(0), {"loss": (match.records["loss"], np.empty((1, 0, 1)))})
        found, reason = choose_mode(match._users, mode, 1)
        blocks = Blocks([[job]], 1, python=found == "python")
        layout, memory = blocks.layout, blocks.load(blocks.layout.allocate(1), range(1))
        self._stepper = Stepper(layout, memory, found, reason, insists=mode != "auto")

        def view(declaration: Any) -> Any:
            return layout.view(memory, declaration)[0, :, 0]

        live = match.arena.environment  # type: ignore[assignment]
        self._x, self._g, self._point, self._best = map(view, (match.learner.x, live.g, live.point, live.best))
        self._value, self._largest_square = view(live.answer), view(match.oracle.largest_square).data
        self._by_function, self._has_minimiser = (
            view(n).view(np.int64) for n in (live.by_function, live.has_minimiser)
        )
        self._shape, self._limit = (domain.dim,), (known.gradient_bound * (1 + checks.TOLERANCE)) ** 2
        self._shown = view(match.arena._shown.vector) if match.reads_hint and match.arena._shown else None
        self._hint: Vector | None = None
        self._function: Any = None
        self._failure: BaseException | None = None
        self._stepper.attempt(lambda: self._stepper.advance(0, 0))

    @property
    def mode(self) -> str:
        """How the learner runs: "lanes", "scalar" or "python"."""
        return self._stepper.mode

    @property
    def time(self) -> int:
        """The number of rounds played."""
        return self._time

    def predict(self, hint: ArrayLike | None = None) -> Vector:
        """Return the decision for the coming round. That may be the round after the horizon.

        Parameters
        ----------
        hint : array_like, optional
            The round's side information, for a learner that reads it. The last that is given before `update` counts.
        """
        if hint is None and self._shown is None and self._time < self._horizon:
            return self._x.copy()  # type: ignore[no-any-return]
        if self._function is not None:
            raise RuntimeError("this Online is in an update, so its loss function cannot ask for a decision")
        shown = self._hint if hint is None else self._checked_hint(hint)
        # A learner's `play` may count on being called once a round.
        decision = self._stepper.attempt(self._decide, shown, keep=False)
        self._hint = shown
        return decision

    def _checked_hint(self, hint: ArrayLike) -> Vector:
        if self._shown is None:
            raise ValueError(f"{self._arguments[0]!r} reads no hint: call predict() without one")
        found = checks.array("hint", hint, 0, 1).flatten()
        if len(found) != len(self._shown):
            raise ValueError(f"hint has {len(found)} entries, but this Online has hint_dim={len(self._shown)}")
        return found

    def _decide(self, hint: Vector | None) -> Vector:
        if self._shown is not None:
            if hint is None:
                raise ValueError(f"{self._arguments[0]!r} reads a hint: call predict(hint) first in each round")
            self._shown[:] = hint
        self._stepper.advance(self._time + 1, self._time)
        return self._x.copy()  # type: ignore[no-any-return]

    def update(
        self,
        loss: ArrayLike | Callable[[Vector], float | tuple[float, ArrayLike]],
        /,
        *,
        minimiser: ArrayLike | None = None,
    ) -> None:
        """Finish the round.

        Parameters
        ----------
        loss : array_like or callable
            The gradient at the decision, or a function `x -> (value, gradient)`. Learners that look at values or at
            other points, such as basic Ader, need the function. For a `Bandit` it may return the value alone, and is
            called once for each point that is played.
        minimiser : array_like, optional
            The loss's minimiser on the domain, for learners that use it.
        """
        t = self._time + 1
        if t > self._horizon:
            raise ValueError(f"all horizon={self._horizon} rounds have been played; Doubling(...) needs no horizon")
        if self._function is not None:
            raise RuntimeError("this Online is already in an update, so its loss function cannot start another")
        plain = type(loss) is np.ndarray and loss.dtype is _FLOAT and loss.shape == self._shape
        try:
            if plain and minimiser is None and self._shown is None:
                self._g[:] = loss
                self._stepper.play(t)
            else:
                self._stepper.attempt(self._play, t, loss, minimiser, plain)
        except BaseException as error:
            failure, self._failure, self._function = self._failure, None, None
            if failure:
                raise failure from None
            error.add_note(f"In round {t}.")
            raise
        self._time, self._hint = t, None
        if self._largest_square[0] > self._limit:
            self._limit = math.inf
            warnings.warn(
                f"a gradient of norm {math.sqrt(self._largest_square[0]):.6g} exceeds "
                f"gradient_bound={self._arguments[3].gradient_bound:.6g}, so the learner's guarantee no longer holds",
                RuntimeWarning,
                stacklevel=2,
            )

    def _play(self, t: int, loss: Any, minimiser: Any, plain: bool) -> None:
        if self._shown is not None:
            self._decide(self._hint)
        if minimiser is not None:
            self._best[:], self._has_minimiser[0] = self._arguments[1].check_members("minimiser", minimiser, 1), 1
        if callable(loss):
            self._function, self._by_function[0] = loss, 1
        else:
            self._g[:] = loss if plain else checks.points("the gradient", loss, *self._shape, 1)
        self._stepper.advance(t, t)
        self._function, self._by_function[0], self._has_minimiser[0] = None, 0, 0

    def _answer(self) -> int:
        """Evaluate the user's function for compiled code. An exception cannot cross that code, so it waits here."""
        try:
            result = self._function(self._point.copy())
            if self._bandit and not isinstance(result, tuple | list):
                result = result, np.zeros(self._shape)
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise TypeError(f"the loss function must return (value, gradient), not {result!r}")
            self._value[0] = checks.number("the loss's value", result[0])
            self._g[:] = checks.points("the loss's gradient", result[1], *self._shape, 1)
            if np.abs(self._g).max() > LARGEST_SCALE:
                raise ValueError(f"the loss's gradient is too large to square: {self._g}")
        except BaseException as error:
            self._failure = error
            return 1
        return 0

    def __getstate__(self) -> dict[str, Any]:
        progress = {"time": self._time, "limit": self._limit, "hint": self._hint, **self._stepper.saved()}
        return progress | {"arguments": self._arguments, "version": __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._open(*state["arguments"])
        if not self._stepper.restore(state):
            raise ValueError(f"this Online was pickled by ader_nb {state['version']} with parts that kept other state")
        self._time, self._limit, self._hint = state["time"], state["limit"], state["hint"]

    def __repr__(self) -> str:
        return f"<Online {self._arguments[0]!r} on {self._arguments[1]!r}, after {self._time} rounds>"


def _tuning(match: Match) -> str:
    """A digest of the numbers that a bound learner has set itself."""
    # These know the horizon only as a limit.
    parts = [each for each in walk(match.learner) if not isinstance(each, Holding | Arrivals)]
    return code_digest([_numbers(list(vars(each).values())) for each in parts])


def _numbers(values: Any) -> list[Any]:
    kept = [each for each in values if isinstance(each, int | float | np.number | np.ndarray | list | tuple)]
    return [_numbers(each) if isinstance(each, list | tuple) else each for each in kept]
