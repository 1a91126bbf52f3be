"""A methods paragraph and its citations, written from a result's actual settings."""

from smsma_viz.analysis.result import Result
from smsma_viz.core.citations import RBF_SPLS, SMSMA
from smsma_viz.core.errors import listing
from smsma_viz.evaluation.criteria import LABELS
from smsma_viz.views.components import chosen_names

WINKLER = (
    "Winkler AM and others (2020). Permutation inference for canonical correlation analysis. NeuroImage 220:117065."
)
PENALTY_NAMES = {"lasso": "lasso", "hard": "hard-threshold", "scad": "SCAD", "mcp": "MCP"}


def methods(result: Result) -> str:
    return " ".join(
        [*_subjects(result), *(_block(result, name) for name in result.blocks()), *_model(result), *_checks(result)]
    )


def citations(result: Result) -> list[str]:
    cited = [SMSMA, RBF_SPLS] if result.settings.deflation == "regression" else [SMSMA]
    cited += [citation for space in result.spaces.values() for citation in space.citations()]
    return list(dict.fromkeys([*cited, WINKLER] if result.findings.permutations else cited))


def _subjects(result: Result) -> list[str]:
    about = result.about
    rows = (
        "subjects" if about.n_groups == about.n_subjects else f"observations of {about.n_groups:,} people or families"
    )
    rows = f"synthetic {rows}" if about.synthetic else rows
    groups = f" ({about.n_cases:,} {about.case_name}, {about.n_controls:,} {about.control_name})"
    sentences = {
        f"We analysed {about.n_subjects:,} {rows}{groups if about.n_cases else ''}.": True,
        f"A further {about.n_set_aside:,} were set aside as a test set.": about.n_set_aside,
        f"The outcome was {about.outcome_name}.": about.outcome_name,
        f"Every block and the outcome were adjusted for {listing(about.covariates, 50)}.": about.covariates,
    }
    return [*(text for text, applies in sentences.items() if applies), *about.confounding.done]


def _block(result: Result, name: str) -> str:
    space, side, settings = result.space(name), result.model.blocks[name].side, result.settings
    kept, lam = settings.kept(side, name, space.n_features), settings.of("lambda", side, name)
    threshold = f"lambda was {lam:.3g}" if lam else "it had no penalty"
    rules = [f"{kept:,} were kept in each component" if kept else threshold]
    if screen := settings.of("screen", side, name):
        rules.insert(0, f"the {screen:,} most correlated with the outcome were screened in")
    if forced := settings.of("forced", side, name):
        rules.append(f"{listing(forced)} were never shrunk")
    return f"Block {name} ({side.upper()}) held {space.in_words()}; {'; '.join(rules)}."


def _model(result: Result) -> list[str]:
    settings, tuning = result.settings, result.findings.tuning
    method = "RBF-sPLS (Yoshida and others 2013)" if settings.is_rbf_spls else "SMSMA (Kawaguchi and Yamashita 2017)"
    shape = f" (shape {settings.penalty_shape:g})" if settings.penalty_shape else ""
    scaled = "centred and scaled" if settings.scale else "centred"
    sentences = {
        f"Features were {scaled}, and {result.n_components} components were fitted by "
        f"{method} with mu_XY = {settings.mu_xy:g}, mu_XZ = {settings.mu_xz:g} and mu_YZ = {settings.mu_yz:g}, the "
        f"{PENALTY_NAMES[settings.penalty]} penalty{shape} and {settings.deflation} deflation.": True,
        "Scores were rescaled to the outcome's length within each target.": settings.balance,
        f"Super weights were thresholded at {settings.lambda_x_super:g} (X) and {settings.lambda_y_super:g} (Y).": (
            settings.lambda_x_super or settings.lambda_y_super
        ),
        f"Each component was the best of {settings.n_starts} starts.": settings.n_starts > 1,
    }
    found = [text for text, applies in sentences.items() if applies]
    if settings.chosen:
        found.append(f"Five inner folds chose {listing(chosen_names(settings))}, again in every outer fold.")
    if result.holds() and result.readouts():
        found.append(
            "Each side's predictions and summed maps used ridge regression on the components that lowered the error "
            "in five inner folds."
        )
    found += [
        each.method.format(side=result.model.main_side.upper()) for each in result.readouts().values() if each.method
    ]
    if tuning:
        found.append(f"We chose {listing(tuning.search.vary)} by this criterion: {LABELS[tuning.search.criterion]}.")
    return [*found, f"Settings tried on these data up to this analysis: {result.n_tried:,}."]


def _checks(result: Result) -> list[str]:
    findings, sentences = result.findings, []
    if findings.evaluation:
        sentences.append(
            f"Performance was estimated by {findings.evaluation.protocol}, refitting the scaling, adjustment, "
            "components and regression in every fold."
        )
    if findings.permutations:
        sentences.append(
            f"Significance came from {findings.permutations.n_permutations:,} permutations of exchangeable residuals "
            "(Winkler and others 2020), each refitted, with Holm's correction over components."
        )
        if findings.permutations.stop_early:
            sentences.append("A component with p of 0.2 or more after 99 got no more.")
    if findings.selection:
        sentences.append(f"Stability came from {findings.selection.n_bootstraps:,} bootstraps.")
    return sentences
