"""What the controls say, and how moving one changes the settings."""

from dataclasses import replace

import numpy as np

from smsma_viz.analysis.result import Component, Result
from smsma_viz.model.settings import Settings, Side

LAMBDA_STEPS = 200


def with_mu(settings: Settings, moved: str, value: float, main_side: Side) -> Settings:
    """One of ``"xy"``, ``"xz"`` and ``"yz"`` set, with the others giving way so that the three sum to 1."""
    rest = 1 - value
    if moved == "xy":
        pull = settings.mu_xz + settings.mu_yz
        mu_xz = round(rest * (settings.mu_xz / pull if pull else main_side == "x"), 2)
        mus = {"mu_xz": mu_xz, "mu_yz": rest - mu_xz}
    else:
        other = "mu_yz" if moved == "xz" else "mu_xz"
        mus = {f"mu_{moved}": value, other: min(getattr(settings, other), rest)}
    return replace(settings, mu_xz=max(round(mus["mu_xz"], 6), 0), mu_yz=max(round(mus["mu_yz"], 6), 0))


def _of(values: np.ndarray, component: Component) -> np.ndarray:
    """One component's value, or all of them where they are summed."""
    return values if isinstance(component, str) else values[component - 1 : component]


def share_text(result: Result, side: Side, component: Component) -> str:
    shares = _of(result.summary.outcome_share[side], component)
    low, high = (f"{100 * share:.0f}" for share in (shares.min(), shares.max()))
    return f"Effective share: {low if low == high else f'{low}–{high}'}%"


def kept_text(result: Result, block: str, component: Component) -> str:
    counts, space = _of(result.summary.blocks[block].n_nonzero, component), result.space(block)
    span = f"{counts.min():,}–{counts.max():,}" if counts.min() < counts.max() else f"{counts.min():,}"
    return f"Keeps {span} of {space.n_features:,} {space.unit}"


def lambda_step(result: Result, block: str) -> float:
    """A round step, `LAMBDA_STEPS` of which pass the lambda that leaves one feature."""
    largest = max(result.summary.blocks[block].lambda_largest.max(), lambda_of(result, result.settings, block), 1e-6)
    unit = 10 ** np.floor(np.log10(largest / LAMBDA_STEPS) - 1)
    return float(f"{np.ceil(largest / LAMBDA_STEPS / unit) * unit:.2g}")


def lambda_of(result: Result, settings: Settings, block: str) -> float:
    """The lambda that is set, or that a count of features came to in this result."""
    side = result.model.blocks[block].side
    if settings.of("keep", side, block) is None:
        return float(settings.of("lambda", side, block) or 0)
    used = result.summary.blocks[block].lambda_used
    return float(np.median(used[used > 0])) if used.any() else 0.0
