"""The terms that the dashboard cannot do without, each with what it means. They are explained on hover."""

import re

TERMS = {
    "AUC": "The chance that a case scores higher than a control: 0.5 is a coin toss, and 1 is perfect.",
    "ROC": "Sensitivity against false alarms, for every cut-off. The further above the diagonal, the better.",
    "concordance": "The chance that, of two people, the one at higher risk has the event first: 0.5 is a coin toss.",
    "Kaplan-Meier": "The share still without the event over time, allowing for those whose follow-up ended.",
    "hazard": "The rate at which the event happens among those who have not had it yet.",
    "censored": "Followed for a time without the event.",
    "held out": "Measured on subjects whom the fit had not seen, as new patients would be.",
    "cross-validation": "The subjects are split in parts (folds), and each is predicted from a fit to the others.",
    "training": "Measured on the subjects that were fitted, which flatters the result.",
    "holds out of sample": "The component also improves the prediction for subjects whom the fit had not seen.",
    "test set": "Subjects set aside, whom no fit or view sees until you reveal them.",
    "component": "One pattern: a weight for each feature, which gives each subject a score.",
    "feature": "One measurement as the model sees it: a column, a group of SNPs, or a small patch of an image.",
    "modality": "One kind of data on the subjects, such as a set of scans, their genotypes or a table.",
    "weight": "How much a feature counts in the score. It is not a test of significance.",
    "super weight": "How much a whole modality counts in the score, from 0 to 1.",
    "loading": "How strongly a feature moves with the score, whether or not the model uses it.",
    "sparsity": "How few features a component uses.",
    "λ": "The sparsity threshold: a larger one keeps fewer features.",
    "μ": "A share of the fit's effort, between linking the modalities and following the outcome. They sum to 1.",
    "effective share": "How much of the pull on the pattern really comes from the outcome.",
    "variance explained": "The share of a modality's differences between subjects that the score accounts for.",
    "log odds": "How far the score shifts the odds of being a case. 0 is no shift, and 0.7 doubles them.",
    "family-wise error": "The chance of even one false finding among all the features tested.",
    "the scan": "A test of each feature by itself, corrected for their number. No slider changes it.",
    "r": "Correlation: 0 is no relation, and 1 is a perfect one.",
    "SE": "Standard error of the mean.",
    "QQ": "The p-values against those that chance would give. Points on the diagonal are chance.",
    "SD": "Standard deviation.",
    "CI": "Confidence interval: the range of values that the data leave plausible.",
    "Q2": "The share of the images' variance that is predicted in held-out subjects. Above 0 beats their mean.",
    "BIC": "Bayesian information criterion: misfit plus a charge for each feature kept. Lower is better.",
    "permutation": "The analysis is repeated on shuffled subjects, to see what chance alone would give.",
    "bootstrap": "The analysis is repeated on subjects drawn with replacement, to see what stays.",
    "calibration": "Whether a predicted 70% really means that 70% of such people are cases.",
    "ridge regression": "A plain prediction from every feature, with nothing selected: the simple rival.",
    "covariate": "A column, such as age, whose effect is removed from the data before the fit.",
    "SNP": "A single position in the genome at which people differ.",
    "LD": "Linkage disequilibrium: neighbouring SNPs that are inherited together, and so count as one feature.",
    "locus": "A stretch of the genome around a SNP that stands out.",
    "passes": "Beyond what chance gives in 19 studies of 20, allowing for every SNP and feature that was tested.",
    "corrected p": "The chance that noise alone gives anything this strong, anywhere among the features tested.",
    "inflation factor": "The typical p-value against that of chance. Near 1, confounding is unlikely.",
    "t map": "At each place, the effect divided by its standard error.",
    "basis function": "A smooth patch of the image around one knot: an image's feature.",
    "knot": "The centre of a smooth patch of the image. Knots lie on a grid.",
    "MNI": "The standard brain space of the Montreal Neurological Institute, in millimetres.",
    "SMSMA": "Supervised multiblock sparse multivariable analysis: links modalities, guided by an outcome.",
    "RBF-sPLS": "Sparse partial least squares on smooth image patches: predicts images from a table, with no outcome.",
}
ANY_TERM = re.compile(
    r"(?<!\w)({})s?(?!\w)".format("|".join(term.replace(" ", "[ -]") for term in sorted(TERMS, key=len, reverse=True))),
    re.IGNORECASE,
)
BY_SPELLING = {term.replace("-", " ").casefold(): meaning for term, meaning in TERMS.items()}

EXPLAIN = """
const explain = (element, text, terms) => {
  element.replaceChildren()
  for (const [spelling, meaning] of terms) {
    const at = text.indexOf(spelling)
    if (at < 0) continue
    const term = Object.assign(document.createElement("abbr"), {textContent: spelling, title: meaning})
    element.append(text.slice(0, at), term)
    text = text.slice(at + spelling.length)
  }
  element.append(text)
}"""
"""JavaScript that writes text into an element, with the result of `terms_in`."""
ABBR = "abbr { text-decoration: underline dotted #9aa5b0; text-underline-offset: 2px; cursor: help; }"


def terms_in(text: str) -> list[tuple[str, str]]:
    """Each term's first spelling in the text, in order, with its meaning."""
    found: dict[str, str] = {}
    for match in ANY_TERM.finditer(text):
        if meaning := BY_SPELLING.get(match[1].replace("-", " ").casefold()):  # A Turkish ı matches i, but is no term.
            found.setdefault(meaning, match[0])
    return [(spelling, meaning) for meaning, spelling in found.items()]
