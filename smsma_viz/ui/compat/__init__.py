"""Every use of a private name of Panel or Bokeh. tests/ui/test_compat.py fails when one of them changes."""
