"""`mixfit fit`, `mixfit predict` and `mixfit sample`."""

import io
import re
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import typer

import mixfit as mf

from ..distributions.mixture import as_mixture
from ..extras import require
from ..frames import covariates_of
from ..kernels import Array
from .columns import code_warning, for_fit, for_model, row_weights
from .covariates import Regressors, complete_column, covariates_in
from .reading import Sheet, folded
from .text import Hints
from .writing import write

app = typer.Typer(add_completion=False, rich_markup_mode=None, help="Fit finite mixture models.")

_JOINT = {"normal": (mf.Normal, mf.MultivariateNormal), "t": (mf.StudentT, mf.MultivariateT)}
_BY_COLUMN = {
    family.__name__.lower(): family
    for family in (
        *(mf.Gamma, mf.Exponential, mf.LogNormal, mf.Weibull, mf.Beta, mf.Laplace, mf.Uniform),
        *(mf.Pareto, mf.Rayleigh, mf.InverseGaussian, mf.VonMises),
        *(mf.Poisson, mf.NegativeBinomial, mf.Geometric, mf.Bernoulli, mf.Categorical),
    )
}
_FAMILIES = ", ".join([*_JOINT, "auto", *_BY_COLUMN])
_FEW_VALUES = 11  # as on a scale from 0 to 10
_FIGURES = (".png", ".pdf", ".svg", ".eps", ".ps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")

Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Say whether the file has one.")
]
Skip = Annotated[int, typer.Option(min=0, help="Lines to skip at the top of the file.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same output.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark: a point or a comma.")]
Delimiter = Annotated[
    str | None, typer.Option(help="What separates columns: tab, space or a mark.")
]
Groups = Annotated[str | None, typer.Option(help="A column whose equal rows share a component.")]
Missing = Annotated[list[str] | None, typer.Option(help="A cell that means missing. Repeatable.")]


@app.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A table, as text or Parquet.")],
    columns: Annotated[str | None, typer.Option(help="Names, separated by commas.")] = None,
    family: Annotated[str | None, typer.Option(help=f"One of {_FAMILIES}.")] = None,
    k: Annotated[str, typer.Option("-k", help="The number of components, or a range.")] = "1..9",
    covariance: Annotated[str | None, typer.Option(help="Names or codes, or all.")] = None,
    formula: Annotated[str | None, typer.Option(help="A regression: 'y ~ a + b'.")] = None,
    offset: Annotated[str | None, typer.Option(help="A column added to the formula.")] = None,
    mixing: Annotated[str | None, typer.Option(help="Terms of the mixing weights.")] = None,
    groups: Groups = None,
    weights: Annotated[str | None, typer.Option(help="A column of weights.")] = None,
    survey: Annotated[bool, typer.Option("--survey", help="Whole weights are not counts.")] = False,
    out: Annotated[Path | None, typer.Option(help="Save the model here, as JSON.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a figure here.")] = None,
    header: Header = None,
    skip: Skip = 0,
    decimal: Decimal = None,
    delimiter: Delimiter = None,
    na: Missing = None,
    keep_codes: Annotated[bool, typer.Option("--keep-codes", help="Fit values like -999.")] = False,
    seed: Seed = 0,
) -> None:
    """Fit a mixture to a table, choosing the number of components by BIC."""
    _check_targets(data, out, plot)
    sizes, family = _sizes(k), family and family.lower()
    if family and family not in (*_JOINT, "auto", *_BY_COLUMN):
        raise ValueError(f"--family must be one of {_FAMILIES}, not {family!r}")
    hints = _hints(header, skip, decimal, delimiter, na)
    regressors = Regressors.of(formula, offset, mixing)
    if formula and (columns or covariance):
        raise ValueError("--formula names its one column, so it takes no --columns or --covariance")
    columns, names = regressors.response or columns, [*regressors.names, *filter(None, [groups])]
    sheet = Sheet(data, hints, [*(columns.split(",") if columns else ()), *names])
    sheet.drop_empty_rows()
    counts = sheet.find(weights) if weights else None
    table = for_fit(sheet, columns, counts, family, [*map(sheet.find, names)])
    covariates = covariates_in(sheet, regressors.names)
    subjects = complete_column(sheet, groups, as_text=True) if groups else None
    sample_weight = row_weights(sheet, counts) if counts else None
    _tell(sheet.notes)
    for numbers in () if keep_codes else (None if family == "categorical" else table, covariates):
        if numbers and (doubt := code_warning(numbers, sample_weight)):
            raise ValueError(f"{data}: {doubt}, and otherwise --keep-codes")
    if survey and sample_weight is None:
        raise ValueError("--survey says how to read --weights, which was not given")
    weighed = mf.Survey(sample_weight) if survey and sample_weight is not None else sample_weight
    if formula:
        usual = "normal" if _usual_family(table) == "normal" else "categorical"
        component = regressors.component(_component(family or usual, table))
    elif family or covariance:
        component = _component(family or _usual_family(table), table)
    else:
        component = _default_component(table, weighed)
    models = _covariances(covariance)
    if len(sizes) == 1 and not isinstance(models, list) and models != "all":
        mixture = mf.Mixture([component] * sizes[0], regressors.mixing, covariance=models)
        result = mf.fit(mixture, table, weighed, rng=seed, covariates=covariates, groups=subjects)
        preface = ""
    else:
        selection = mf.select(
            component,
            table,
            weighed,
            k=sizes,
            covariance=models,
            rng=seed,
            covariates=covariates,
            groups=subjects,
            weights=regressors.mixing,
        )
        result, preface = selection.best, f"{selection}\n\n"
    try:
        print(preface + result.summary(), flush=True)
    finally:  # even if the reader has closed the pipe
        if out:
            mf.save(result.model, out)
        if plot:
            drawn = result.plot(table, sample_weight, covariates=covariates, groups=subjects)
            axes = np.asarray(drawn).ravel()
            image = io.BytesIO()  # some formats seek in their file, which a pipe does not allow
            axes[0].figure.savefig(image, format=plot.suffix[1:].lower(), dpi=150)
            plot.write_bytes(image.getvalue())


