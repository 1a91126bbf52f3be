"""The scan: every X feature against the whole of Y, and every feature against the outcome, family-wise corrected."""
