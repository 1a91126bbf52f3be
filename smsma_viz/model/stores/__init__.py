"""How a block's values are kept and read. All else knows only `Store`, `ScaledBlock` and `Stepper`."""
