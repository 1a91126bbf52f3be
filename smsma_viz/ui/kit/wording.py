"""The library's messages name keys of study.toml. On screen they name the fields that stand for those keys."""

import re

FIELDS = {
    "ancestry": "Ancestry components",
    "case": "Cases",
    "case_at_least": "Cases score at least",
    "categorical": "Columns of codes",
    "change_per_year": "Predict",
    "control": "Controls",
    "covariates": "Covariates",
    "decimal": "Decimal mark",
    "diagnosis": "Diagnosis",
    "event": "Event",
    "event_value": "The event is",
    "exclude": "Columns to leave out",
    "groups": "Families",
    "id": "Subject ID",
    "incomplete": "Keep people who lack a modality",
    "keep_codes": "Columns where such codes are true values",
    "leave_out": "Subjects to leave out",
    "levels": "Groups",
    "mask": "Mask",
    "missing": "Codes for a missing value",
    "normalise": "Divide each image by",
    "outcome": "Outcome",
    "outcome_weights_from": "Weights",
    "resample": "Resample images that lie on another grid",
    "sheet": "Sheet",
    "site": "Site",
    "spacing": "Knot spacing",
    "time": "Time",
    "visit": "Visit",
    "visit_column": "Column of visits",
    "where": "Keep only by",
}
SETTINGS = {
    "n_components": "Components",
    "n_starts": "Starts",
    "n_nested": "Nested scores",
    "test_size": "Test set",
    "eta": "Penalty shape",
    "keep_[xy]": "Keep exactly",
    "screen_[xy]": "Screen in",
    "forced_[xy]": "Always keep",
    "lambda_[xy]_super": "Drop whole modalities",
    "lambda_[xy]": "λ",
}


def on_screen(message: str) -> str:
    message = re.sub(r"`(\w+)`", lambda key: f"“{FIELDS[key[1]]}”" if key[1] in FIELDS else key[0], message)
    for key, label in SETTINGS.items():
        message = re.sub(rf"(?<![\w/'.-])`?{key}`?(?![\w/'])", f"“{label}”", message)
    return re.sub(r"^Block (?=['\"])", "Modality ", message)
