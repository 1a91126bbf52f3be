"""What is predicted. Each kind of outcome owns its supervision, readout, metrics and strata. Arrays only."""
