"""The per-person fields of VCF text, which are nearly all of its bytes."""

import math

import numpy as np

from smsma_viz.core.compiled import compiled, inner

TAB, NEWLINE, COLON, COMMA, DOT, SLASH, BAR, ZERO, ONE, NINE, MINUS, PLUS, LETTER_E = b"\t\n:,./|019-+e"
LOWER_CASE = 0x20
MALFORMED = -1
GT, DS, GP = range(3)
# Probabilities add up to 1, but for rounding. More than this is the Phred scale of VCF 4.2 and before.
MOST_TOTAL = 1.1
FLAT = 0.4  # no genotype this likely is how IMPUTE and others write a missing call


@compiled()
def parse_people(
    text: np.ndarray, fields: np.ndarray, may_be_haploid: np.ndarray, dosages: np.ndarray, n_read: np.ndarray
) -> None:
    """Fill `dosages` (lines x people; NaN is missing) and `n_read` (the people on each line, or `MALFORMED`).

    Each line of `text` ends with a newline. `fields` has the places of GT, DS and GP in each line's FORMAT, or -1.
    """
    at = 0
    for line in range(len(fields)):
        gt_field, ds_field = fields[line, GT], fields[line, DS]
        gp_field = fields[line, GP] if ds_field < 0 else -1
        person, field, sound = 0, 0, True
        n_alleles, n_unknown, copies, dosage = 0, 0, 0.0, math.nan
        while True:
            start, char = at, text[at]
            while char != TAB and char != COLON and char != NEWLINE:
                if field == gt_field:
                    if ZERO <= char <= ONE:
                        n_alleles, copies = n_alleles + 1, copies + (char - ZERO)
                    elif char == DOT:
                        n_unknown += 1
                    elif ONE < char <= NINE:
                        n_alleles, copies = n_alleles + 1, math.nan
                    elif char != SLASH and char != BAR:
                        sound = False
                at += 1
                char = text[at]
            if field == ds_field and n_alleles == 0:
                dosage = _number(text, start, at)
                sound &= dosage != math.inf
            elif field == gp_field and n_alleles == 0:
                dosage = _from_probabilities(text, start, at)
                sound &= dosage != math.inf
            at, field = at + 1, field + 1
            if char == COLON:
                continue
            if n_alleles:  # a half call is missing; a haploid call counts twice, as in PLINK
                dosage = math.nan if n_unknown or n_alleles > 2 else copies * (3 - n_alleles)
            elif n_unknown == 1 and ds_field >= 0 and may_be_haploid[line]:
                dosage *= 2
            if person < dosages.shape[1]:
                dosages[line, person] = dosage
            person, field = person + 1, 0
            n_alleles, n_unknown, copies, dosage = 0, 0, 0.0, math.nan
            if char == NEWLINE:
                break
        n_read[line] = person if sound else MALFORMED


@compiled()
def expected_copies(none: float, one: float, two: float) -> float:
    """From the probabilities of 0, 1 and 2 copies. A haploid call has no third, and counts twice."""
    haploid = math.isnan(two)
    two = 0.0 if haploid else two
    if none + one + two > MOST_TOTAL:
        none, one, two = 10 ** (-none / 10), 10 ** (-one / 10), 0.0 if haploid else 10 ** (-two / 10)
    total = none + one + two
    if not max(none, one, two) > FLAT * total:
        return math.nan
    return (2 * one if haploid else one + 2 * two) / total


@compiled()
def copies_from_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """For people x 3 probabilities."""
    return np.array([expected_copies(row[0], row[1], row[2]) for row in probabilities])


@inner()
def _from_probabilities(text: np.ndarray, start: int, stop: int) -> float:
    second = _next_number(text, start, stop)
    third = _next_number(text, second, stop)
    none, one, two = _number(text, start, stop), _number(text, second, stop), _number(text, third, stop)
    return math.inf if math.inf in (none, one, two) else expected_copies(none, one, two)


@inner(forceinline=True)
def _next_number(text: np.ndarray, at: int, stop: int) -> int:
    while at < stop and text[at] != COMMA:
        at += 1
    return at + 1


@inner(forceinline=True)
def _number(text: np.ndarray, start: int, stop: int) -> float:
    """The first of a list of numbers: NaN for a dot, infinity for what is not a number."""
    value, divisor, sign, exponent, exponent_sign = 0.0, 1.0, 1.0, 0.0, 1.0
    any_digit = after_dot = in_exponent = False
    for at in range(start, stop):
        char = text[at]
        if ZERO <= char <= NINE and in_exponent:
            exponent = 10 * exponent + (char - ZERO)
        elif ZERO <= char <= NINE:
            value, any_digit = 10 * value + (char - ZERO), True
            divisor *= 10 if after_dot else 1
        elif char == DOT:
            after_dot = True
        elif char | LOWER_CASE == LETTER_E:
            in_exponent = True
        elif char == MINUS and in_exponent:
            exponent_sign = -1.0
        elif char == MINUS:
            sign = -1.0
        elif char == COMMA:
            break
        elif char != PLUS:
            return math.inf
    if in_exponent:
        value *= 10.0 ** (exponent_sign * exponent)
    return sign * value / divisor if any_digit else math.nan
