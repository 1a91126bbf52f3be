"""An open study: its state, the sliders and the pages."""
