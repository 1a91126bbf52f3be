"""Small array studies in which it is known what is linked to what, for calibrating the tests and intervals."""

from dataclasses import dataclass

import numpy as np

WIDTHS = {"x": 300, "y1": 150, "y2": 150}
LOADED = {"x": 10, "y1": 25, "y2": 25}
"""The features that follow each factor."""
N_SITES = 4
CASES_LACKING, CONTROLS_LACKING = 0.2, 0.7
AGEING = 0.5
"""The slope of every feature on the covariate."""
FAMILY_SHARE = 0.6
"""Of the variance of every factor, feature and outcome."""


@dataclass(frozen=True)
class Scenario:
    """Each side has three factors, which explain half the variance of their features. By default nothing is linked."""

    links: tuple[float, ...] = ()
    """The correlation of X's first, second, ... factor with Y's."""
    outcome_x: float = 0
    outcome_y: float = 0
    """The outcome's slopes on each side's first factor; its noise brings its variance to 1."""
    site_shift: float = 0
    """The standard deviation of the site means, in every feature and in the outcome; at 0 there is one site."""
    site_spread: float = 1
    """The ratio of the last site's standard deviation to the first's."""
    families: bool = False
    """Families of one to four."""
    age: float = 0
    """The outcome's slope on a covariate, which all features follow too; at 0 there is none."""
    has_gaps: bool = False
    """Most controls lack X, and most lack Y's first block, but few cases do."""


@dataclass(frozen=True, eq=False)
class Drawn:
    """Everything is by subject. The diagnosis is 1 where the outcome is above 0."""

    blocks: dict[str, np.ndarray]
    outcome: np.ndarray
    diagnosis: np.ndarray
    sites: np.ndarray
    families: np.ndarray
    covariates: np.ndarray
    """Subjects x 0, or x 1."""


def draw(scenario: Scenario, n: int, rng: np.random.Generator) -> Drawn:
    """A study of `n` subjects."""
    families = np.repeat(np.arange(n), rng.integers(1, 5, n))[:n] if scenario.families else np.arange(n)
    sites = rng.permutation(n) % (N_SITES if scenario.site_shift else 1)
    spread = np.geomspace(1, scenario.site_spread, N_SITES)[sites, None]

    def normal(width: int) -> np.ndarray:
        own = rng.standard_normal((n, width))
        if not scenario.families:
            return own
        return FAMILY_SHARE**0.5 * rng.standard_normal((n, width))[families] + (1 - FAMILY_SHARE) ** 0.5 * own

    def at_sites(values: np.ndarray) -> np.ndarray:
        return spread * values + scenario.site_shift * rng.standard_normal((N_SITES, values.shape[1]))[sites]

    x_factors, y_factors = normal(3), normal(3)
    for k, r in enumerate(scenario.links):
        y_factors[:, k] = r * x_factors[:, k] + (1 - r**2) ** 0.5 * y_factors[:, k]
    blocks, age = {}, normal(1 if scenario.age else 0)
    for name, width in WIDTHS.items():
        values = normal(width)
        values[:, : 3 * LOADED[name]] += (x_factors if name == "x" else y_factors).repeat(LOADED[name], axis=1)
        blocks[name] = at_sites(values + AGEING * age.sum(axis=1, keepdims=True))
    a, b = scenario.outcome_x, scenario.outcome_y
    explained = a**2 + b**2 + 2 * a * b * sum(scenario.links[:1]) + scenario.age**2
    signal = a * x_factors[:, :1] + b * y_factors[:, :1] + scenario.age * age.sum(axis=1, keepdims=True)
    outcome = at_sites(signal + (1 - explained) ** 0.5 * normal(1))[:, 0]
    for name in ("x", "y1") if scenario.has_gaps else ():
        blocks[name][rng.random(n) < np.where(outcome > 0, CASES_LACKING, CONTROLS_LACKING)] = np.nan
    return Drawn(blocks, outcome, (outcome > 0).astype(float), sites, families, age)
