"""Held-out performance over a range of settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from smsma_viz.analysis.fitting import fit_with
from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Result
from smsma_viz.core.progress import Progress
from smsma_viz.model.settings import Settings


def at_mu(result: Result, mu: float) -> Settings:
    """The result's settings with this pull on the main side, and none on the other."""
    on_y = result.model.main_side == "y"
    return _stated(replace(result.settings, mu_xz=0.0 if on_y else mu, mu_yz=mu if on_y else 0.0), "mu")


def at_sparsity(result: Result, settings: Settings, factor: float) -> Settings:
    """`settings` with every block keeping `factor` times as many features as the choice from the data starts at."""
    usual = result.live("Trying other settings").problem.usual
    for name, block in result.model.blocks.items():
        names, size = result.model.names(block.side), block.n_features
        count = min(max(round(factor * usual[name]), 1), size)
        settings = settings.with_sparsity(block.side, names, name, "keep", count)
    return _stated(settings, "keep")


def _stated(settings: Settings, kind: str) -> Settings:
    """A value that happens to equal the chosen one must not be chosen again in the folds."""
    marks = {name: value for name, value in (settings.chosen or {}).items() if not name.startswith(kind)}
    return replace(settings, chosen=marks)


def sweep(result: Result, candidates: Sequence[Settings], step: str, progress: Progress) -> Iterator[Evaluation]:
    """Each candidate's cross-validation on the same folds, as soon as it is known."""
    live = result.live("Trying other settings")
    for done, settings in enumerate(candidates):

        def overall(_: str, folds_done: int, n_folds: int, done: int = done) -> None:
            progress(step, done * n_folds + folds_done, len(candidates) * n_folds)

        overall(step, 0, 1)
        yield evaluate(fit_with(live.study, settings, live.test_size), progress=overall)
