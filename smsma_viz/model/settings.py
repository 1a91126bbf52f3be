"""The settings of one fit."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self

from smsma_viz.core.errors import InputError, listing, unknown

Side = Literal["x", "y"]
SIDES: tuple[Side, Side] = ("x", "y")
PerBlock = int | float | Mapping[str, int | float] | None
Forced = Sequence[int | str] | Mapping[str, Sequence[int | str]] | None

PENALTIES = ("lasso", "hard", "scad", "mcp")
DEFLATIONS = ("canonical", "joint", "regression")
PER_BLOCK = ("lambda", "keep", "forced", "screen")
PER_BLOCK_OF = {"x": (*PER_BLOCK, "start"), "y": PER_BLOCK}
FEATURE_LISTS = ("forced_x", "forced_y", "start_x")
CHOOSABLE = ("n_components", "mu_xz", "mu_yz", "keep_x", "keep_y")
MOST_COMPONENTS = 200
_USUAL_ETA = {"scad": 3.7, "mcp": 3.0}
_LEAST_ETA = {"scad": 2, "mcp": 1}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a fit. A per-block setting is one value or a dict by block name.

    Parameters
    ----------
    n_components : int
    mu_xz, mu_yz : float
        The pull of the outcome on X and on Y. ``mu_xy = 1 - mu_xz - mu_yz`` ties the two sides together.
    lambda_x, lambda_y : float or dict
        Threshold on the unit-length gradient. Larger keeps fewer features.
    keep_x, keep_y : int, float or dict
        In place of lambda: the number (an int) or fraction (a float up to 1) of features kept, forced ones aside.
    penalty : {"lasso", "hard", "scad", "mcp"}
    eta : float
        The shape of SCAD (3.7 if not given) or MCP (3).
    lambda_x_super, lambda_y_super : float
        Threshold on the super weights, which selects whole blocks.
    forced_x, forced_y : list or dict of lists
        Features that are never shrunk, by name or by index from 0.
    deflation : {"canonical", "joint", "regression"}
        Remove from each block its own score, its side's super score, or X's super score.
    n_nested : int
        Nested scores per component.
    scale : bool
        Divide each feature by its standard deviation; centring is always done.
    balance : bool
        Rescale both scores to the outcome's length inside the targets, so that each mu is a true share.
    n_starts : int
        Starts per component; those after the first are random, with fixed seeds.
    tol : float
        Bound on the relative squared change of both super scores.
    max_iter : int
    screen_x, screen_y : int or dict
        Fit only this many features: those most correlated with the outcome among the subjects being fitted.
    start_x : list or dict of lists
        SNPs or X features that the first components are fitted from, one each, in place of the usual start. They count
        as picked from the data, so held-out figures are marked as optimistic, and there is no permutation test.
    chosen : dict
        The settings that were chosen from the data, with their values. Every fold chooses them again. A setting that
        is changed loses its mark.
    """

    n_components: int = 2
    mu_xz: float = 0.0
    mu_yz: float = 0.0
    lambda_x: PerBlock = None
    lambda_y: PerBlock = None
    keep_x: PerBlock = None
    keep_y: PerBlock = None
    penalty: str = "lasso"
    eta: float | None = None
    lambda_x_super: float = 0.0
    lambda_y_super: float = 0.0
    forced_x: Forced = None
    forced_y: Forced = None
    deflation: str = "canonical"
    n_nested: int = 1
    scale: bool = True
    balance: bool = False
    n_starts: int = 1
    tol: float = 1e-13
    max_iter: int = 1000
    screen_x: PerBlock = None
    screen_y: PerBlock = None
    start_x: Forced = None
    chosen: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        _check_number("n_components", self.n_components, 1, MOST_COMPONENTS, whole=True)
        for name, most in (("n_nested", 100), ("n_starts", 10_000), ("max_iter", 1_000_000)):
            _check_number(name, getattr(self, name), 1, most, whole=True)
        for name in ("mu_xz", "mu_yz", "lambda_x_super", "lambda_y_super", "tol"):
            _check_number(name, getattr(self, name), 0, 1)
        if self.mu_xz + self.mu_yz > 1 + 1e-9:
            raise InputError(f"mu_xz + mu_yz must be at most 1, but is {self.mu_xz + self.mu_yz:g}.", "model.mu_yz")
        for name, choices in (("penalty", PENALTIES), ("deflation", DEFLATIONS)):
            if getattr(self, name) not in choices:
                raise InputError(unknown(name, getattr(self, name), choices), f"model.{name}")
        for name in ("scale", "balance"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.", f"model.{name}")
        if self.eta is not None:
            _check_number("eta", self.eta, _LEAST_ETA.get(self.penalty, 0), above=self.penalty in _LEAST_ETA)
        for side in SIDES:
            self._check_per_block(side)
        object.__setattr__(self, "chosen", self._still_chosen() or None)

    def _still_chosen(self) -> dict[str, Any]:
        if not isinstance(self.chosen, Mapping | None):
            raise InputError(f"chosen is a table of settings and their values, not {self.chosen!r}.", "model.chosen")
        marks: dict[str, Any] = {}
        for name, value in (self.chosen or {}).items():
            if name not in CHOOSABLE:
                raise InputError(unknown("setting in chosen:", name, CHOOSABLE), "model.chosen")
            present = getattr(self, name)
            if isinstance(value, Mapping) and isinstance(present, Mapping):
                if same := {block: count for block, count in value.items() if present.get(block) == count}:
                    marks[name] = same
            elif value == present and not name.startswith("keep"):
                marks[name] = value
        return marks

    def choosing(self, **values: Any) -> Self:
        """These settings with some values replaced, and marked as chosen from the data."""
        return replace(self, **values, chosen=merged_marks(self.chosen, values))

    def choosing_kept(self, side: Side, counts: Mapping[str, int]) -> Self:
        """As `choosing`, for the features kept in some blocks of a side whose `keep` is by block."""
        if not counts:
            return self
        name = f"keep_{side}"
        changes: dict[str, Any] = {name: {**(getattr(self, name) or {}), **counts}}
        return replace(self, **changes, chosen=merged_marks(self.chosen, {name: counts}))

    def _check_per_block(self, side: Side) -> None:
        for kind in PER_BLOCK_OF[side]:
            name = f"{kind}_{side}"
            setting = getattr(self, name)
            for value in setting.values() if isinstance(setting, Mapping) else [setting]:
                if value is None:
                    continue
                if name not in FEATURE_LISTS:
                    _check_number(name, value, 0, whole=kind == "screen", above=kind != "lambda")
                elif isinstance(value, str) or not isinstance(value, Collection):
                    raise InputError(f"{name} must be a list of features, not {value!r}.", f"model.{name}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], besides: Collection[str] = ()) -> Self:
        """`besides` names settings that the caller deals with, which are passed over."""
        names = [*(field.name for field in fields(cls)), *besides]
        for name in values:
            if name not in names:
                raise InputError(unknown("setting", name, names), f"model.{name}")
        return cls(**{name: value for name, value in values.items() if name not in besides})

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain values, leaving out those that are None."""
        return {name: _plain(value) for name, value in vars(self).items() if value is not None}

    @property
    def mu_xy(self) -> float:
        # Rounded so that 0.7 + 0.3 leaves exactly no link between the sides.
        return max(round(1 - self.mu_xz - self.mu_yz, 9), 0.0)

    @property
    def supervised(self) -> bool:
        return self.mu_xz + self.mu_yz > 0

    @property
    def is_rbf_spls(self) -> bool:
        return self.deflation == "regression" and not self.supervised

    @property
    def penalty_shape(self) -> float:
        return float(self.eta or _USUAL_ETA.get(self.penalty, 0))

    def mu(self, side: Side) -> float:
        return self.mu_xz if side == "x" else self.mu_yz

    def of(self, kind: str, side: Side, block: str) -> Any:
        """One block's value of ``"lambda"``, ``"keep"``, ``"forced"`` or ``"screen"``, or None."""
        setting = getattr(self, f"{kind}_{side}")
        return setting.get(block) if isinstance(setting, Mapping) else setting

    def kept(self, side: Side, block: str, n_features: int) -> int | None:
        """The number of features that `keep` asks for."""
        keep = self.of("keep", side, block)
        if keep is None:
            return None
        is_fraction = keep <= 1 and not isinstance(keep, Integral)
        return min(max(round(keep * n_features if is_fraction else keep), 1), n_features)

    def with_lists_of(self, other: "Settings") -> Self:
        """These settings with the other's `FEATURE_LISTS`, which may have names where these have indices."""
        return replace(self, **{name: getattr(other, name) for name in FEATURE_LISTS})

    def with_sparsity(self, side: Side, blocks: Collection[str], block: str, kind: str, value: float) -> Self:
        """These settings with one block's sparsity given as ``"lambda"`` or ``"keep"``; `blocks` is its whole side."""
        return self.with_block(side, blocks, block, {"lambda": None, "keep": None, kind: value})

    def with_block(self, side: Side, blocks: Collection[str], block: str, values: Mapping[str, Any]) -> Self:
        """These settings with some of one block's `PER_BLOCK` values replaced."""
        changes: dict[str, Any] = {}
        for kind, value in values.items():
            by_block = {name: self.of(kind, side, name) for name in blocks} | {block: value}
            changes[f"{kind}_{side}"] = {name: each for name, each in by_block.items() if each is not None} or None
        return replace(self, **changes)

    def check_blocks(self, side: Side, blocks: Collection[str]) -> None:
        for kind in PER_BLOCK_OF[side]:
            setting = getattr(self, f"{kind}_{side}")
            for block in setting if isinstance(setting, Mapping) else ():
                if block not in blocks:
                    raise InputError(unknown(f"block in {kind}_{side}:", block, blocks), f"model.{kind}_{side}")
        for block in blocks:
            if self.of("lambda", side, block) and self.of("keep", side, block) is not None:
                raise InputError(f"Give lambda_{side} or keep_{side} for {block!r}, not both.", f"model.keep_{side}")

    def check_absent(self, side: Side) -> None:
        """Refuse the settings of a side that has no blocks, as they would do nothing."""
        names = [*(f"{kind}_{side}" for kind in PER_BLOCK_OF[side]), f"lambda_{side}_super"]
        if stated := [name for name in names if _plain(getattr(self, name))]:
            other = "x" if side == "y" else "y"
            raise InputError(
                f"There are no {side.upper()} blocks for {listing(stated)}: use the settings that end in _{other}.",
                f"model.{stated[0]}",
            )


def merged_marks(one: Mapping[str, Any] | None, other: Mapping[str, Any] | None) -> dict[str, Any]:
    """Two values of `Settings.chosen` as one; `other` wins."""
    merged = dict(one or {})
    for name, value in (other or {}).items():
        merged[name] = {**merged.get(name, {}), **value} if isinstance(value, Mapping) else value
    return merged


def _check_number(
    name: str, value: Any, least: float, most: float = math.inf, whole: bool = False, above: bool = False
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and (least < value if above else least <= value) and value <= min(most, sys.float_info.max):
        return
    span = f"above {least:g}" if above else f"from {least:g} up"
    if most < math.inf:
        span = f"from {least:g} to {most:,}"
    hint = ""
    if isinstance(value, list | tuple) and name == "n_components":
        hint = " For nested components, as in msma's comp = c(2, 2), give the second number as n_nested."
    elif isinstance(value, list | tuple) and name[:-2] in PER_BLOCK:
        hint = " Give one value, or a dict by block name."
    kind = "whole number" if whole else "number"
    raise InputError(f"{name} must be a {kind} {span}, not {value!r:.80}.{hint}", f"model.{name}")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, Collection) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return value.item() if hasattr(value, "item") else value
