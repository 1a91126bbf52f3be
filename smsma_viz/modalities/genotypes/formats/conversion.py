"""Genotype files that cannot be read as they are, and the commands that convert them."""

import shlex
from pathlib import Path

IMPORTS = {
    ".ped": "--pedmap {stem}",
    ".tped": "--tfile {stem}",
    ".bgen": "--bgen {file} ref-first --sample {sample}",
    ".gen": "--gen {file} ref-first --sample {sample}",
    ".gen.gz": "--gen {file} ref-first --sample {sample}",
}
"""How PLINK 2 takes in each format."""


def conversion(path: Path) -> str | None:
    """What to tell the owner of a genotype file in another format; None for any other file."""
    for suffix, options in IMPORTS.items():
        if path.name.lower().endswith(suffix):
            stem = path.name[: -len(suffix)]
            names = {"stem": stem, "file": path.name, "sample": f"{stem}.sample"}
            command = f"plink2 {options} --make-bed --out {{stem}}".format_map(
                {key: shlex.quote(name) for key, name in names.items()}
            )
            return f"{path} holds genotypes in a format that is not read. In its folder, convert it with `{command}`."
    return None
