"""The one solver: alternate between the sides, deflate, and repeat."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import checkpoint
from smsma_viz.model.contrasts import leading_contrast
from smsma_viz.model.penalties import make_rule
from smsma_viz.model.problem import Sample
from smsma_viz.model.settings import SIDES, Settings, Side
from smsma_viz.model.shortcut import N_POINTS, jump
from smsma_viz.model.side import BlockState, SideState, SideStep, unit
from smsma_viz.model.stores.step import BlockStep
from smsma_viz.model.stores.store import ScaledBlock, Store

CHECK_EVERY = 16  # iterations
FLOAT32_TOL = 1e-10  # changes below this can be the round-off of float32 gradients
BETTER_BY = 1e-4  # keeps round-off from choosing between two runs to the same solution


class Updatable(Protocol):
    def restart(self) -> None: ...

    def update(self, v: np.ndarray) -> np.ndarray: ...

    def snapshot(self) -> SideStep: ...


@dataclass(frozen=True)
class Component:
    x: SideStep
    y: SideStep
    n_iter: int
    converged: bool
    z: np.ndarray
    """The contrast that led it."""

    def side(self, side: Side) -> SideStep:
        return self.x if side == "x" else self.y


class Solver:
    """Finds components one at a time. A side with no blocks is a dense copy of the other.

    `outcomes` gives the contrasts as each side's rows see it, for screening under a permutation.
    """

    def __init__(self, sample: Sample, settings: Settings, outcomes: dict[Side, np.ndarray] | None = None) -> None:
        self.sample, self.settings = sample, settings
        if sample.outcome_scaler is None and (settings.supervised or settings.screen_x or settings.screen_y):
            raise InputError("mu_xz, mu_yz and screening need an outcome. Name one, or set them to 0.", "model.mu_yz")
        self.x, self.y = (self._side(side, (outcomes or {}).get(side, sample.contrasts)) for side in SIDES)
        is_narrow = any(scaled.dtype == np.float32 for scaled in (sample.x | sample.y).values())
        self.tol = max(settings.tol, FLOAT32_TOL) if is_narrow else settings.tol
        # A hard threshold, or a block dropping out, makes the result depend on every step of the path.
        self.may_jump = settings.penalty != "hard" and not (settings.lambda_x_super or settings.lambda_y_super)

    def side(self, side: Side) -> SideState:
        return self.x if side == "x" else self.y

    def _side(self, side: Side, contrasts: np.ndarray) -> SideState:
        settings, of_side, nuisance = self.settings, self.sample.side(side), self.sample.nuisance
        if not of_side:
            originals = (self.sample.x | self.sample.y).values()
            copies = [BlockState(scaled, make_rule(settings, scaled.n_features), nuisance) for scaled in originals]
            return SideState(copies, make_rule(settings, len(copies)))
        settings.check_blocks(side, of_side)
        blocks = []
        for name, scaled in of_side.items():
            size = scaled.n_features
            forced = _listed(settings, "forced", side, name, size)
            if (screen := settings.of("screen", side, name)) and screen < size:
                scaled = scaled.screened(contrasts, screen, forced)
            lam, keep = settings.of("lambda", side, name) or 0, settings.kept(side, name, size) or 0
            blocks.append(BlockState(scaled, make_rule(settings, size, lam, keep, forced, scaled.noise), nuisance))
        return SideState(blocks, make_rule(settings, len(blocks), getattr(settings, f"lambda_{side}_super")))

    def components(self) -> Iterator[Component]:
        """As many as asked for, or fewer where nothing is left to fit."""
        starts = self._stated_starts()
        for _ in range(self.settings.n_components):
            z = self.lead(self.sample.contrasts)
            if starts:
                component = self._oriented(self.follow(starts.pop(0), z))
            else:
                # With no link between the sides, one update settles each, wherever it starts.
                start = self.y.leading_direction() if self.settings.mu_xy else z
                component = self._oriented(self.search(self.x, self.y, z, start))
            if not any(component.side(side).score.any() for side in SIDES if self.sample.side(side)):
                break
            self.deflate(component)
            yield component
            if self.settings.deflation == "regression" and self.sample.x and not component.x.score.any():
                break  # Nothing was removed, so the next would be the same.

    def _stated_starts(self) -> list[np.ndarray]:
        """The values of each feature in `start_x`."""
        starts = []
        for name, scaled in self.sample.x.items():
            for feature in _listed(self.settings, "start", "x", name, scaled.n_features):
                values = scaled.scores(np.ones((1, 1)), np.array([feature]))[:, 0]
                starts.append(values - self.sample.nuisance.T @ (self.sample.nuisance @ values))
        return starts

    def follow(self, feature: np.ndarray, z: np.ndarray) -> Component:
        """X fitted to one of its own features, and Y to that.

        Further steps would leave it for the largest patterns, which any few features can fit, or for the outcome.
        """
        self.x.restart()
        self.y.restart()
        self.y.update(self.x.update(feature))
        return Component(self.x.snapshot(), self.y.snapshot(), 1, True, z)

    def lead(self, contrasts: np.ndarray) -> np.ndarray:
        """The next component's z: the blend of these columns that is clearest in what is left of Y."""
        return leading_contrast(contrasts, lambda each: np.sum([block.outer(each) for block in self.y.blocks], axis=0))

    def search(self, x: Updatable, y: Updatable, z: np.ndarray, start: np.ndarray) -> Component:
        """The best component from the usual start and any further, seeded ones."""
        settings = self.settings

        def objective(found: Component) -> float:
            t, u = found.x.score, found.y.score
            return settings.mu_xy * (t @ u) + settings.mu_xz * (t @ z) + settings.mu_yz * (u @ z)

        best = self.alternate(x, y, z, -start if start @ z < 0 else start)
        for seed in range(1, settings.n_starts):
            other = self.alternate(x, y, z, _random_start(start, seed))
            if objective(other) > objective(best) * (1 + BETTER_BY):
                best = other
        return best

    def alternate(self, x: Updatable, y: Updatable, z: np.ndarray, start: np.ndarray) -> Component:
        settings = self.settings
        mu_xy, x_pull, y_pull = settings.mu_xy, settings.mu_xz * z, settings.mu_yz * z
        balanced = mu_xy * np.linalg.norm(z) * settings.balance

        def link(score: np.ndarray) -> np.ndarray:
            return balanced * unit(score) if balanced else mu_xy * score

        def moved(score: np.ndarray, last: np.ndarray) -> float:
            step = score - last
            return step.dot(step) / (score.dot(score) or 1)

        x.restart()
        y.restart()
        t, u = np.zeros(len(z)), start
        n_iter, converged = 0, False
        trail: deque[np.ndarray] = deque(maxlen=N_POINTS)
        while not converged and n_iter < settings.max_iter:
            if n_iter % CHECK_EVERY == 0:
                checkpoint.get()()
            trail.append(u)
            if self.may_jump and len(trail) == N_POINTS and jump(points := np.array(trail)):
                trail = deque([u := points[-1]], N_POINTS)
            last_t, last_u = t, u
            t = x.update(link(u) + x_pull)
            u = y.update(link(t) + y_pull)
            n_iter += 1
            converged = not mu_xy or max(moved(t, last_t), moved(u, last_u)) <= self.tol
        return Component(x.snapshot(), y.snapshot(), n_iter, bool(converged), z)

    def _oriented(self, component: Component) -> Component:
        if self.settings.supervised:
            return component
        side: Side = "y" if self.sample.y else "x"
        lean = component.side(side).score @ component.z
        if not lean:
            side = "x" if self.sample.x else "y"
            steps = zip(self.side(side).blocks, component.side(side).blocks, strict=True)
            weights = np.concatenate([_weights(state.scaled, step) for state, step in steps])
            lean = weights[np.abs(weights).argmax()] if len(weights) else 0
        return replace(component, x=component.x.negated(), y=component.y.negated()) if lean < 0 else component

    def deflate(self, component: Component) -> None:
        for side in SIDES:
            for number, state in enumerate(self.side(side).blocks):
                state.remove(self.deflator(component, side, number))

    def deflator(self, component: Component, side: Side, number: int) -> np.ndarray:
        """The score that this component removes from one block."""
        step = component.side(side)
        if self.settings.deflation == "regression":
            # With Y alone, X is a copy whose score no new subject has.
            return component.side("x" if self.sample.x else "y").score * bool(step.super_weights[number])
        if self.settings.deflation == "joint":
            return step.score * bool(step.super_weights[number])
        return step.blocks[number].score

    def nested_scores(self, component: Component) -> list[Component]:
        """The component itself, then further ones among its block scores."""
        found = [component]
        while len(found) < self.settings.n_nested:
            x, y = (self._nested_side(side, found) for side in SIDES)
            found.append(self.search(x, y, component.z, y.leading_direction()))
        return found

    def _nested_side(self, side: Side, earlier: list[Component]) -> SideState:
        scores = np.array([block.score for block in earlier[0].side(side).blocks])
        n_rows = scores.shape[1]
        scaled = Store(scores).scaled(np.arange(n_rows), np.zeros((n_rows, 0)), scale=False)
        state = BlockState(scaled, self.side(side).super_rule, self.sample.nuisance)
        for component in earlier:
            state.remove(component.side(side).score)
        return SideState([state], make_rule(self.settings, 1))


def _weights(scaled: ScaledBlock, step: BlockStep) -> np.ndarray:
    return unit(scaled.gradients(step.direction[:, None])[:, 0]) if step.features is None else step.weights


def _random_start(usual: np.ndarray, seed: int) -> np.ndarray:
    """Noise dealt to the subjects by their rank in the usual start, so that the order of the rows plays no part."""
    return unit(np.random.default_rng(seed).standard_normal(len(usual))[np.abs(usual).argsort().argsort()])


def _listed(settings: Settings, kind: str, side: Side, block: str, n_features: int) -> np.ndarray:
    listed = settings.of(kind, side, block)
    wanted = [] if listed is None else list(listed)
    if wrong := [each for each in wanted if not isinstance(each, int | np.integer) or not 0 <= each < n_features]:
        raise InputError(
            f"{kind}_{side} names features that {block!r} lacks: {listing(wrong)}. "
            f"Its indices run from 0 to {n_features - 1}.",
            f"model.{kind}_{side}",
        )
    return np.unique(np.array(wanted, np.intp))
