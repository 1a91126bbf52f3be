"""The Data step's state, with no widgets: files are chosen, a draft is reviewed, and a study is loaded."""

import asyncio
import copy
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, Progress
from smsma_viz.discovery.contents import Contents, TableFile, scan
from smsma_viz.discovery.draft import Draft, DraftBlock, Review, files_of, review
from smsma_viz.discovery.proposal import propose, propose_clinical, propose_modality, recognise
from smsma_viz.modalities.finder import Offer
from smsma_viz.study import cache
from smsma_viz.study.config import read_document, study_arguments
from smsma_viz.study.study import Study
from smsma_viz.ui.kit import Observed, explained, off_loop, soon
from smsma_viz.ui.setup.inspection import Inspection, inspect
from smsma_viz.ui.setup.uploads import Uploads

FILES, SETUP, QUALITY = range(3)
JOB = "data"  # One runs at a time.

Value = TypeVar("Value")


class Flow(Observed):
    """Its coroutines run on the page's event loop. Its `notice` says why the chosen files could not be opened."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root.expanduser().resolve()
        self.uploads = Uploads()
        self.page = FILES
        self.findings = Contents()
        self.draft: Draft | None = None
        """None until files are chosen, and for a study whose files lie elsewhere."""
        self.review = Review()
        self.inspection: Inspection | None = None
        """Set while the draft's study is loaded."""
        self._edits = self._reviewed = 0
        self._reviewing = asyncio.Lock()
        self._unscanned = False

    @property
    def roots(self) -> list[Path]:
        return [self.root, *filter(None, [self.uploads.folder])]

    @property
    def busy(self) -> bool:
        return self.jobs.is_running(JOB)

    @property
    def checking(self) -> bool:
        return self._reviewed != self._edits

    def error_at(self, field: str, inside: bool = False) -> str:
        """The error's text if it belongs to this key of study.toml or, with `inside`, to one below it."""
        error = self.review.error
        blamed = error.field or "" if error else None
        ours = blamed is not None and (blamed == field or (inside and blamed.startswith(f"{field}.")))
        return self.short(str(error)) if ours else ""

    def short(self, text: object) -> str:
        """Text with its paths given from the study's folder."""
        for folder in filter(None, [self.uploads.folder, self.draft.folder if self.draft else None, self.root]):
            if folder.name:
                text = str(text).replace(f"{folder}{os.sep}", "").replace(f"{folder.as_posix()}/", "")
        return str(text)

    async def turn_to(self, page: int) -> None:
        if page == SETUP and self.draft is not None and self._unscanned:
            self._unscanned = False
            with suppress(Cancelled):
                self.findings = await self._run("Looking for files", partial(self._beside, self.draft.folder))
        self.page, self.notice = page, self.notice if page == FILES else ""
        self.changed()

    async def adopt(self, study: Study) -> None:
        """Show a study that is already open. Its set-up can be changed if its files lie under the root."""

        def work(progress: Progress) -> tuple[Draft | None, Review, Inspection]:
            inspection = inspect(study, progress)
            with suppress(InputError):  # arrays and DataFrames are not files
                if all(is_under(path, self.root) for path in files_of(study)):
                    draft = Draft.of(study)
                    draft.folder = draft.folder if is_under(draft.folder, self.root) else self.root
                    reviewed = replace(review(draft, self.roots), study=study, account=inspection.account)
                    return draft, reviewed, inspection
            return None, Review(study=study, account=inspection.account), inspection

        with suppress(InputError, Cancelled):
            self.draft, self.review, self.inspection = await self._opening("Preparing the quality check", work)
            self._unscanned = True
        await self.turn_to(QUALITY if self.inspection else FILES)

    async def open(self, path: Path) -> None:
        """Propose a study for a folder, or open a study file."""

        def work(progress: Progress) -> tuple[Contents, Draft]:
            confine([path], self.root)
            real = path.resolve()
            if real.is_dir():
                findings = scan(real, self.root, progress)
                return findings, propose(real, findings, progress=progress)
            if path.suffix.lower() != ".toml" or not path.is_file():
                raise InputError(f"{path} is neither a folder nor a study file (.toml). Check the path.")
            draft = Draft.of(Study.from_toml(path, self.root), path.parent.resolve())
            return self._beside(draft.folder, progress), draft

        await self._begin("Looking for files", work)

    async def upload(self, files: Mapping[str, bytes], folder: Path, join: bool = False) -> None:
        """Start a study from these files, or `join` them to the present one. A study file alone is read in `folder`."""
        earlier = self.draft if join else None
        studies = [name for name in files if name.lower().endswith(".toml")]

        def work(progress: Progress) -> tuple[Contents, Draft]:
            if earlier is None:
                self.uploads.remove()
            stored = dict(zip(files, self.uploads.add(files), strict=True))
            private = self.uploads.folder
            assert private is not None
            if len(files) == len(studies):
                draft = _uploaded_draft(stored[studies[0]], folder, self.root)
                return self._beside(folder, progress), draft
            findings = scan(private, private, progress)
            if studies:
                return findings, _uploaded_draft(stored[studies[0]], private, private)
            if earlier is None:
                draft = propose(private, findings, progress=progress)
                return findings, replace(draft, rest={"title": "Uploaded files"})
            if earlier.folder != private:
                findings = self._beside(earlier.folder, progress) | findings
            if earlier.complete:
                return findings, earlier
            draft = propose(earlier.folder, findings, progress=progress)
            return findings, replace(draft, rest=earlier.rest)

        await self._begin("Reading the uploaded files", work)

    async def apply_preset(self, preset: str) -> None:
        """Propose afresh."""
        if (old := self.draft) is not None:

            def work(progress: Progress) -> tuple[Contents, Draft]:
                return self.findings, replace(propose(old.folder, self.findings, preset, progress), rest=old.rest)

            await self._begin("Applying the preset", work)

    async def add(self, offer: Offer, replacing: DraftBlock | None = None) -> None:
        """Add a modality, or put other files in the place of one."""
        if (draft := self.draft) is None:
            return
        others = replace(draft, modalities=[each for each in draft.modalities if each is not replacing])
        new = await self._editing(partial(propose_modality, others, offer, self.findings))
        if new and replacing is None:
            draft.modalities.append(new)
        elif new and replacing in draft.modalities:
            new.side = replacing.side
            draft.modalities[draft.modalities.index(replacing)] = new
        await self._recheck()

    async def use_table(self, table: TableFile) -> None:
        """Take another clinical table, and guess its columns."""
        if (draft := self.draft) is not None:
            preset = draft.preset or recognise(Contents(tables=[table]))
            draft.clinical = await self._editing(partial(propose_clinical, table, self.findings, preset)) or {}
            await self._recheck()

    def edited(self) -> None:
        """The draft changed: what was loaded, or is loading, is no longer its study."""
        self._invalidate()
        soon(self.check)

    async def check(self) -> None:
        """Review the draft until no edit is left unseen."""
        async with self._reviewing:
            while self.checking and self.draft is not None:
                edits, draft = self._edits, copy.deepcopy(self.draft)
                try:
                    found = await off_loop(review, draft, self.roots)
                except InputError as error:
                    found = Review(error=error)
                if edits == self._edits:
                    self.review = replace(found, columns=found.columns or self.review.columns)
                    self._reviewed = edits
                    self.changed()

    async def load(self) -> None:
        await self.check()
        if (study := self.review.study) is None or self.busy:
            return

        def work(progress: Progress) -> Inspection:
            # What is computed from uploads must not outlive them in the cache.
            with cache.switched_off() if self.uploads.serve(study) else nullcontext():
                return inspect(study, progress)

        try:
            found = await self._run("Starting", work)
            if self.review.study is study and not self.checking:
                self.inspection, self.review, self.page = found, replace(self.review, account=found.account), QUALITY
        except InputError as error:
            self.review, self.page = replace(self.review, error=error), SETUP
        except Cancelled:
            pass
        self.changed()

    def close(self) -> None:
        """The tab is gone."""
        self.jobs.cancel(JOB)
        self.uploads.remove()

    def _beside(self, folder: Path, progress: Progress) -> Contents:
        """What else the folder of an existing study offers. The study can do without."""
        with suppress(InputError):
            return explained(partial(scan, folder, self.root, progress))
        return Contents()

    def _invalidate(self) -> None:
        self.jobs.cancel(JOB)
        self._edits += 1
        self.inspection, self.page = None, min(self.page, SETUP)
        self.changed()

    async def _recheck(self) -> None:
        """New fields are shown only with their review, so that their menus are complete when first drawn."""
        self._edits += 1
        await self.check()

    async def _editing(self, work: Callable[[], Value]) -> Value | None:
        """Work out an edit. The study cannot be loaded meanwhile."""
        async with self._reviewing:
            self._invalidate()
            with suppress(InputError):  # the review that follows meets the same fault, and names it
                return await off_loop(work)
        return None

    async def _begin(self, step: str, work: Callable[[Progress], tuple[Contents, Draft]]) -> None:
        """Turn to the draft that `work` makes. If it fails, the present one stays."""

        def reviewed(progress: Progress) -> tuple[Contents, Draft, Review]:
            findings, draft = work(progress)
            progress("Matching the subjects", 0, 0)
            return findings, draft, review(draft, self.roots)

        try:
            findings, self.draft, self.review = await self._opening(step, reviewed)
        except (InputError, Cancelled):
            self.changed()
            return
        self._edits = self._reviewed = self._edits + 1
        self.findings, self._unscanned, self.inspection = findings, False, None
        await self.turn_to(SETUP)

    async def _opening(self, step: str, work: Callable[[Progress], Value]) -> Value:
        self.notice = ""
        try:
            return await self._run(step, work)
        except InputError as error:
            self.notice = self.short(error)
            raise

    async def _run(self, step: str, work: Callable[[Progress], Value]) -> Value:
        return await asyncio.wrap_future(self.jobs.start(JOB, work, step=step).outcome)


def _uploaded_draft(path: Path, folder: Path, root: Path) -> Draft:
    return Draft.of(Study(**study_arguments(read_document(path), folder, root)), folder)
