"""The derivative of a score in every entry of a sequence, in time linear in T and with no more compiled code.

The game is cut into stretches. From the state at the start of one, some lanes nudge a number of that state, and others
an entry of its losses. What they have changed at its end is the stretch's Jacobian. The chain rule then carries the
score's derivative in the state from the last stretch back to the first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ader_nb.lanes import Vector
from ader_nb.search.spaces import NUDGE
from ader_nb.search.trials import Trials

_STRETCH, _STATE_NUDGE = 32, 1e-7
# The blocks of a thread stay in its cache. Stretches are made longer if the states between them would take more.
_STAGE_BYTES, _SAVED_BYTES = 2**20, 2**27


class Slopes:
    """Differentiates the scores of some trials."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._machine, self._dim = trials, trials.machine, trials.space.domain.dim
        horizon, slots = trials.horizon, self._machine.slots
        self._stretch = min(horizon, max(_STRETCH, -(-8 * horizon * trials.most * slots // _SAVED_BYTES)))
        self._times = [*range(0, horizon, self._stretch), horizon]
        self._entries, self._idle = self._stretch * self._dim, np.zeros(slots, bool)
        # With more state than this, it costs less to play each nudged entry on to the end.
        self._most_state = (horizon - self._stretch) * self._dim // 2
        #: The most lanes that one sequence plays in a round.
        self.lanes = self._entries + min(slots, self._most_state)

    def __call__(self, points: Vector, comparators: Vector, all_state: bool = True) -> Vector:
        """The slopes. Unless `all_state`, state that had no slope in the last call with it is left out."""
        trials, machine = self._trials, self._machine
        # The nudged losses must be allowed too.
        saved = trials.states((1 - NUDGE) * points, comparators, self._times)
        self._idle &= not all_state
        self._idle[machine.steady] = True
        live = np.flatnonzero(_is_real(saved) & ~self._idle)
        values = np.nan_to_num(saved[..., live], posinf=0.0, neginf=0.0)
        # A weight may be tiny and still matter, so what is always positive is nudged in proportion to itself.
        largest = np.abs(values).max(0)
        sizes = _STATE_NUDGE * np.where((values > 1e-290).all(0), values, np.where(largest > 1e-290, largest, 1.0))
        last = self._at_the_end(saved[-1], live, sizes[-1])
        if not (chained := len(live) < self._most_state):
            live, last = live[last.any(0)], last[:, last.any(0)]
        blocks = -(-(chained * len(live) + self._entries) // machine.width)
        room = max(1, _STAGE_BYTES // (8 * machine.slots * machine.width))

        def sweep(some: slice) -> tuple[Vector, Any]:
            return self._sweep(saved[:, some], live, sizes[:, some] if chained else None, last[some], room)

        try:
            found = trials.in_groups(sweep, len(points), max(1, room // blocks))
        except Exception:
            if not chained:
                raise
            self._most_state = 0  # A learner may check its own state, which no losses could have made so.
            return self(points, comparators)
        if all_state and chained:
            self._idle[live] = ~np.any([mattered for _, mattered in found], axis=0)
        return np.concatenate([slopes for slopes, _ in found]).reshape(len(points), -1, self._dim)[:, : trials.horizon]

    def _at_the_end(self, ends: Vector, live: NDArray[np.intp], sizes: Vector) -> Vector:
        """The derivative of each score in the `live` slots of its last state."""
        scored, read = self._trials.scored, np.isin(live, self._trials.scored)
        nudges = (live[read, None] == scored) * sizes[:, read, None]
        rows = np.concatenate([ends[:, None, scored], ends[:, None, scored] + nudges], axis=1)
        scores, found = self._trials.score(rows.reshape(-1, len(scored))).reshape(len(ends), -1), np.zeros_like(sizes)
        found[:, read] = (scores[:, 1:] - scores[:, :1]) / sizes[:, read]
        return found

    @np.errstate(all="ignore")
    def _sweep(
        self, saved: Vector, live: NDArray[np.intp], sizes: Vector | None, last: Vector, room: int
    ) -> tuple[Vector, Any]:
        """The slopes of a few sequences, and which `live` slots had one. Without `sizes` no state is nudged."""
        trials, times, width = self._trials, self._times, self._machine.width
        count, n = len(last), 0 if sizes is None else len(live)
        # The lanes that nudge the state come first. Each piece of them is played at once.
        lanes = np.arange(n + self._entries)
        pieces = [
            np.split(each, [max(0, n - each[0])]) for each in np.split(lanes, lanes[room * width :: room * width])
        ]
        blocks = -(-sum(map(len, pieces[0])) // width)
        stage = self._machine.allocate(count * blocks)
        shaped = stage.reshape(count, blocks, -1, width)
        places = [[np.divmod(each % (room * width), width) for each in piece] for piece in pieces]
        rises, found = np.empty((count, len(pieces), blocks * width)), np.empty((count, len(times) - 1, self._entries))
        later, mattered = last, last.any(0)
        for k in reversed(range(len(times) - 1)):
            end = k + 1 if n else -1
            before, after = (np.repeat(each[:, None, :, None], width, 3) for each in (saved[k], saved[end][:, live]))
            for p, ((of_state, of_entry), (state_at, entry_at)) in enumerate(zip(pieces, places, strict=True)):
                shaped[:] = before
                if sizes is not None:
                    shaped[:, state_at[0], live[of_state], state_at[1]] += sizes[k][:, of_state]
                shaped[:, entry_at[0], trials.nudged, entry_at[1]] = of_entry + (times[k] * self._dim - n)
                trials.advance(stage, times[k] + 1, times[end])
                changes = np.take(shaped, live, 2)
                changes -= after
                if not np.isfinite(after).all():
                    np.nan_to_num(changes, False, posinf=0.0, neginf=0.0)
                rises[:, p] = np.einsum("cn,cbnw->cbw", later, changes).reshape(count, -1)
            flat = rises.reshape(count, -1)
            found[:, k] = flat[:, n : len(lanes)] / NUDGE
            if sizes is not None:
                # No smooth run has such slopes. After a jump in the rule, or chaos, they would drown all earlier ones.
                smooth = np.abs(found[:, k]).max(1, keepdims=True) < trials.horizon
                later = np.where(smooth, flat[:, :n] / sizes[k], last)
                mattered |= later.any(0)
        return np.nan_to_num(found.reshape(count, -1), posinf=0.0, neginf=0.0), mattered


def _is_real(saved: Vector) -> Vector:
    """Which slots hold real numbers that change. As floats, integers and addresses are subnormal or NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray((np.abs(saved - np.rint(saved)) > 1e-300).any((0, 1)) & (saved != saved[0]).any((0, 1)))
