"""Tables and arrays, whose columns are the features."""
