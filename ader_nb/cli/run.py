"""`ader-nb run`."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import ader_nb as an
from ader_nb.cli.outputs import RESULT_SUFFIXES, check_output, force_option
from ader_nb.cli.study_file import StudyFile, show_point
from ader_nb.cli.summary import final_table
from ader_nb.storage.common import require_extra
from ader_nb.studies.grid import Grid
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.planning.schema import RESERVED


def _replicates(ctx: click.Context, parameter: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    found = re.fullmatch(r"(?:(\d+):)?(\d+)", text)
    if not found or not (span := range(int(found[1] or 0), int(found[2]))):
        raise click.BadParameter(f"expected a count such as 1000, or a range such as 1000:2000, not {text!r}")
    return span


@click.command()
@click.argument("study", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The result to write: NAME.nc or NAME.zarr.")
@click.option("--store", type=click.Path(path_type=Path), help="Keep finished chunks in NAME.zarr, and resume from it.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option("--replicates", metavar="[START:]STOP", callback=_replicates, help="These, in place of the file's.")
@click.option("--threads", type=click.IntRange(1), help="By default all cores.")
@click.option("--check", is_flag=True, help="Check the file and print what it describes, without running it.")
@force_option
def run(
    study: Path,
    output: Path | None,
    store: Path | None,
    scheduler: str | None,
    replicates: range | None,
    threads: int | None,
    check: bool,
    force: bool,
) -> None:
    """Run the study or sweep in the TOML file STUDY."""
    if not (output or store or check):
        raise click.UsageError("say where the result goes, with -o result.nc or --store run.zarr")
    if output:
        check_output(output, RESULT_SUFFIXES, force)
    if output and store and store.resolve() in (output.resolve(), *output.resolve().parents):
        raise click.UsageError(f"--store {store} is itself a result: leave -o out, or give it a path outside the store")
    file, studies = _read(study, replicates)
    if check:
        for point, each in zip(file.points(), studies, strict=True):
            click.echo(f"{show_point(point)}: {each!r}" if point else repr(each))
        return

    with _client(scheduler) as client:
        how = {"threads": threads, "store": store, "client": client} | file.keeping
        if file.grid:
            grid = {name: list(values) for name, values in file.grid.items()}
            result = an.sweep(file.study, grid, curves=file.curves, **how)
        else:
            result = an.simulate(**vars(studies[0]), **how)
    if output:
        an.save(result, output)
    click.echo(final_table(result))
    click.echo(f"\nWrote {output or store}")


def _read(path: Path, replicates: range | None) -> tuple[StudyFile, list[an.Study]]:
    """Build every study of the file, so that a fault at its last point is found before the first is run."""
    try:
        file = StudyFile(path, replicates)
        studies = [file.study(**point) for point in file.points()]
        for name in file.grid.keys() & {*RESERVED, *studies[0]._schema.variables}:
            raise ValueError(f"grid.{name} has the name of a result: choose another, such as {name}_choice")
        Plan(studies[:1], Grid({}), **file.keeping)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None
    return file, studies


@contextlib.contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    require_extra("--scheduler", "distributed")
    from distributed import Client

    # An empty address would make Dask start a cluster of its own.
    if not address.strip():
        raise click.UsageError("--scheduler is empty: give the address that `dask scheduler` prints")
    with Client(address, set_as_default=False) as client:
        yield client
