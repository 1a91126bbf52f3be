"""Covariates that are a square, ``AGE^2``, or a product, ``AGE:SEX`` or ``AGE*SEX``."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

import pandas as pd

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.columns.column_space import find_columns
from smsma_viz.tables.grid import name_key

KEY = "clinical.covariates"
SQUARE = re.compile(r"(.+?)\s*(?:\^\s*2|\*\*\s*2|²)")
PRODUCT = re.compile(r"(.+?)\s*[:*×]\s*(.+)")

Products = dict[str, list[str]]
"""The two columns of each term, by its name."""


def split_terms(covariates: Sequence[str], columns: Sequence[str]) -> tuple[list[str], Products]:
    """The plain covariates, and the terms. A term brings its columns along, or it would depend on where their 0 is."""
    keys, plain, products = set(map(name_key, columns)), [], {}
    for name in covariates:
        square, product = SQUARE.fullmatch(name.strip()), PRODUCT.fullmatch(name.strip())
        parts = [square[1]] * 2 if square else list(product.groups() if product else ())
        is_pattern = not square and "*" in name and not keys.issuperset(map(name_key, parts))
        if not parts or is_pattern or name_key(name) in keys:
            plain.append(name)
            continue
        pair = [find_columns([part], columns, patterns=False)[0] for part in parts]
        plain += pair
        products[_name(*pair)] = pair
    return list(dict.fromkeys(plain)), products


def check_terms(products: Products, covariates: pd.DataFrame) -> None:
    for name, pair in products.items():
        if sites := [column for column in pair if column not in covariates]:
            raise InputError(f"{name} cannot be a covariate, as {sites[0]} is the site.", KEY)
        if name not in possible_terms(covariates[list(dict.fromkeys(pair))]):
            raise InputError(
                f"{name} cannot be a covariate. A square takes a number with three or more values, and a "
                "product takes numbers or columns of two values.",
                KEY,
            )


def possible_terms(covariates: pd.DataFrame) -> Iterable[str]:
    sizes, numbers = covariates.nunique(), covariates.select_dtypes("number")
    yield from (_name(column, column) for column in numbers if sizes[column] > 2)
    factors = [column for column in covariates if column in numbers or sizes[column] == 2]
    yield from (_name(*pair) for pair in combinations(factors, 2))


def _name(one: str, other: str) -> str:
    return f"{one}^2" if one == other else f"{one}:{other}"
