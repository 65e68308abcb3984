"""Open a result, and pick from it what the options name."""

from collections.abc import Iterable
from pathlib import Path

import click
import xarray as xr

import ader_nb as an
from ader_nb.cli.names import resolve

result_argument = click.argument("result", type=click.Path(exists=True, path_type=Path))
variable_option = click.option("--variable", help="By default regret, or loss if there is no comparator.")
confidence_option = click.option("--confidence", default=0.95, help="The level of the intervals.")
select_option = click.option(
    "--select", multiple=True, metavar="NAME=VALUE", help="Keep one value of a dimension. Repeat it to keep more."
)


def open_result(path: Path, selections: Iterable[str]) -> xr.Dataset:
    """Load a result, and keep the labels that the NAME=VALUE pairs give."""
    result, kept = an.load(path), dict[str, dict[int, None]]()
    for selection in selections:
        name, equals, value = selection.partition("=")
        if not equals:
            raise click.UsageError(f"--select takes NAME=VALUE, such as learner=OGD, not {selection!r}")
        dim = dimension_of(result, name)
        kept.setdefault(dim, {})[_position(result[dim], value)] = None
    return result.isel({dim: list(positions) for dim, positions in kept.items()})


def _position(coordinate: xr.DataArray, text: str) -> int:
    labels = coordinate.to_numpy().tolist()
    if coordinate.dtype.kind not in "iuf":
        names = [str(label) for label in labels]
        return names.index(resolve(text, names, f"the result has no {coordinate.name}"))
    try:
        return int(labels.index(float(text)))
    except ValueError:
        shown = labels if len(labels) <= 12 else [*labels[:3], "...", labels[-1]]
        raise ValueError(f"the result has no {coordinate.name}={text}, only {', '.join(map(str, shown))}") from None


def dimension_of(result: xr.Dataset, name: str) -> str:
    """The dimension that an option names."""
    return resolve(name, map(str, result.dims), "the result has no dimension")


def variable_of(result: xr.Dataset, name: str | None) -> str:
    """The variable that --variable names, or its default."""
    if name is None:
        return "regret" if "regret" in result else "loss"
    return resolve(name, map(str, result.data_vars), "the result has no variable")


def learner_of(result: xr.Dataset, label: str) -> str:
    """The learner that an option names."""
    # A summary's differences outlast the selection of other learners than their baseline.
    baselines = [each.attrs["baseline"] for each in result.values() if "baseline" in each.attrs]
    labels = dict.fromkeys(map(str, [*result["learner"].to_numpy(), *baselines]))
    return resolve(label, labels, "the result has no learner")
