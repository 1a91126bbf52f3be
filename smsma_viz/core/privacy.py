"""The one rule for what may be shared: no figure describes fewer people than this."""

LEAST_GROUP = 5
