"""`mixfit fit`, `mixfit predict` and `mixfit sample`."""

import csv
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import typer

import mixfit as mf

from .reading import Sheet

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

Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Say whether the file has one.")
]


@app.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A CSV, TSV or Parquet file.")],
    columns: Annotated[str | None, typer.Option(help="Names, separated by commas.")] = None,
    family: Annotated[str | None, typer.Option(help=f"One of {_FAMILIES}.")] = None,
    k: Annotated[str, typer.Option("-k", help="The number of components, or a range.")] = "1..9",
    covariance: Annotated[str | None, typer.Option(help="Names or codes, or all.")] = None,
    weights: Annotated[str | None, typer.Option(help="A column of frequencies.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the model here, as JSON.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a figure here.")] = None,
    header: Header = None,
    seed: int = 0,
) -> None:
    """Fit a mixture to a table, choosing the number of components by BIC."""
    for target in filter(None, (out, plot)):
        if not target.parent.is_dir() or (target.exists() and target.samefile(data)):
            raise ValueError(f"cannot write {target}: it is the data, or its folder does not exist")
    sizes, sheet, family = _sizes(k), Sheet(data, header), family and family.lower()
    counts = sheet.find(weights) if weights else None
    table = _chosen_columns(sheet, columns, counts, with_text=family in ("auto", "categorical"))
    sample_weight = sheet.column(counts, text=False).to_numpy() if counts else None
    component, models = _component(family, table), covariance and covariance.split(",")
    if len(sizes) == 1 and covariance != "all" and len(models or ()) < 2:
        result = mf.fit(
            mf.Mixture([component] * sizes[0], covariance=covariance),
            table,
            sample_weight,
            rng=seed,
        )
    else:
        selection = mf.select(
            component,
            table,
            sample_weight,
            k=sizes,
            covariance="all" if covariance == "all" else models,
            rng=seed,
        )
        print(selection, end="\n\n")
        result = selection.best
    print(result.summary())
    if out:
        mf.save(result.model, out)
    if plot:
        axes = np.ravel(result.plot(table, sample_weight))
        axes[0].figure.savefig(plot, dpi=150)


@app.command()
def predict(model: Path, data: Path, header: Header = None) -> None:
    """Print each row's most probable component, and its probabilities, as CSV."""
    mixture, sheet = mf.load(model), Sheet(data, header)
    mixture = mixture if isinstance(mixture, mf.Mixture) else mf.Mixture([mixture])
    by_name = mixture.columns and (sheet.has_header or set(mixture.columns) <= set(sheet.names))
    names = [sheet.find(name) for name in mixture.columns or ()] if by_name else sheet.names
    if len(names) != (width := mixture.sample(1).size):
        raise ValueError(
            f"the model is for {width} columns, but {data} has {len(names)} and no names to match"
        )
    is_text = [isinstance(cell, str) for cell in mixture.sample(1).flat]
    table = pa.table(list(map(sheet.column, names, is_text)), list(mixture.columns or names))
    shares = mixture.predict_proba(table)
    rows = (
        [label, *row]
        for label, row in zip(shares.argmax(axis=1).tolist(), shares.tolist(), strict=True)
    )
    _write(["label", *(f"p{k}" for k in range(shares.shape[1]))], rows)


@app.command()
def sample(
    model: Path, n: Annotated[int, typer.Option("-n", min=1, help="Rows.")] = 100, seed: int = 0
) -> None:
    """Print rows drawn from a saved model, as CSV."""
    distribution = mf.load(model)
    rows = distribution.sample(n, seed).reshape(n, -1)
    names = distribution.columns or [f"column{j + 1}" for j in range(rows.shape[1])]
    _write(names, (map(_inert, row) for row in rows.tolist()))


def _sizes(k: str) -> range:
    if (match := re.fullmatch(r"(\d{1,4})(?:\.\.(\d{1,4}))?", k)) is None:
        raise ValueError(f"-k takes a number or a range such as 1..6, not {k!r}")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _chosen_columns(sheet: Sheet, wanted: str | None, weights: str | None, with_text: bool) -> Any:
    if wanted:
        names = (
            [wanted] if wanted in sheet.names else [sheet.find(name) for name in wanted.split(",")]
        )
        used, left = (
            {name: sheet.column(name) for name in names},
            dict.fromkeys(sheet.names, "not asked for"),
        )
    else:
        every = {name: sheet.column(name) for name in sheet.names if name != weights}
        left = {
            name: _reason_to_leave(cells, with_text, bool(weights)) for name, cells in every.items()
        }
        used = {name: cells for name, cells in every.items() if not left[name]}
    unused = ", ".join(
        f"{name} ({why})" for name, why in left.items() if name not in used and name != weights
    )
    if not used:
        raise ValueError(f"no column to fit among {unused}; name some with --columns")
    numbers = [cells.cast(pa.float64()).to_numpy() for cells in used.values() if _is_number(cells)]
    if numbers and all(
        len(c) > 5 and c[-1] and np.isclose(np.nansum(c[:-1]), c[-1], 1e-3, 0) for c in numbers
    ):
        raise ValueError(f"the last row of {sheet.path} is the total of the others; remove it")
    print(f"using {', '.join(used)}" + f"; leaving {unused}" * bool(unused), file=sys.stderr)
    return pa.table(used)


def _is_number(cells: Any) -> bool:
    return any(
        test(cells.type)
        for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
    )


def _reason_to_leave(cells: Any, with_text: bool, weighted: bool) -> str:
    text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    if not _is_number(cells) and not (
        with_text
        and (text or pa.types.is_boolean(cells.type) or pa.types.is_dictionary(cells.type))
    ):
        return "text" if text else "not numbers"
    if (distinct := len(cells.drop_null().unique())) < 2:
        return "constant" if distinct else "empty"
    if text:
        return "an identifier" * (distinct > max(20, len(cells) / 2))
    counting = (
        _is_number(cells)
        and len(cells) > 5
        and pc.all(pc.equal(pc.pairwise_diff(cells.combine_chunks()), 1)).as_py()
    )
    return "a row number" * bool(counting and not weighted)


def _component(family: str | None, table: Any) -> mf.Distribution:
    family = family or ("normal" if all(map(_is_number, table.columns)) else "auto")
    if family in _JOINT:
        return _JOINT[family][table.num_columns > 1]()
    if family in _BY_COLUMN:
        one = _BY_COLUMN[family]()
        return one if table.num_columns == 1 else mf.Product([one] * table.num_columns)
    if family != "auto":
        raise ValueError(f"--family must be one of {_FAMILIES}, not {family!r}")
    return mf.Product()


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return (
        "'" + cell
        if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        else cell
    )


def _write(names: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(
        sys.stdout,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL
        if all(map(str.isidentifier, names := list(names)))
        else csv.QUOTE_ALL,
    ).writerow(map(_inert, names))
    writer.writerows(rows)
