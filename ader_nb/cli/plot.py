"""`ader-nb plot`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import xarray as xr

import ader_nb as an
from ader_nb.cli import results
from ader_nb.cli.names import resolve
from ader_nb.cli.outputs import FIGURE_SUFFIXES, check_output, force_option
from ader_nb.statistics.inputs import sample_dim
from ader_nb.studies.planning.schema import RESERVED

_KINDS = ("regret", "difference", "scaling", "sweep", "profile", "distribution", "tail", "weights", "paths")


@click.command()
@results.result_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="NAME.png, NAME.pdf or NAME.svg.")
@click.option(
    "--kind",
    type=click.Choice(_KINDS, case_sensitive=False),
    help="By default regret over time, difference with --baseline, or for a sweep without curves, scaling.",
)
@results.variable_option
@click.option("--along", metavar="NAME", help="For scaling and sweep: the swept parameter, if several vary.")
@click.option("--baseline", metavar="LABEL", help="For difference: the learner to subtract.")
@click.option("--bounds", is_flag=True, help="For regret and profile: add the proven bounds.")
@click.option("--quantiles", nargs=2, type=float, metavar="LOW HIGH", help="For regret: the edges of the bands.")
@click.option("--col", metavar="NAME", help="A swept parameter, whose values each get a column of panels.")
@click.option("--row", metavar="NAME", help="The same for rows.")
@click.option("--paper", is_flag=True, help="Use the style sheet for papers.")
@results.confidence_option
@results.select_option
@force_option
def plot(
    result: Path,
    output: Path,
    kind: str | None,
    col: str | None,
    row: str | None,
    paper: bool,
    confidence: float,
    select: tuple[str, ...],
    force: bool,
    **given: Any,
) -> None:
    """Draw RESULT."""
    check_output(output, FIGURE_SUFFIXES, force)
    along, baseline = given["along"], given["baseline"]
    data = results.open_result(result, select)
    # A result may have been cut down to some variables, and a record has dimensions of its own.
    plainest = min((each.dims for each in data.values() if sample_dim(data) in each.dims), key=len, default=())
    swept = [str(dim) for dim in plainest if dim not in RESERVED and not (kind == "profile" and dim == "path_budget")]
    col, row = (name and results.dimension_of(data, name) for name in (col, row))
    varying = [dim for dim in swept if data.sizes[dim] > 1 and dim not in (col, row)]
    has_curves = "time" in data.dims or "checkpoint" in data.dims
    kind = kind or ("difference" if baseline else None)
    kind = kind or ("scaling" if along else "regret" if has_curves else "scaling" if varying else "distribution")
    draw = getattr(an.plot, kind)
    taken = inspect.signature(draw).parameters
    for name, value in given.items():
        if value and name not in taken:
            raise click.UsageError(f"--{name} does not apply to --kind {kind}")
    if "along" in taken:
        if along is None and len(varying) != 1:
            raise click.UsageError(
                f"{kind} needs one swept parameter: give --along, one of {', '.join(swept) or 'none'}"
            )
        along = resolve(along, swept, "the sweep has no dimension") if along else varying[0]
    if undecided := [dim for dim in varying if dim != along]:
        example = " ".join(f"--select {dim}={data[dim].to_numpy()[-1]}" for dim in undecided)
        raise click.UsageError(f"the result also varies over {', '.join(undecided)}: use --col, or {example}")
    options = given | {
        "variable": results.variable_of(data, given["variable"]),
        "along": along,
        "baseline": baseline and results.learner_of(data, baseline),
        "confidence": confidence,
    }
    write_figure(draw, data, output, paper, col=col, row=row, **{k: v for k, v in options.items() if k in taken})
    click.echo(f"Wrote {output}")


def write_figure(draw: Callable[..., Any], result: xr.Dataset, path: Path, paper: bool = False, **options: Any) -> None:
    """Draw a result into a file, with or without a display."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    with plt.style.context("ader_nb.paper" if paper else {"savefig.dpi": 200}):
        figure = draw(result, **options).figure
        try:
            figure.savefig(path)
        finally:
            plt.close(figure)
