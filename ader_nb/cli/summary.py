"""`ader-nb summary`."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np
import xarray as xr

import ader_nb as an
from ader_nb.cli import results
from ader_nb.cli.outputs import check_output, force_option
from ader_nb.statistics.estimates import replicate_counts
from ader_nb.statistics.inputs import BOUNDS, cell_dims, get_variable, last_round, long_name
from ader_nb.statistics.markup import Table
from ader_nb.statistics.tails import TAIL

_WRITERS: dict[str, Callable[[Table, Path], object]] = {
    ".tex": Table.to_latex,
    ".md": Table.to_markdown,
    # Without the byte-order mark, Excel would misread the ±.
    ".csv": lambda table, path: table.to_csv(path, encoding="utf-8-sig"),
}


@click.command()
@results.result_argument
@results.variable_option
@click.option("--baseline", metavar="LABEL", help="Give each learner's paired difference from this one.")
@results.confidence_option
@results.select_option
@click.option("--quantile", "levels", type=float, multiple=True, help="Give this quantile, such as 0.99. Repeatable.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write a table: NAME.tex, NAME.md or NAME.csv.")
@click.option("--along", metavar="NAME", help="The swept parameter of that table's columns; by default the last.")
@force_option
def summary(
    result: Path,
    variable: str | None,
    baseline: str | None,
    confidence: float,
    select: tuple[str, ...],
    levels: tuple[float, ...],
    output: Path | None,
    along: str | None,
    force: bool,
) -> None:
    """Print the final regret in RESULT, with confidence intervals and bounds."""
    if levels and (output or baseline is not None):
        raise click.UsageError("--quantile goes with neither -o nor --baseline")
    if output:
        check_output(output, _WRITERS, force)
    elif along is not None:
        raise click.UsageError("--along shapes a written table: add -o table.tex")
    data = results.open_result(result, select)
    if not output:
        click.echo(final_table(data, variable, baseline, confidence, levels))
        return
    variable = results.variable_of(data, variable)
    along = along and results.dimension_of(data, along)
    if baseline is not None:
        data = _compared(data, variable, baseline, confidence)
    table = an.table(data, along, variable, confidence, best="min" if baseline is None else None)
    _WRITERS[output.suffix.lower()](table, output)
    click.echo(f"Wrote {output}. {table.attrs['caption']}")


def _final(result: xr.Dataset, variable: str, *others: str | None) -> xr.Dataset:
    """A variable, and those of the others that the result has, at the last round."""
    get_variable(result, variable)
    return xr.Dataset({name: last_round(result[name]) for name in (variable, *others) if name and name in result})


def _compared(result: xr.Dataset, variable: str, baseline: str, confidence: float) -> xr.Dataset:
    # A comparison takes its differences from a summary, and looks at the losses to tell if the replicates are copies.
    final = _final(result, variable, f"{variable}_difference", "loss")
    return an.compare(final, results.learner_of(result, baseline), variable, confidence)


def final_table(
    result: xr.Dataset,
    variable: str | None = None,
    baseline: str | None = None,
    confidence: float = 0.95,
    levels: Sequence[float] = (),
) -> str:
    """A title, and a row for each learner and grid point, and each level of a quantile, at the last round."""
    variable = results.variable_of(result, variable)
    bound = BOUNDS.get(variable) if baseline is None and not levels else None
    final = _final(result, variable, variable + TAIL if levels else bound)
    if levels:
        found = an.quantiles(final, levels, variable, confidence)
    elif baseline is None:
        found = an.summarize(final, confidence)
    else:
        found = _compared(result, variable, baseline, confidence)

    level = f"{100 * confidence:g}%"
    columns = {
        f"{level} {name}" if name in ("lower", "upper") else name: found[variable].sel(statistic=name)
        for name in ("mean", "estimate", "lower", "upper", "median", "max")
        if name in found["statistic"]
    }
    if (error := f"{variable}_error") in found:
        columns["error at most"] = found[error].broadcast_like(columns["estimate"])
    if bound in found:
        columns["mean bound"] = found[bound].sel(statistic="mean")
    dims = cell_dims(found[variable])
    points = itertools.product(*(found[dim].to_numpy() for dim in dims))
    values = zip(*(column.transpose(*dims).to_numpy().flat for column in columns.values()), strict=True)
    rows = [[*map(str, point), *map(_number, own)] for point, own in zip(points, values, strict=True)]

    when = f"round {int(final['time']):,}" if "time" in final.coords and final["time"].ndim == 0 else "the last round"
    counts, what = np.unique(replicate_counts(final[variable]).to_numpy()).tolist(), long_name(found[variable])
    span = f"{counts[0]:,} to " * (len(counts) > 1) + f"{counts[-1]:,} replicate{'s' * (counts[-1] > 1)}"
    title = f"{what[:1].upper()}{what[1:]} at {when}, over {span}"
    return f"{title}\n\n{_aligned([[*dims, *columns], *rows], len(dims))}"


def _number(value: float) -> str:
    """Four significant digits or more, and a dash for what is undefined."""
    if np.isnan(value):
        return "-"
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:#.4g}"


def _aligned(rows: Sequence[Sequence[str]], labels: int) -> str:
    """The rows as lines. The first `labels` columns are set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[k]) if k < labels else cell.rjust(widths[k]) for k, cell in enumerate(row))
        for row in rows
    )
