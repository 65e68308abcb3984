"""The arrays that the compiled solver works in. Its functions allocate nothing."""

from typing import Any, NamedTuple

import numpy as np

from ader_nb.compiler.direct import sized

#: Domains.
BALL, BOX, SIMPLEX = range(3)
#: Losses. `KNOTS` is any function of the prediction, given by some of its tangents. The last two are of several
#: classes. Those before `KNOTS` are quadratic, so that a block's rounds can be summed once.
LINEAR, SQUARED, TRACKING, KNOTS, HINGE, SOFTMAX = range(6)

#: The rows of `limits`: the starting point, a box's limits, and the share of the domain's width over which each
#: coordinate is expected to move. A ball has its centre in place of the lower limits.
ORIGIN, LOW, HIGH, SPAN = range(4)
CENTER = LOW
#: The rows of a constraint: its slack x and multiplier y, their steps, the h in y + Δy = h − W⁻²Δx, and what gives W.
X, Y, DX, DY, AIM, SCALING = range(6)
#: The numbers of a cone's scaling: W⁻² = κ(2vvᵀ − J), 1/(2v₀² − 1), and 1/det x.
KAPPA, HEAD, INVERSE_DET = range(3)
#: A block's vectors. The step is `STEP` + Δλ·`RESPONSE`, and so on for the link that follows the block.
POINT, AT_ZERO, GRADIENT, STEP, LINK_STEP, FORCE, RESPONSE, LINK_RESPONSE, TILT = range(9)
#: A block's matrices: the loss's Hessian (lower triangle), and the factor and the transfer of the chain's elimination.
HESSIAN, FACTOR, TRANSFER = range(3)
#: The rows of a ramp, over which a loss's slope changes by `RISE`, from `START` on for a length of `WIDTH`/|`RISE`|.
RISE, START, WIDTH, YIELD, PUSH = range(5)
#: The rows of a round: the line that its ramps are added to, and its present prediction and slope.
INTERCEPT, BASE, PREDICTION, SLOPE = range(4)


class Problem(NamedTuple):
    """One replicate's losses, and the set of allowed paths. In a batch, each array has the replicates' axis first."""

    dim: int
    horizon: int
    shape: int
    loss: int
    #: 0 for a loss of one prediction.
    classes: int
    radius: float
    budget: float
    limits: Any
    features: Any
    targets: Any
    weights: Any


class Work(NamedTuple):
    """The state of a solve with n blocks, of which block k holds the rounds from `cuts[k]` up to `cuts[k + 1]`."""

    cuts: Any
    vectors: Any
    matrices: Any
    #: On the simplex, the coordinate of each block that the others determine.
    pivots: Any
    #: Second-order cones: n − 1 links, then on a ball one for each block.
    cones: Any
    scales: Any
    #: Scalar constraints: two for each ramp or one for each class, then the faces of a box or a simplex for each block.
    pairs: Any
    ramps: Any
    #: Round t has the ramps or classes from `first_ramp[t]` up to `first_ramp[t + 1]`.
    first_ramp: Any
    rounds: Any
    #: Whether each round should start a block.
    splits: Any
    #: The certificate's z before each such round, and the state of the last solve.
    turning: Any
    kept: Any
    spare: Any


def allocate(horizon: int, d: int, blocks: int, ramps: int) -> Work:
    """Room for so many blocks and ramps. The pages that a solve does not reach cost nothing."""
    return Work(
        cuts=np.empty(blocks + 1, np.int64),
        vectors=np.empty((blocks, 9, d)),
        matrices=np.empty((blocks, 3, d, d)),
        pivots=np.empty(blocks, np.int64),
        cones=np.empty((2 * blocks, 6, d + 1)),
        scales=np.empty((2 * blocks, 3)),
        pairs=np.empty((2 * ramps + 2 * d * blocks, 6)),
        ramps=np.empty((ramps, 5)),
        first_ramp=np.zeros(horizon + 1, np.int64),
        rounds=np.empty((horizon, 4)),
        splits=np.empty(horizon, np.int64),
        turning=np.empty((horizon, d)),
        kept=np.empty((blocks, 4, 2 * d)),
        spare=np.empty((4, d)),
    )


def sized_work(work: Work, d: int) -> Work:
    """The same arrays, with strides that are constants if d is."""
    return Work(
        work.cuts,
        sized(work.vectors, 9, d),
        sized(work.matrices, 3, d, d),
        work.pivots,
        sized(work.cones, 6, d + 1),
        sized(work.scales, 3),
        sized(work.pairs, 6),
        sized(work.ramps, 5),
        work.first_ramp,
        sized(work.rounds, 4),
        work.splits,
        sized(work.turning, d),
        sized(work.kept, 4, 2 * d),
        sized(work.spare, d),
    )
