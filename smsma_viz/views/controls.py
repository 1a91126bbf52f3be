"""What the controls say, and how moving one changes the settings."""

from dataclasses import replace

import numpy as np

from smsma_viz.analysis.result import Component, Result
from smsma_viz.model.settings import Settings, Side
from smsma_viz.study.study import Study

LAMBDA_STEPS = 200
COUNT_STOPS = 160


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
    largest = max(result.summary.blocks[block].lambda_largest.max(), lambda_of(result, block), 1e-6)
    unit = 10 ** np.floor(np.log10(largest / LAMBDA_STEPS) - 1)
    return float(f"{np.ceil(largest / LAMBDA_STEPS / unit) * unit:.2g}")


def lambda_of(result: Result, block: str) -> float:
    """The lambda that is set, or a round one that keeps about as many features as the count that is set."""
    settings, side = result.settings, result.model.blocks[block].side
    if settings.of("keep", side, block) is None:
        return float(settings.of("lambda", side, block) or 0)
    used = result.summary.blocks[block].lambda_used
    return float(f"{np.median(used[used > 0]):.3g}") if used.any() else 0.0


def count_stops(n_features: int) -> list[int]:
    """From all the features down to one, in even ratios."""
    return np.unique(np.geomspace(1, n_features, COUNT_STOPS).round().astype(int))[::-1].tolist()


def is_chosen(settings: Settings, name: str, block: str | None = None) -> bool:
    marks = settings.chosen or {}
    return name in marks and (block is None or block in marks[name])


def is_all_chosen(result: Result, settings: Settings) -> bool:
    """Whether nothing that the data could choose is stated."""
    model = result.model
    if settings.is_rbf_spls or not (model.outcome or len(model.sides) == 2):
        return True
    pulls_both = settings.mu_xz and settings.mu_yz
    has_mu = model.outcome is None or (is_chosen(settings, f"mu_{model.main_side}z") and not pulls_both)
    has_counts = all(is_chosen(settings, f"keep_{each.side}", name) for name, each in model.blocks.items())
    return has_mu and has_counts and is_chosen(settings, "n_components")


def as_python(study: Study, settings: Settings, test_size: float) -> str:
    """A program that gives the very fit of these settings."""
    usual = Settings().to_dict()
    values = {name: value for name, value in settings.to_dict().items() if value != usual.get(name)}
    absent = f".leaving_out({study.leave_out!r})" if study.leave_out else ""
    arguments = ["study", "settings"]
    if test_size or study.model.get("test_size"):
        arguments.append(f"test_size={test_size!r}")
    if chosen := values.pop("chosen", None):
        arguments.append(f"chosen={chosen!r}")
    return "\n".join(
        [
            "import smsma_viz as sv",
            f'study = sv.Study.from_toml("study.toml"){absent}',
            "settings = sv.Settings(",
            *(f"    {name}={value!r}," for name, value in values.items()),
            ")",
            f"result = sv.fit({', '.join(arguments)})",
        ]
    )