@app.command()
def predict(
    model: Path,
    data: Path,
    groups: Groups = None,
    header: Header = None,
    skip: Skip = 0,
    decimal: Decimal = None,
    delimiter: Delimiter = None,
    na: Missing = None,
) -> None:
    """Print each row's most probable component, and its probabilities, as CSV."""
    mixture = as_mixture(mf.load(model))
    keys, hints = covariates_of(mixture).keys, _hints(header, skip, decimal, delimiter, na)
    sheet = Sheet(data, hints, [*(mixture.columns or ()), *map(str, keys)])
    if keys or groups:  # an empty row has no prediction
        sheet.drop_empty_rows()
    covariates = covariates_in(sheet, keys)
    subjects = complete_column(sheet, groups, as_text=True) if groups else None
    response = mixture.columns[0] if mixture.columns and len(mixture.columns) == 1 else None
    if covariates and response and folded(response) not in map(folded, sheet.names):
        sheet.notes.append(f"found no column {response}, so the probabilities are the weights")
        table = pa.table({response: np.full(len(covariates), np.nan)})
    else:
        table = for_model(sheet, mixture)
    for doubt in filter(None, map(code_warning, filter(None, (table, covariates)))):
        sheet.notes.append(f"warning: {doubt}")
    _tell(sheet.notes)
    shares = mixture.predict_proba(table, covariates=covariates, groups=subjects)
    out = {"label": shares.argmax(axis=1), **{f"p{k}": own for k, own in enumerate(shares.T)}}
    if covariates and response and np.isfinite(means := np.asarray(mixture.mean(covariates))).all():
        out["mean"] = means
    write(list(out), out.values())


