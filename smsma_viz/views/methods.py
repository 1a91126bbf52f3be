"""A methods paragraph and its citations, written from a result's actual settings."""

from smsma_viz.analysis.result import Result
from smsma_viz.core.citations import COMBAT, RBF_SPLS, SMSMA
from smsma_viz.core.errors import counted
from smsma_viz.evaluation.criteria import LABELS
from smsma_viz.views.components import chosen_names
from smsma_viz.views.naming import in_a_sentence, in_words

WINKLER = (
    "Winkler AM and others (2020). Permutation inference for canonical correlation analysis. NeuroImage 220:117065."
)
PENALTY_NAMES = {"lasso": "lasso", "hard": "hard-threshold", "scad": "SCAD", "mcp": "MCP"}
DEFLATIONS = {
    "joint": "each side's score was removed from its blocks",
    "canonical": "each block's own score was removed from it",
    "regression": "the score of X was removed from both sides",
}
VARIED = {"lambda": "the sparsity", "mu": "μ", "n_components": "the number of components"}


def methods(result: Result) -> str:
    return " ".join(
        [*_subjects(result), *(_block(result, name) for name in result.blocks()), *_model(result), *_checks(result)]
    )


def citations(result: Result) -> list[str]:
    cited = [SMSMA, RBF_SPLS] if result.settings.deflation == "regression" else [SMSMA]
    cited += [citation for space in result.spaces.values() for citation in space.citations()]
    cited += [COMBAT for block in result.model.blocks.values() if block.scaler.harmony]
    return list(dict.fromkeys([*cited, WINKLER] if result.findings.permutations else cited))


def _subjects(result: Result) -> list[str]:
    about = result.about
    rows = f"synthetic {about.unit}" if about.synthetic else about.unit
    groups = f" ({', '.join(f'{count:,} {name}' for name, count in about.sizes.items())})"
    covariates = result.covariate_space.covariates if result.covariate_space else []
    adjusted = "All features and the outcome" if about.outcome_name else "All features"
    sentences = {
        f"We analysed {about.n_subjects:,} {rows}{groups if about.sizes else ''}.": True,
        f"A further {about.n_set_aside:,} were set aside as a test set.": about.n_set_aside,
        f"The outcome was {in_a_sentence(about.outcome_name)}.": about.outcome_name,
        f"{adjusted} were adjusted for {in_words(covariates)}.": covariates,
    }
    return [*(text for text, applies in sentences.items() if applies), *about.confounding.done]


def _block(result: Result, name: str) -> str:
    space, side, settings = result.space(name), result.model.blocks[name].side, result.settings
    kept, lam = settings.kept(side, name, space.n_features), settings.of("lambda", side, name)
    rules = [f"The {name} block (side {side.upper()}) comprised {space.in_words()}."]
    if screen := settings.of("screen", side, name):
        rules.append(f"Only the {screen:,} features most correlated with the outcome entered the model.")
    if kept:
        rules.append(f"Each component retained {kept:,} of these features.")
    else:
        rules.append(
            f"Their weights were thresholded at λ = {lam:.3g}." if lam else "Their weights were not penalised."
        )
    if side == "x" and (picked := settings.of("start", side, name)):
        rules.append(f"The fit started from {in_words(list(map(str, picked)))}, picked with all subjects.")
    if forced := settings.of("forced", side, name):
        rules.append(f"No penalty was applied to {in_words(list(map(str, forced)))}.")
    return " ".join(rules)


def _model(result: Result) -> list[str]:
    settings, tuning = result.settings, result.findings.tuning
    method = "RBF-sPLS (Yoshida and others 2013)" if settings.is_rbf_spls else "SMSMA (Kawaguchi and Yamashita 2017)"
    shape = f" (shape {settings.penalty_shape:g})" if settings.penalty_shape else ""
    scaled = "centred and scaled" if settings.scale else "centred"
    shares = [f"μ = {settings.mu_xy:g} for the covariance of X with Y"] if len(result.model.sides) == 2 else []
    shares += [
        f"μ = {settings.mu(side):g} for the covariance of {side.upper()} with the outcome"
        for side in result.model.sides
    ]
    sentences = {
        f"Features were {scaled}, and we fitted {counted(result.n_components, 'component')} by {method} with the "
        f"{PENALTY_NAMES[settings.penalty]} penalty{shape}.": True,
        f"The objective's weights were {in_words(shares)}.": settings.supervised,
        f"After each component, {DEFLATIONS[settings.deflation]}.": result.n_components > 1,
        "Scores were rescaled to the norm of the outcome, so that each weight is a true share.": (
            settings.balance and settings.supervised
        ),
        f"Super weights were thresholded at {settings.lambda_x_super:g} (X) and {settings.lambda_y_super:g} (Y).": (
            settings.lambda_x_super or settings.lambda_y_super
        ),
        f"Each component was the best of {settings.n_starts} starts.": settings.n_starts > 1,
    }
    found = [text for text, applies in sentences.items() if applies]
    if settings.chosen:
        found.append(
            f"We chose {in_words(chosen_names(settings))} by inner five-fold cross-validation, which was repeated "
            "within every outer fold."
        )
    if result.holds() and result.readouts():
        found.append(
            "Predictions and summed maps came from ridge regression on those components that lowered the error in "
            "inner five-fold cross-validation."
        )
    found += [each.method for each in result.readouts().values() if each.method]
    if tuning:
        varied = in_words([VARIED.get(each, each) for each in tuning.search.vary])
        found.append(f"We tuned {varied} by this criterion: {LABELS[tuning.search.criterion]}.")
    tried = "No other settings were" if result.n_tried <= 1 else f"In all, {result.n_tried:,} settings were"
    return [*found, f"{tried} tried on these data."]


def _checks(result: Result) -> list[str]:
    findings, sentences = result.findings, []
    if findings.evaluation:
        sentences.append(
            f"Performance was estimated by {findings.evaluation.protocol}, refitting the scaling, adjustment, "
            "components and regression in every fold."
        )
    if findings.compared and findings.compared.ladder and result.combines:
        sentences.append(
            "Added value came from regressing the target on the covariates and on each block's own cross-fitted "
            "prediction, within every fold. Differences have paired bootstrap intervals, with the variance doubled."
        )
    if findings.permutations:
        sentences.append(
            f"Significance was assessed with {findings.permutations.n_permutations:,} permutations of "
            "exchangeable residuals (Winkler and others 2020), each refitted, with Holm's correction over components."
        )
        if findings.permutations.stop_early:
            sentences.append("Permutation stopped early for any component with p ≥ 0.2 after 99 permutations.")
    if findings.scan:
        sentences.append(
            "Apart from the model, each feature was tested by itself, at 5% family-wise error by permutation; its "
            "effect is a least-squares slope."
        )
    if findings.selection:
        sentences.append(
            f"The stability of the selection was assessed in {findings.selection.n_bootstraps:,} bootstrap samples."
        )
    return sentences
