"""`.smsma` files: results that reopen without their data. docs/files.md describes the format."""
