"""The one resampling loop, and the plans that it runs. A person's or family's rows always stay together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from smsma_viz.core.errors import InputError, check_count
from smsma_viz.core.progress import Progress, checkpoint
from smsma_viz.core.threads import serial_blas
from smsma_viz.core.workers import Workers
from smsma_viz.model.problem import Problem
from smsma_viz.model.stores.store import Store

Plan = TypeVar("Plan")
Answer = TypeVar("Answer")

THREADS_FROM = 200_000  # values; a smaller fit is all Python, and threads only queue for the interpreter


def resample(
    task: Callable[[Problem, Plan], Answer], problem: Problem, plans: Sequence[Plan], step: str, progress: Progress
) -> Iterator[Answer]:
    """`task` for each plan, in order: on threads, or on the workers of an active Dask client."""
    done = 0

    def after_a_check(plan: Plan) -> Answer:
        # Asked on the worker's thread, so that `progress` can hold background work back as well as cancel it.
        outer = checkpoint.set(lambda: progress(step, done, len(plans)))
        try:
            checkpoint.get()()
            return task(problem, plan)
        finally:
            checkpoint.reset(outer)

    stores = [*problem.x.values(), *problem.y.values()]
    is_small = sum(store.n_features * store.n_subjects for store in stores) < THREADS_FROM
    workers = Workers(most_threads=1) if is_small else Workers()
    with serial_blas():
        if workers.are_remote:
            # The stores travel apart from the rest, as every fold's and every later call's problem shares them.
            rest = replace(problem, x=dict.fromkeys(problem.x), y=dict.fromkeys(problem.y))  # type: ignore[arg-type]
            answers = workers.map(partial(_on_a_worker, task), plans, rest, *stores)
        else:
            answers = workers.map(after_a_check, plans)
        for answer in answers:
            done += 1
            progress(step, done, len(plans))
            yield answer


def _on_a_worker(task: Callable[[Problem, Plan], Answer], plan: Plan, problem: Problem, *stores: Store) -> Answer:
    # Filled in place, so that the worker's tasks share the problem's scales and Gram matrices.
    problem.x.update(zip(list(problem.x), stores[: len(problem.x)], strict=True))
    problem.y.update(zip(list(problem.y), stores[len(problem.x) :], strict=True))
    return task(problem, plan)


def group_codes(problem: Problem) -> np.ndarray:
    """For each of the problem's rows, its group, numbered from 0."""
    return np.unique(problem.rows if problem.groups is None else problem.groups[problem.rows], return_inverse=True)[1]


def dealt_groups(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Each row's group's place in a random order that is sorted by stratum and size, ready to be dealt out."""
    codes = group_codes(problem)
    sizes = np.bincount(codes)
    strata = [np.bincount(codes, target.take(problem.rows).strata()) / sizes for target in problem.targets.values()]
    return np.lexsort((rng.random(len(sizes)), sizes, *strata[::-1])).argsort()[codes]


def folds(problem: Problem, n_folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The held-out rows of each fold, stratified by the targets."""
    check_count("n_folds", n_folds, 2)
    return held_out_by(problem, dealt_groups(problem, rng) % n_folds)


def held_out_by(problem: Problem, labels: np.ndarray) -> list[np.ndarray]:
    """A fold for each distinct label of the problem's rows."""
    if len(distinct := np.unique(labels)) < 2:
        raise InputError("Nobody can be held out: all subjects are in one group or site.", "clinical.groups")
    return [problem.rows[labels == label] for label in distinct]


def set_aside(problem: Problem, share: float) -> np.ndarray:
    """The rows of a test set: always the same ones, stratified by the targets."""
    places = dealt_groups(problem, np.random.default_rng(0))
    return problem.rows[np.floor((places + 1) * share) > np.floor(places * share)]


def without(problem: Problem, held_out: np.ndarray) -> Problem:
    return replace(problem, rows=np.setdiff1d(problem.rows, held_out))
