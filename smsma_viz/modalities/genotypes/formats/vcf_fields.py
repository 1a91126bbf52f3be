"""The per-person fields of VCF text, which are nearly all of its bytes."""

import math

import numpy as np
from numba import njit

TAB, NEWLINE, COLON, COMMA, DOT, SLASH, BAR, ZERO, ONE, NINE, MINUS, PLUS, LETTER_E = b"\t\n:,./|019-+e"
LOWER_CASE = 0x20
MALFORMED = -1


@njit(cache=True, nogil=True)
def parse_people(text: np.ndarray, fields: np.ndarray, dosages: np.ndarray, n_read: np.ndarray) -> None:
    """Fill `dosages` (lines x people; NaN is missing) and `n_read` (the people on each line, or `MALFORMED`).

    Each line of `text` ends with a newline. `fields` has the places of GT and DS in each line's FORMAT, or -1.
    """
    at = 0
    for line in range(len(fields)):
        gt_field, ds_field = fields[line, 0], fields[line, 1]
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
            at, field = at + 1, field + 1
            if char == COLON:
                continue
            if n_alleles:  # a half call is missing; a haploid call counts twice, as in PLINK
                dosage = math.nan if n_unknown or n_alleles > 2 else copies * (3 - n_alleles)
            if person < dosages.shape[1]:
                dosages[line, person] = dosage
            person, field = person + 1, 0
            n_alleles, n_unknown, copies, dosage = 0, 0, 0.0, math.nan
            if char == NEWLINE:
                break
        n_read[line] = person if sound else MALFORMED


@njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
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
