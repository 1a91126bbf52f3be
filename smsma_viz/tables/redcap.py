"""REDCap's exports, which give each copy of a repeating form a row of its own."""

import re

import pandas as pd

from smsma_viz.tables.key_columns import texts, usual_column

FORM, INSTANCE = "redcap_repeat_instrument", "redcap_repeat_instance"
ARM = re.compile(r"_arm_\d+$")


def repeat_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of the form and of its instance, if this is such an export."""
    found = [usual_column([name], list(frame.columns)) for name in (FORM, INSTANCE)]
    return [name for name in found if name] if all(found) else []


def fold_forms(
    frame: pd.DataFrame, ids: list[str], visit_column: str | None
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """One row for each record and event, under its first row's index; the visits; and columns that cannot be folded."""
    form, instance = repeat_columns(frame)
    visits = texts(frame[visit_column]) if visit_column else [""] * len(frame)
    if visit_column != instance:  # an instance without a form is a repeating event
        again = (frame[form].isna() & frame[instance].notna() & (frame[instance] != 1)).tolist()
        numbered = zip(visits, texts(frame[instance]), again, strict=True)
        visits = [f"{visit} {number}" if repeated else visit for visit, number, repeated in numbered]
    keys = pd.DataFrame({"id": ids, "visit": visits}, index=frame.index)
    records = frame.groupby([keys.id, keys.visit], sort=False)
    several = [name for name, most in records.nunique().max().items() if most > 1 and name not in (form, instance)]
    problem = (
        f"has several values for a record, as in a repeating form ({form}). Export one instance of it or, "
        f'if its instances are visits, set `visit_column` to "{instance}".'
    )
    first = ~keys.duplicated()
    return records.transform("first")[first], keys.visit[first].tolist(), dict.fromkeys(several, problem)
