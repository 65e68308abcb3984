"""The best comparator in hindsight for a user's data."""

import functools
import math
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.domains.domain import has_shape
from ader_nb.domains.unconstrained import Unconstrained
from ader_nb.environments.replay import Replay
from ader_nb.limits import check_fits
from ader_nb.parts import checks
from ader_nb.solvers.budgets import check_budget
from ader_nb.solvers.linear import has_known_shape
from ader_nb.solvers.path.paths import best_paths, check_path_size, check_solver_size
from ader_nb.solvers.solution import GAP_NAME, Solution, warn_of_gaps
from ader_nb.solvers.sources import order_names, replayed_rounds, require_solvable
from ader_nb.solvers.switching.branching import best_curved_switching, check_branching_size
from ader_nb.solvers.switching.switches import best_switching, check_switches_size
from ader_nb.solvers.unconstrained import best_free_point

# The data of about this many numbers are held at once.
_PIECE = 2**20


def best_comparator(
    replay: Replay,
    *,
    path_budget: float | None = None,
    switches: int | None = None,
    replicates: int | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Find the sequence of points with the least summed loss on the data, with a proof of how near to best it is.

    Give one of `path_budget` and `switches`. The loss may be any convex one, with kinks or not, or one of several
    classes. With either limit at 0 the answer is the best fixed point. Above 0 the domain must be a `Ball`, a `Box` or
    a `Simplex`.

    Parameters
    ----------
    replay : Replay
        Its own comparator, if any, is ignored.
    path_budget : float, optional
        The largest path length P. It may be infinite.
    switches : int, optional
        The largest number of rounds at which the point changes. The cost is up to quadratic in T. For a curved loss
        the search ends after about a minute's work, with the gap that it has reached.
    replicates, seed : int, optional
        For data that is `shuffled` or `bootstrapped`, those of the study, whose orders are then each solved. The
        coordinate `order` names them, and a study that plays other orders refuses the comparator.

    Returns
    -------
    xarray.Dataset
        `comparator` (time, coordinate), its `loss` and `path_length`, a `lower_bound` on the loss of every allowed
        sequence, and the relative `gap` between the two. A gap above 1e-5 raises a warning. Data with replicates put
        the dimension `replicate` first. On `Unconstrained`, `lower_bound` is only 0 or −∞, and `gap` refers to
        `local_lower_bound`, which holds for points whose predictions have a root mean square of at most `reach`.

    Examples
    --------
    >>> from ader_nb import Box, LinearLoss, Replay
    >>> replay = Replay(Box(1), LinearLoss(), [[1.0], [1.0], [-1.0]])
    >>> best_comparator(replay, switches=1).comparator.values.ravel()
    array([-1., -1.,  1.])
    >>> round(best_comparator(replay, path_budget=1.0).loss.item(), 5)
    -2.0
    """
    require_solvable(checks.instance("replay", replay, Replay).loss, "best_comparator")
    if (path_budget is None) == (switches is None):
        raise TypeError(
            f"give one of path_budget and switches, not path_budget={path_budget!r} and switches={switches!r}; "
            "path_budget=0 finds the best fixed point"
        )
    if switches is None:
        name, limit = "path_budget", check_budget("path_budget", path_budget)
    else:
        name, limit = "switches", checks.whole("switches", switches, 0)
    domain, count, extra = replay.domain, _count(replay, replicates), {}
    seed, linear, entries = checks.whole("seed", seed, 0), replay.loss._formula == "linear", replay.horizon * domain.dim
    what = f"finding comparators of shape ({count:,}, {replay.horizon:,}, {domain.dim:,})"
    check_fits(16 * count * entries, what, "use fewer replicates or rows")
    if linear and domain.diameter == math.inf:
        raise ValueError(f"a linear loss has no least value on {domain!r}: use a bounded domain")
    rounds = functools.partial(replayed_rounds, replay, seed=seed, horizon=replay.horizon)
    data = (rounds([r]) for r in range(count))
    free = limit == 0 and has_shape(domain, Unconstrained)
    if not (linear or free or has_known_shape(domain)):
        raise ValueError(
            f"{name}={limit:g} with {replay.loss!r} needs a Ball, a Box or a Simplex, or at 0 Unconstrained, "
            f"not {domain!r}"
        )
    if name == "switches" and 0 < limit < replay.horizon - 1:
        (check_switches_size if linear else check_branching_size)(domain.dim, replay.horizon, int(limit), count)
        solutions = [(best_switching if linear else best_curved_switching)(domain, each, int(limit)) for each in data]
    elif not free:
        budget = math.inf if name == "switches" and limit > 0 else limit
        check_path_size(domain, replay.horizon, np.array([budget]), count, replay.loss._formula)
        size = max(1, _PIECE // entries)
        pieces = (rounds(range(count)[k : k + size]) for k in range(0, count, size))
        batches = (best_paths(domain, some, budget, comparators=True) for some in pieces)
        solutions = [batch[r] for batch in batches for r in range(len(batch.loss))]
    else:
        check_solver_size(domain.dim, replay.horizon, 0, count, replay.loss._formula)
        found = [best_free_point(each) for each in data]
        solutions = [solution for solution, _ in found]
        extra = {
            "lower_bound": ([0.0 if replay.loss.nonnegative else -math.inf] * count, "lower bound on the loss"),
            "local_lower_bound": ([each.lower_bound for each in solutions], "lower bound on the loss within reach"),
            "reach": ([reach for _, reach in found], "largest root mean square prediction that is certified"),
        }
    result = _labelled(replay, solutions, extra).assign_attrs({name: limit})
    if replay.resampling == "bootstrap" or (replay.resampling and limit > 0):  # A fixed point suits every shuffle.
        result = result.assign_coords(order=("replicate", np.array(order_names(replay, count, seed), object)))
    warn_of_gaps(result["gap"].values)
    return result


def _count(replay: Replay, replicates: Any) -> int:
    if replay.resampling is None:
        if replicates is not None:
            raise ValueError(f"replicates={replicates!r} is for data that is shuffled or bootstrapped: leave it out")
        return replay.size()[1] or 1
    if replicates is None:
        raise ValueError("each replicate of resampled data has its own order: give the study's replicates= and seed=")
    return checks.whole("replicates", replicates)


def _labelled(replay: Replay, solutions: list[Solution], extra: dict[str, tuple[list[float], str]]) -> xr.Dataset:
    shape = (replay.horizon, replay.domain.dim)
    comparators = np.array([np.broadcast_to(each.comparator, shape) for each in solutions])
    numbers = {
        "loss": ([each.loss for each in solutions], "comparator's loss"),
        "lower_bound": ([each.lower_bound for each in solutions], "lower bound on the loss"),
        "gap": ([each.gap for each in solutions], GAP_NAME),
        "path_length": ([np.linalg.norm(np.diff(each, axis=0), axis=1).sum() for each in comparators], "path length"),
    }
    variables: dict[str, Any] = {
        "comparator": (("replicate", "time", "coordinate"), comparators, {"long_name": "comparator"})
    }
    variables |= {
        name: ("replicate", values, {"long_name": text}) for name, (values, text) in (numbers | extra).items()
    }
    labels = {
        "replicate": np.arange(len(solutions)),
        "time": np.arange(1, shape[0] + 1),
        "coordinate": np.arange(shape[1]),
    }
    result = xr.Dataset(variables, labels).assign_coords(replay._labels(labels["time"]))
    return result if replay.size()[1] or replay.resampling else result.isel(replicate=0, drop=True)
