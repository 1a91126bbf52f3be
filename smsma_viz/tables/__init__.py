"""Reading tables, typing their cells, and matching IDs and visits."""