@app.command()
def sample(
    model: Path,
    n: Annotated[int, typer.Option("-n", min=1, help="Rows.")] = 100,
    seed: Seed = 0,
    covariates: Annotated[
        Path | None, typer.Option(help="Draw a row for each of this file's.")
    ] = None,
) -> None:
    """Print rows drawn from a saved model, as CSV."""
    distribution = mf.load(model)
    if bool(keys := covariates_of(distribution).keys) != bool(covariates):
        raise ValueError(f"this model {'needs' if keys else 'takes no'} --covariates")
    if covariates:
        sheet = Sheet(covariates, _hints(None, 0, None, None, None), [*map(str, keys)])
        sheet.drop_empty_rows()
        rows = distribution.sample(rng=seed, covariates=covariates_in(sheet, keys))
    else:
        rows = distribution.sample(n, seed)
    rows = rows.reshape(len(rows), -1)
    names = distribution.columns or [f"column{j + 1}" for j in range(rows.shape[1])]
    write(names, rows.T)


def _check_targets(data: Path, out: Path | None, plot: Path | None) -> None:
    """Before the fit, which may be long."""
    for target in filter(None, (out, plot)):
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(f"cannot write {target}: name a file in a folder that exists")
        if target.exists() and target.samefile(data):
            raise ValueError(f"cannot write {target}: it is the data")
    if out and plot and out.resolve() == plot.resolve():
        raise ValueError(f"--out and --plot are both {out}; give each its own file")
    if plot and plot.suffix.lower() not in _FIGURES:
        raise ValueError(f"--plot must end in one of {', '.join(_FIGURES)}, unlike {plot}")
    if plot:
        require("matplotlib", "plot")


def _hints(
    header: bool | None, skip: int, decimal: str | None, delimiter: str | None, na: list[str] | None
) -> Hints:
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal takes '.' or ',', not {decimal!r}")
    if delimiter is not None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise ValueError(f"--delimiter takes tab, space or one mark, not {delimiter!r}")
    return Hints(header, skip, decimal, delimiter, tuple(code.strip() for code in na or ()))


def _sizes(k: str) -> range:
    match = re.fullmatch(r"(\d{1,4})(?:\.\.(\d{1,4}))?", k)
    sizes = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not sizes or not sizes[0]:
        raise ValueError(f"-k takes a number from 1, or a range such as 1..6, not {k!r}")
    return sizes


def _covariances(option: str | None) -> str | list[str] | None:
    names = [name.strip() for name in option.split(",")] if option else []
    return names if len(names) > 1 else next(iter(names), None)


def _usual_family(table: pa.Table) -> str:
    return "normal" if all(map(pa.types.is_floating, table.schema.types)) else "auto"


def _default_component(table: pa.Table, weights: Array | mf.Survey | None) -> mf.Distribution:
    """Normal components collapse onto the values of an item, so items get their own families."""
    limit = min(_FEW_VALUES, table.num_rows / 3)
    names = table.column_names
    family = _usual_family(table)
    few = [n for n in names if family == "normal" and pc.count_distinct(table[n]).as_py() <= limit]
    if not few:
        return _component(family, table)
    many, cause = tuple(n for n in names if n not in few), f"few values in {', '.join(few)}"
    if len(many) < 2:
        cells = np.concatenate([column.drop_null() for column in table.columns])
        counts = not many and np.array_equal(cells, abs(cells.round()))
        advice = "; for counts, say --family poisson" if counts else ""
        _tell([f"{cause}, so each column gets its own family{advice}"])
        return mf.Product()
    fitted = mf.fit(mf.Product(), table.select(few), weights).model
    items = {name: type(factor)() for name, factor in zip(few, fitted.factors, strict=True)}
    place = names.index(many[0])
    groups = [*few[:place], many, *few[place:]]
    chosen = ", ".join(f"{name} as {type(item).__name__}" for name, item in items.items())
    _tell([f"{cause}, so fitting {chosen}, and {', '.join(many)} as one MultivariateNormal"])
    return mf.Product({group: items.get(group, mf.MultivariateNormal()) for group in groups})


def _component(family: str, table: pa.Table) -> mf.Distribution:
    if family in _JOINT:
        return _JOINT[family][table.num_columns > 1]()
    if family in _BY_COLUMN:
        one = _BY_COLUMN[family]()
        return one if table.num_columns == 1 else mf.Product([one] * table.num_columns)
    return mf.Product()


def _tell(notes: list[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
