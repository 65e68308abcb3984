"""A user's own data, played back row by row."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ader_nb.data import classes, sparse
from ader_nb.data import tables as data
from ader_nb.dynamics.dynamics import Dynamics
from ader_nb.environments import columns
from ader_nb.environments.hint_rows import HintRows, hints_of
from ader_nb.environments.orders import Bootstrap, InOrder, Resampled, Shuffle
from ader_nb.environments.rows import DenseTable, Row, SparseTable
from ader_nb.environments.scan import gradient_range, scan
from ader_nb.environments.scores import NoScore, Score
from ader_nb.environments.supervised import Supervised
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.games.turn import Hint
from ader_nb.lanes import Vector, kernel, state
from ader_nb.lanes.core import PerReplicate, fetch, read_row
from ader_nb.losses.loss import as_loss
from ader_nb.losses.multiclass import MulticlassLoss
from ader_nb.losses.wealth import SolventLogWealth, check_price_ratios
from ader_nb.parts import checks
from ader_nb.parts.part import once

_CURVATURES, _RESAMPLINGS = ("strong_convexity", "exp_concavity"), ("shuffle", "bootstrap")


class Replay(Supervised):
    """Round t's loss is `loss` of ⟨features[t], x⟩ and targets[t]. The horizon and a valid G come from the data.

    Parameters
    ----------
    domain : Domain
    loss : Loss or function
    features : array_like, shape (T, d) or (replicates, T, d)
        Lists, a table of NumPy, pandas, xarray or Polars, or a sparse matrix, which stays sparse. Where these have
        labels, the other arguments, the domain and a learner's `start` are put in their order. Without labels they are
        paired by position.
    targets : array_like, shape (T,) or (replicates, T), optional
        Labels may be numbers or words, and are taken in sorted order. Of two, the later is +1.
    comparator : array_like, shape (d,), (T, d) or (replicates, T, d), optional
        Without one the result has `loss` but no `regret`. `best_comparator` finds one.
    weights : array_like, shape (T,) or (replicates, T), optional
        A factor of at least 0 on each row's loss.
    hints : array_like, shape (T, k) or (replicates, T, k), optional
        What learners are shown before each row: a guess of its gradient, say. Otherwise they are shown its features,
        if there are targets.
    intercept : bool
        Whether to add a last feature that is always 1. The domain's `dim` counts it.
    resampling : {"shuffle", "bootstrap"}, optional
    block : int
        What `shuffled` and `bootstrapped` set.
    gradient_bound, smoothness, strong_convexity, exp_concavity : float, optional
        G, L, μ and β, in place of the derived ones.

    Examples
    --------
    >>> from ader_nb import Ball, LinearLoss
    >>> Replay(Ball(2), LinearLoss(), [[3.0, 4.0], [1.0, 0.0]]).gradient_bound
    5.0
    """

    loss: Any
    features: Any
    targets: Any = None
    comparator: Any = None
    weights: Any = dataclasses.field(default=None, kw_only=True)
    hints: Any = dataclasses.field(default=None, kw_only=True)
    intercept: bool = dataclasses.field(default=False, kw_only=True)
    resampling: Annotated[str, checks.choice, _RESAMPLINGS] | None = dataclasses.field(default=None, kw_only=True)
    block: checks.Whole = dataclasses.field(default=1, kw_only=True)
    strong_convexity: checks.NonNegative | None = dataclasses.field(default=None, kw_only=True)
    exp_concavity: checks.NonNegative | None = dataclasses.field(default=None, kw_only=True)

    _ignores_play = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.loss = as_loss(self.loss)
        self.features = columns.features_of(self.features, self.domain.dim, self.intercept, self.loss)
        self.targets = self._checked_targets()
        columns.check_time_order("features", data.axes_of(self.features)[-2])
        if self.targets is not None:
            columns.check_time_order("targets", data.axes_of(self.targets)[-1])
        coordinates = self._find_coordinates()
        self.domain = columns.aligned_part(self.domain, coordinates)
        if self.weights is not None:
            self.weights = columns.weights_of(self.weights, self.features, self.targets)
        if self.hints is not None:
            self.hints = hints_of(self.hints, self.features, self.targets, coordinates)
        if self.comparator is not None:
            self.comparator = columns.comparator_of(
                self.comparator, self.domain, self.features, self.targets, coordinates
            )
        if len(set((counts := self._replicate_counts()).values())) > 1:
            raise ValueError(f"the data disagree on the number of replicates: {counts}")
        if self.resampling is not None:
            self._refuse_replicates("features", "targets", "weights", "hints")
        if self.block > 1 and self.resampling != "bootstrap":
            raise ValueError(f'block needs resampling="bootstrap", not {self.resampling!r}')
        if self.block > self.horizon:
            raise ValueError(f"block={self.block} is longer than the data, which has {self.horizon} rows")

    def _refuse_replicates(self, *names: str) -> None:
        for name, count in self._replicate_counts().items():
            if name in names:
                raise ValueError(
                    f"resampling makes replicates out of one table, but {name} already has {count} replicates"
                )

    def _checked_targets(self) -> Vector | None:
        if self.targets is None:
            if self.loss.targets not in ("none", "any"):
                raise ValueError(f"{self.loss!r} needs targets, one for each row of features")
            return None
        if self.loss.targets == "none":
            raise ValueError(f"{self.loss!r} takes no targets")
        targets = columns.one_for_each_row("targets", self.targets, self.features)
        if isinstance(self.loss, MulticlassLoss):
            return classes.indices("targets", targets, self.domain.dim // (self.features.shape[-1] + self.intercept))
        return classes.signs("targets", targets) if self.loss.targets == "labels" else checks.array("targets", targets)

    def _find_coordinates(self) -> Any:
        several = isinstance(self.loss, MulticlassLoss)
        return columns.coordinates(self.features, self.intercept, self.classes if several else ())

    def derive(self) -> None:
        self._coordinates = self._find_coordinates()
        if self.intercept:
            self.features = columns.with_intercept(self.features)
        self._function = self.loss
        if isinstance(self.loss, MulticlassLoss):
            self._function = self.loss.replace(classes=len(self.classes))
        self._dates = data.dates_of(data.axes_of(self.features)[-2])
        if self._dates is None and self.targets is not None:
            self._dates = data.dates_of(data.axes_of(self.targets)[-1])
        self._ruinous = check_price_ratios(self.loss, self.domain, self.features, self.gradient_bound is not None)
        self._find_constants(self.horizon)

    def _find_constants(self, rows: int) -> None:
        """Set G and the rest from the first so many rows."""
        features, self._rows = sparse.some_rows(self.features, 0, rows), rows
        targets, weights = (None if each is None else each[..., :rows] for each in (self.targets, self.weights))
        found = scan(self.domain, self._function, features, targets, weights)
        self._derived = self._completed(found, self.loss, found.feature_radius if self.classes else math.nan)
        super().derive()
        given = {name: getattr(self, name) for name in _CURVATURES if getattr(self, name) is not None}
        self._constants = dataclasses.replace(self._constants, **given)
        self.strong_convexity, self.exp_concavity = self._constants.strong_convexity, self._constants.exp_concavity
        usable = 0 < self._constants.gradient_bound < math.inf
        self._obstacle = "" if usable else columns.scale_fault(self.features, self.targets)
        if not (usable or self._obstacle or found.feature_radius):
            self._obstacle = "no row that is played can tell one point of the domain from another"

    def _aligned(self, part: Any) -> Any:
        """A learner with its labelled points in the order of the features."""
        return columns.aligned_part(part, self._coordinates)

    def _replicate_counts(self) -> dict[str, int]:
        axes = {"features": 3, "targets": 2, "weights": 2, "hints": 3, "comparator": 3}
        return {name: len(getattr(self, name)) for name, ndim in axes.items() if np.ndim(getattr(self, name)) == ndim}

    @property
    def horizon(self) -> int:
        """The rounds in the data."""
        return int(self.features.shape[-2])

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels as they were given, in the order of their numbers: −1 and +1, or 0, 1, 2 and so on."""
        return self.targets.classes if isinstance(self.targets, data.Labelled) else ()

    def shuffled(self) -> Self:
        """Return this data with each replicate playing every row once, in a random order of its own.

        All learners meet the same order. Targets, weights, hints and the comparator go with their rows.
        """
        self._refuse_replicates("comparator")
        return self.replace(resampling="shuffle", block=1)

    def bootstrapped(self, block: int = 1) -> Self:
        """Return this data with each replicate drawing its rows with replacement, `block` consecutive ones at a time.

        A block starts at a uniform row, and wraps round the end. Otherwise it is as `shuffled`.
        """
        self._refuse_replicates("comparator")
        return self.replace(resampling="bootstrap", block=block)

    def order(self, replicate: int, seed: int = 0) -> NDArray[np.int64]:
        """Return the row, counted from 0, that a replicate plays in each round of a study with this seed.

        Examples
        --------
        >>> from ader_nb import Ball, LinearLoss
        >>> replay = Replay(Ball(1), LinearLoss(), [10.0, 11.0, 12.0, 13.0, 14.0])
        >>> replay.order(0), replay.shuffled().order(0), replay.shuffled().order(1)
        (array([0, 1, 2, 3, 4]), array([1, 3, 2, 0, 4]), array([4, 0, 1, 3, 2]))
        """
        return self._ordering().whole(checks.whole("seed", seed, 0), checks.whole("replicate", replicate, 0))

    def _ordering(self) -> InOrder | Resampled:
        if self.resampling is None:
            return InOrder(self.horizon)
        return Shuffle(self.horizon) if self.resampling == "shuffle" else Bootstrap(self.horizon, self.block)

    def _labels(self, times: Any) -> dict[str, tuple[str, NDArray[Any]]]:
        """The user's own labels for a result at these rounds: each one's name, dimension and values."""
        found: dict[str, tuple[str, NDArray[Any]]] = {}
        if isinstance(self.loss, MulticlassLoss):
            found["label"] = "class", np.array([str(each) for each in self.classes], object)
        if names := data.names_of(self._coordinates):
            found["feature"] = "coordinate", np.array(names, object)
        if self.resampling is None and self._dates is not None:
            found["date"] = "time", self._dates[np.asarray(times) - 1]
        return found

    def size(self) -> tuple[int | None, int | None]:
        return self.horizon, next(iter(once(self, "counts", self._replicate_counts).values()), None)

    def constants(self) -> Constants:
        return self._derived

    def new_game(self, horizon: int, replicates: range = range(1)) -> Game:
        played = self
        # Rows that are not played must not tune the learners. Resampling, or a user's `reveal`, may play any row.
        if horizon < self.horizon and self.resampling is None and type(self).reveal is Replay.reveal:
            played = object.__new__(type(self))
            given = {name: vars(self)["_choices"].get(name) for name in ("gradient_bound", "smoothness", *_CURVATURES)}
            vars(played).update(vars(self), _sealed=False, **given)
            played._find_constants(horizon)
        game = Supervised.new_game(played, horizon, replicates)
        return game.replace(obstacle=played._obstacle, _range=played._gradient_range)

    def _gradient_range(self, gradient_bound: float) -> float:
        """It says nothing once a wrapper has changed G, and with it the gradients."""
        if self.__checked__ or gradient_bound != self._constants.gradient_bound:
            return math.inf
        rows = (self.features, self.targets, self.weights)
        return once(self, f"range {self._rows}", lambda: gradient_range(self._function, self._rows, *rows))

    def _hint(self) -> Hint | None:
        if self.hints is not None and type(self).announce is Replay.announce:
            return HintRows(self.hints, self._order)
        shown = super()._hint()
        return None if shown and shown.features and self.targets is None else shown  # They would be the whole loss.

    def setup(self, game: Game) -> None:
        self._order = self._ordering()  # It comes first, so that it has the environment's first random stream.
        self._open_rounds(game, SolventLogWealth(self.loss) if self._ruinous else self._function)

        self.comparator_table = PerReplicate(self._stacked(self.comparator, game.dim))
        self.target_table, self._weight_table = (
            PerReplicate(self._stacked(None if each is None else each[..., None], 1))
            for each in (self.targets, self.weights)
        )
        self._weighted = self.weights is not None
        self.u, self.moving = state(game.dim), np.ndim(self.comparator) > 1
        # A replicate's own comparator was found for its order, in which a row may come twice.
        self._by_round = np.ndim(self.comparator) == 3

    def _stacked(self, array: Any, width: int) -> Vector:
        replicates = len(array) if np.ndim(array) == 3 else 1
        return np.broadcast_to(0.0 if array is None else array, (replicates, self.horizon, width))

    def _open_row(self) -> Row:
        z, apart = self.z, self.resampling is not None
        if sparse.is_sparse(self.features):
            self._table: SparseTable | DenseTable = SparseTable(z, self.features, apart)
        else:
            self._table = DenseTable(z, self._stacked(self.features, len(z)), apart)
        self._exposed = self.__checked__  # A user's class may read z, and change it.
        return Row(z) if self._exposed else self._table

    def score(self, models: Sequence[Dynamics]) -> Score:
        return NoScore() if self.comparator is None else super().score(models)

    @kernel
    def comparator_moves_at(self, t: int) -> bool:
        return self.moving

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        fetch(self.target_table, self._order.coming, 0)  # Now, since the next rows will fill the queue of fetches.
        row, coming = self._order.rows_from(t)
        self._table.read(row, coming)
        if self._exposed:
            self._table.written()
        self.y = self.target_table[row, 0]
        if self._weighted:
            fetch(self._weight_table, coming, 0)
            self._weight = self._weight_table[row, 0]
        if t == 1 or self.moving:
            read_row(self.comparator_table, t - 1 if self._by_round else row, self.u)
