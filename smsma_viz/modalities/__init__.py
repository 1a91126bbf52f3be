"""The kinds of block, each in a package of its own."""
