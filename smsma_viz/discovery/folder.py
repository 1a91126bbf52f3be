"""The Data step's proposal for a folder, without a browser."""

import os
from pathlib import Path

from smsma_viz.core.errors import InputError
from smsma_viz.discovery import proposal
from smsma_viz.discovery.contents import scan
from smsma_viz.discovery.draft import Draft, review
from smsma_viz.study.study import Study


def propose(folder: str | os.PathLike[str]) -> Study:
    """The study that the Data step would propose for the files in `folder` and below it.

    Every choice is a guess to check: `Study.toml_text` shows them, and `Study.to_toml` saves them for editing.

    Raises
    ------
    InputError
        Where the files make no study, or leave a choice that only you can make.
    """
    return study_of(draft_for(Path(folder)))


def draft_for(folder: Path) -> Draft:
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the study's files.")
    root = Path(folder.anchor)  # Unlike a dashboard's visitor, the caller may read any file that a link leads to.
    return proposal.propose(folder, scan(folder, root))


def study_of(draft: Draft) -> Study:
    reviewed = review(draft, [Path(draft.folder.anchor)])
    if reviewed.error:
        raise reviewed.error
    assert reviewed.study is not None
    return reviewed.study
