"""`wordurn compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from wordurn._cli.options import Cores, Progressbar, Reading, Seed
from wordurn._cli.user_code import load_object
from wordurn._cli.validating import ModelChoice, Reporting
from wordurn._core.errors import InputError


def compare(
    context: Context,
    choice: ModelChoice,
    reporting: Reporting,
    reading: Reading,
    path: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="Documents for LDA, or a table of numbers."),
    ] = None,
    posterior: Annotated[
        Path | None,
        Option(metavar="FILE", help="Test these draws: a saved fit, or ArviZ's netCDF."),
    ] = None,
    pymc_model: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Test this declaration in place of ours.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(
            help="Compare LDA on a slice of at most so many tokens. By default a corpus of over "
            "100 is fitted, and checked as a whole."
        ),
    ] = None,
    draws: Annotated[
        int | None, Option(help="PyMC's draws a chain. By default, enough for a verdict.")
    ] = None,
    tune: Annotated[int | None, Option(help="PyMC's tuning steps.")] = None,
    chains: Annotated[int, Option(help="PyMC's chains.")] = 4,
    cores: Cores = None,
    random_seed: Seed = None,
    progressbar: Progressbar = True,
) -> None:
    """Cross-check the exact answer, our sampler and PyMC on your data.

    The exit status is 0 if they agree, 1 if they disagree and 3 if that is inconclusive.
    """
    from wordurn._validation import entry

    reporting.check()
    model = choice.build()
    if path is None and not choice.is_file:
        raise InputError("Give the INPUT to compare on. `wordurn validate` needs none.")
    result = entry.compare(
        model,
        choice.read(model, path, reading),
        pymc_model=None if pymc_model is None else load_object(pymc_model, "--pymc-model"),
        posterior=None if posterior is None else _read_draws(posterior),
        max_tokens=max_tokens,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=cores,
        random_seed=random_seed,
        progressbar=progressbar,
    )
    reporting.finish(result, context)


def _read_draws(path: Path) -> Any:
    import xarray as xr

    from wordurn._engine.storage import FORMAT
    from wordurn._models.loading import load

    if not path.is_file():
        raise InputError(f"--posterior: there is no file {path}.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            if tree.attrs.get("format") != FORMAT:
                return tree.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a netCDF file of draws: {error}.") from None
    return load(path)
