"""Supervised multiblock sparse analysis for multimodal brain imaging genetics."""

from importlib import import_module
from typing import Any

from smsma_viz.modalities.registry import KINDS, source_type

# Names load on first use, so that the import and `--help` are instant and no plotting library comes unasked.
_HOMES = {
    "Study": "study.study",
    "propose": "discovery.folder",
    "sample_study": "simulate.sample",
    "SMSMA": "model.estimator",
    "Settings": "model.settings",
    "Result": "analysis.result",
    "fit": "analysis.fitting",
    "evaluate": "analysis.held_out",
    "validate": "analysis.validation",
    "reveal": "analysis.validation",
    "tune": "analysis.tuning",
    "stability": "analysis.evidence",
    "permutation_test": "analysis.evidence",
    "evidence": "analysis.evidence",
    "scan": "analysis.scan",
    "save": "archive.files",
    "load": "archive.files",
    "export": "figures.export",
    "regions": "figures.places",
    "loci": "figures.places",
    "explore": "ui.dashboard",
    "InputError": "core.errors",
}
_MODULES = {"plot": "figures.plot", "widgets": "ui.widgets"}
_SOURCES = {kind.source.partition(":")[2]: key for key, kind in KINDS.items()}

__all__ = [*_SOURCES, *_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _SOURCES:
        return source_type(_SOURCES[name])
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("smsma-viz")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
