"""The scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.model.fit import Fit
from smsma_viz.model.inputs import check_rows, coded, is_vector, label, named, numbers, outcome_column
from smsma_viz.model.problem import Problem, Supervisor
from smsma_viz.model.regression import Reconstruction
from smsma_viz.model.settings import SIDES, Forced, PerBlock, Settings, Side
from smsma_viz.model.stores.store import Store
from smsma_viz.model.summary import summarise


class SMSMA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Supervised multiblock sparse multivariable analysis. `Settings` describes the parameters.

    X and Y are each a matrix (subjects x features; its block is named "x" or "y") or a dict of named matrices.
    Rows are paired by position, so DataFrames must share one index.
    NaN is missing. float32 is fitted in float32, anything else in float64.

    Attributes
    ----------
    x_weights_, x_loadings_ : dict of features x components
    x_super_weights_ : blocks x components
    x_scores_ : subjects x components
    x_nested_scores_ : subjects x components x n_nested
    x_cumulative_variance_ : blocks x components
    x_bic_ : components
    y_weights_, y_loadings_, ... : the same for Y, where it was given
    n_components_ : the number found, fewer than asked for where nothing was left to fit
    n_iter_, converged_ : components
    feature_names_in_ : X's columns, where it is one DataFrame
    """

    def __init__(
        self,
        n_components: int = Settings.n_components,
        mu_xz: float = 0.0,
        mu_yz: float = 0.0,
        lambda_x: PerBlock = None,
        lambda_y: PerBlock = None,
        keep_x: PerBlock = None,
        keep_y: PerBlock = None,
        penalty: str = Settings.penalty,
        eta: float | None = None,
        lambda_x_super: float = 0.0,
        lambda_y_super: float = 0.0,
        forced_x: Forced = None,
        forced_y: Forced = None,
        deflation: str = Settings.deflation,
        n_nested: int = 1,
        scale: bool = True,
        balance: bool = False,
        n_starts: int = 1,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        screen_x: PerBlock = None,
        screen_y: PerBlock = None,
    ) -> None:
        given = locals()
        for name in self._get_param_names():
            setattr(self, name, given[name])

    def fit(self, X: Any, Y: Any = None, z: Any = None, *, y: Any = None) -> Self:
        """Fit to X and Y, supervised by the outcome z. With no Y, this is supervised sparse PCA.

        `y` is scikit-learn's name for Y. A pipeline has only that one target, so a vector serves as z instead
        where `mu_xz` or `screen_x` needs an outcome and none is given.
        """
        if y is not None and Y is not None:
            raise InputError("y is another name for Y, so give only one of them. The outcome is z.")
        Y = Y if y is None else y
        given = {"x": named(X, "x"), "y": named(Y, "y")}
        check_rows(given, z)
        Y = coded(Y)
        self._y_is_vector, self._y_is_named = is_vector(Y), isinstance(Y, Mapping)
        target_is_z = self._y_is_vector and z is None and bool(self.mu_xz or self.screen_x) and not self.mu_yz
        Y, z = (None, Y) if target_is_z else (Y, z)
        given["y"] = named(Y, "y")
        self._columns = {
            (side, name): list(matrix.columns)
            for side in SIDES
            for name, matrix in given[side].items()
            if hasattr(matrix, "columns")
        }
        x_blocks, y_blocks = (
            {key: Store(block, _name(key)) for key, block in self._values(given[side], side).items()} for side in SIDES
        )
        targets = {} if z is None else {"outcome": Supervisor(outcome_column(z))}
        n_subjects = next(iter((x_blocks | y_blocks).values())).n_subjects
        problem = Problem(x_blocks, y_blocks, np.arange(n_subjects), np.zeros((n_subjects, 0)), targets)
        settings = self._settings(given)
        self._publish(fit := Fit(problem.whole(settings.scale), settings))
        if target_is_z and (scaler := fit.sample.outcome_scaler):
            slopes = np.linalg.pinv(fit.scores("x")) @ fit.sample.z * np.nan_to_num(scaler.scale)
            self._reconstructions = {"y": Reconstruction(np.array([scaler.centre]), slopes[None], scaler.slopes[None])}
        columns = self._columns.get(("x", "x"), []) if len(x_blocks) == 1 else []
        if columns and all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(columns, object)
        return self

    def _settings(self, given: dict[str, dict[str, Any]]) -> Settings:
        """The parameters, with blocks under their keys in the model and forced columns by index."""
        settings = Settings(**self.get_params())
        changes: dict[str, Any] = {}
        for side in SIDES:
            if given[side]:
                settings.check_blocks(side, given[side])
            else:
                settings.check_absent(side)
            for kind in ("lambda", "keep", "screen"):
                values = {_key(side, name): settings.of(kind, side, name) for name in given[side]}
                changes[f"{kind}_{side}"] = {key: value for key, value in values.items() if value is not None}
            changes[f"forced_{side}"] = {
                _key(side, name): [self._position(side, name, feature) for feature in forced]
                for name in given[side]
                if (forced := settings.of("forced", side, name)) is not None
            }
        return Settings(**(vars(settings) | changes))

    def _position(self, side: Side, block: str, feature: int | str) -> int:
        if not isinstance(feature, str):
            return feature
        columns = self._columns.get((side, block), [])
        if feature not in columns:
            raise InputError(unknown(f"column of {block!r} in forced_{side}:", feature, columns))
        return columns.index(feature)

    def _values(self, blocks: dict[str, Any], side: Side) -> dict[str, np.ndarray]:
        values = {}
        for name, matrix in blocks.items():
            if hasattr(matrix, "columns") and (side, name) in self._columns:
                columns = self._columns[side, name]
                if lacking := set(columns) - set(matrix.columns):
                    raise InputError(f"Block {name!r} lacks the fitted columns {listing(sorted(map(str, lacking)))}.")
                matrix = matrix if list(matrix.columns) == columns else matrix[columns]
            values[_key(side, name)] = numbers(matrix, label(side, name), may_be_vector=side == "y").T
        return values

    def _publish(self, fit: Fit) -> None:
        summary, nested = summarise(fit), fit.nested_scores()
        for stale in [name for name in vars(self) if name.startswith(("x_", "y_", "feature_names_"))]:
            delattr(self, stale)
        self._model = model = fit.model
        loadings = {key: fit.loadings(key) for key in model.blocks}
        for side in model.sides:
            blocks = {key: model.blocks[key] for key in model.names(side)}
            attributes = {
                "weights": {_name(key): block.full(block.weights) for key, block in blocks.items()},
                "loadings": {_name(key): loadings[key] for key in blocks},
                "super_weights": np.array([block.super_weights for block in blocks.values()]),
                "scores": fit.scores(side),
                "nested_scores": nested[side],
                "cumulative_variance": np.array([summary.blocks[key].cumulative_variance for key in blocks]),
                "bic": summary.bic[side],
            }
            for name, value in attributes.items():
                setattr(self, f"{side}_{name}_", value)
        self._reconstructions = {_name(key): Reconstruction.learn(fit, key) for key in model.names("y")}
        self.n_features_in_ = sum(model.blocks[key].n_features for key in model.names("x"))
        self.n_components_ = self._n_features_out = model.n_components
        self.n_iter_ = summary.n_iter
        self.converged_ = np.array([component.converged for component in fit.components])
        for note in summary.notes:
            warnings.warn(note, ConvergenceWarning if "converge" in note else UserWarning, stacklevel=3)

    def transform(self, X: Any = None, Y: Any = None) -> Any:
        """Super scores, subjects x components: of X, of Y, or a pair of both. Some blocks of a side are enough."""
        check_is_fitted(self)
        given, values = {"x": named(X, "x"), "y": named(Y, "y")}, {}
        check_rows(given)
        for side in SIDES:
            self._check_names(side, given[side])
            for key, block in self._values(given[side], side).items():
                if len(block) != (expected := self._model.blocks[key].n_features):
                    what = label(side, _name(key))
                    raise InputError(
                        f"{what} has {len(block)} features, but SMSMA is expecting {expected} features as input."
                    )
                values[key] = Store(block, _name(key))
        n_subjects = next(iter(values.values())).n_subjects
        scores = tuple(self._model.scores(self._model.project(values, np.zeros((n_subjects, 0)))).values())
        return scores if len(scores) > 1 else scores[0]

    def _check_names(self, side: Side, blocks: dict[str, Any]) -> None:
        fitted = [_name(key) for key in self._model.names(side)]
        for name in map(str, blocks):
            if not fitted:
                raise InputError(f"This model was fitted without {side.upper()}.")
            if name == side and name not in fitted:
                raise InputError(f"{side.upper()} was fitted as a dict. Give a dict with some of: {listing(fitted)}.")
            if name not in fitted:
                raise InputError(unknown(f"block of {side.upper()}:", name, fitted))

    def fit_transform(self, X: Any, Y: Any = None, z: Any = None, *, y: Any = None) -> np.ndarray:
        """X's super scores, which is what the next step of a pipeline needs."""
        return self.fit(X, Y, z, y=y).x_scores_

    def predict(self, X: Any) -> Any:
        """Y in its own units, regressed on X's super scores, in the form in which it was fitted."""
        scores = np.asarray(self.transform(X))
        if not self._reconstructions:
            raise InputError("This model was fitted without Y, so it has nothing to predict.")
        predicted = {name: each.predict(scores) for name, each in self._reconstructions.items()}
        if self._y_is_named:
            return predicted
        return predicted["y"][:, 0] if self._y_is_vector else predicted["y"]

    def score(self, X: Any, y: Any) -> float:
        """The R2 of `predict`, averaged over Y's columns."""
        check_rows({"x": named(X, "x"), "y": named(y, "y")})
        predicted, actual = named(self.predict(X), "y"), named(coded(y), "y")
        return float(r2_score(*(np.column_stack([each[name] for name in actual]) for each in (actual, predicted))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


# scikit-learn wraps `transform` for `set_output`, and its wrapper demands the X that scoring Y alone goes without.
SMSMA.transform.__defaults__ = (None,)


def _key(side: Side, name: str) -> str:
    """Both sides may use one name; the model needs them apart."""
    return f"{side}.{name}"


def _name(key: str) -> str:
    return key.partition(".")[2]
