"""The Data step's state, with no widgets: files are chosen, a draft is reviewed, and a study is loaded."""

import asyncio
import copy
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from smsma_viz.analysis.fitting import check_model
from smsma_viz.core.confinement import confine, is_under
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.progress import Cancelled, Progress
from smsma_viz.core.records import Record
from smsma_viz.discovery.contents import Contents, TableFile, scan
from smsma_viz.discovery.draft import Draft, DraftBlock, Review, review
from smsma_viz.discovery.proposal import extended, propose, propose_clinical, propose_modality, recognise
from smsma_viz.modalities.finder import Offer
from smsma_viz.study.config import read_document, study_arguments
from smsma_viz.study.study import Study
from smsma_viz.ui.kit import Observed, explained, off_loop, soon
from smsma_viz.ui.kit.wording import on_screen
from smsma_viz.ui.setup.inspection import Inspection, inspect
from smsma_viz.ui.setup.uploads import Uploads

FILES, SETUP, QUALITY = range(3)
JOB = "data"  # One runs at a time.

Value = TypeVar("Value")


class Flow(Observed):
    """Its coroutines run on the page's event loop. Its `notice` says why the chosen files could not be opened.

    `sliders` gives the [model] table of the study that is open.
    """

    def __init__(self, root: Path, sliders: Callable[[], Record] = dict) -> None:
        super().__init__()
        self._sliders = sliders
        self.root = root.expanduser().resolve()
        self.uploads = Uploads()
        self.page = FILES
        self.findings = Contents()
        self.news = ""
        """What the latest look at the files found."""
        self.draft: Draft | None = None
        """None until files are chosen, and for a study whose files lie elsewhere."""
        self.review = Review()
        self.inspection: Inspection | None = None
        """Set while the draft's study is loaded."""
        self.shown: Study | None = None
        """The study that is open, once the Data step knows it."""
        self.from_shown = False
        """Whether the draft descends from it, and so takes its sliders."""
        self._edits = self._reviewed = 0
        self._reviewing = asyncio.Lock()
        self._unscanned = False

    def copy(self, sliders: Callable[[], Record]) -> "Flow":
        """For a tab that is reloaded or duplicated."""
        other = Flow(self.root, sliders)
        other.uploads, other.draft = self.uploads.shared(), copy.deepcopy(self.draft)
        for name in ("page", "findings", "review", "inspection", "shown", "from_shown", "_unscanned"):
            setattr(other, name, getattr(self, name))
        if self.checking:
            other.edited()
        return other

    def exchange(self, study: Study, same: Study) -> None:
        """Let go of a study, and hold a copy of it instead."""
        if self.shown is study:
            self.shown = same
        if self.review.study is study:
            self.review = replace(self.review, study=same)
        if self.inspection and self.inspection.study is study:
            self.inspection = replace(self.inspection, study=same)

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
        return self.say(error) if ours else ""

    def short(self, text: object) -> str:
        """Text with its paths given from the study's folder."""
        for folder in filter(None, [self.uploads.folder, self.draft.folder if self.draft else None, self.root]):
            if folder.name:
                text = str(text).replace(f"{folder}{os.sep}", "").replace(f"{folder.as_posix()}/", "")
        return str(text)

    def say(self, message: object) -> str:
        return on_screen(self.short(message))

    def model_table(self) -> Record:
        """The settings that go with the draft."""
        if self.draft is None:
            return {}
        if self.from_shown:
            self.draft.model = self._sliders()
        return self.draft.model_table()

    def forget_model(self) -> None:
        if self.draft is not None:
            self.draft.model, self.from_shown = {}, False
            self.edited()

    def showing(self, study: Study | None) -> None:
        """Another study is open, or a saved result. If it is the draft's, the draft takes its sliders from now on."""
        self.shown = study if self.inspection and self.inspection.study is study else None
        self.from_shown = self.draft is not None and self.shown is not None
        if self.draft is not None and self.from_shown:
            self.draft.take_model(self._sliders())

    async def turn_to(self, page: int) -> None:
        if page == SETUP and self.page != SETUP:
            await self.look_again()
        self._turn(page)

    async def adopt(self, study: Study) -> None:
        """Show a study that is already open. Its set-up can be changed if its files lie under the roots."""
        folder = self.draft.folder if self.draft and self.uploads.used_by(study) else None

        def work(progress: Progress) -> tuple[Draft | None, Review, Inspection]:
            inspection = inspect(study, progress)
            with suppress(InputError):  # arrays and DataFrames are not files
                if all(any(is_under(path, root) for root in self.roots) for path in study.files()):
                    draft = Draft.of(study, folder)
                    draft.folder = folder or (draft.folder if is_under(draft.folder, self.root) else self.root)
                    reviewed = replace(review(draft, self.roots), study=study, account=inspection.account, error=None)
                    return draft, reviewed, inspection
            return None, Review(study=study, account=inspection.account), inspection

        with suppress(InputError, Cancelled):
            self.draft, self.review, self.inspection = await self._opening("Preparing the quality check", work)
            self._unscanned = True
        self.showing(study)
        self._turn(QUALITY if self.inspection else FILES)

    async def look_again(self) -> None:
        """Take in files that were added, mended or removed. A loaded study whose files are unchanged stays."""
        await self.check()
        if (old := self.draft) is None or self.busy:
            return
        self.model_table()

        def work(progress: Progress) -> tuple[Contents, Draft, Review]:
            findings = self._search(old.folder, progress)
            is_known = self._unscanned or findings == self.findings or not (findings.sets or findings.tables)
            draft = old if is_known else extended(old, self.findings, findings)
            return findings, draft, review(copy.deepcopy(draft), self.roots)

        with suppress(Cancelled, InputError):
            self.findings, self.draft, found = await self._opening("Looking at the files", work)
            earlier, self._unscanned, self.news = self.review.study, False, ""
            if self.review.error or not (earlier and found.study and earlier.stamps == found.study.stamps):
                self.news = "The files have changed since the study was loaded." if self.inspection else ""
                self.review = replace(found, columns=found.columns or self.review.columns)
                self.inspection, self.page = None, min(self.page, SETUP)
            elif found.account and not self.inspection:
                self.review = found
        self.changed()

    async def finish(self) -> Study | None:
        """The loaded study with its settings, unless its files have changed since."""
        await self.look_again()
        study = self.inspection.study if self.inspection else None
        if study is not None and study is not self.shown:
            study.model = self.model_table()
        return study

    async def open(self, path: Path) -> None:
        """Propose a study for a folder, or open a study file."""

        def work(progress: Progress) -> tuple[Contents, Draft]:
            confine([path], self.root)
            real = path.resolve()
            if real.is_dir():
                findings = scan(real, self.root, progress)
                return findings | self._uploaded(progress), propose(real, findings, progress=progress)
            if path.suffix.lower() != ".toml" or not path.is_file():
                raise InputError(f"{path} is neither a folder nor a study file (.toml). Check the path.")
            draft = Draft.of(Study.from_toml(path, self.root), path.parent.resolve())
            return self._search(draft.folder, progress), draft

        await self._begin("Looking for files", work)

    async def upload(self, files: Mapping[str, bytes], folder: Path, join: bool = True) -> None:
        """Add files to the set-up or, without `join`, start one from them. A study file alone is read in `folder`."""
        earlier, kept = self.draft if join else None, self.uploads
        studies = [name for name in files if name.lower().endswith(".toml")]
        if not join:
            self.uploads = Uploads()

        def work(progress: Progress) -> tuple[Contents, Draft]:
            before = self._search(earlier.folder, progress) if earlier else Contents()
            stored = dict(zip(files, self.uploads.add(files), strict=True))
            private = self.uploads.folder
            assert private is not None
            if studies:
                beside = private if any(path.suffix.lower() != ".toml" for path in private.iterdir()) else folder
                root = private if beside == private else self.root
                return self._search(beside, progress), _uploaded_draft(stored[studies[0]], beside, root)
            findings = self._search(earlier.folder if earlier else private, progress)
            if earlier is None:
                return findings, replace(
                    propose(private, findings, progress=progress), rest={"title": "Uploaded files"}
                )
            endings = tuple(ending for finder in findings.finders.values() for ending in finder.endings)
            if findings == before and not any(name.lower().endswith(endings) for name in files):
                raise InputError(
                    f"{listing(files, 3)}: no table, set of images or genotypes. Your set-up is as it was."
                )
            return findings, extended(earlier, before, findings)

        began = await self._begin("Reading the uploaded files", work, goes_on=earlier is not None and not studies)
        if began and earlier:
            self.news = f"Uploaded {listing(files, 3)}. What is not in use yet is on the menus."
        if not join:
            self.uploads, unused = (self.uploads, kept) if began else (kept, self.uploads)
            unused.release()
        self.changed()

    async def apply_preset(self, preset: str) -> None:
        """Propose afresh."""
        if (old := self.draft) is not None:

            def work(progress: Progress) -> tuple[Contents, Draft]:
                fresh = propose(old.folder, self.findings, preset, progress)
                return self.findings, replace(fresh, rest=old.rest, model=old.model, modelled=old.modelled)

            await self._begin("Applying the preset", work, goes_on=True)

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
                self.model_table()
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
        await self.look_again()
        if (study := self.review.study) is None or self.review.error or self.busy:
            return

        def work(progress: Progress) -> Inspection:
            with self.uploads.reading(study):
                found = inspect(study, progress)
            check_model(study)
            return found

        try:
            found = await self._run("Starting", work)
            if self.review.study is study and not self.checking:
                self.inspection, self.review, self.page = found, replace(self.review, account=found.account), QUALITY
                self.news = ""
        except InputError as error:
            self.review, self.page = replace(self.review, error=error), SETUP
        except Cancelled:
            pass
        self.changed()

    def close(self) -> None:
        """The tab is gone."""
        self.jobs.cancel(JOB)
        self.uploads.release()

    def _turn(self, page: int) -> None:
        self.page, self.notice = page, self.notice if page == FILES else ""
        self.changed()

    def _search(self, folder: Path, progress: Progress) -> Contents:
        """What a draft's folder and the uploads offer. A study that names its files can do without."""
        with suppress(InputError):
            if folder != self.uploads.folder:
                return explained(partial(scan, folder, self.root, progress)) | self._uploaded(progress)
        return self._uploaded(progress)

    def _uploaded(self, progress: Progress) -> Contents:
        return scan(private, private, progress) if (private := self.uploads.folder) else Contents()

    def _invalidate(self) -> None:
        self.jobs.cancel(JOB)
        self._edits += 1
        self.inspection, self.page, self.news = None, min(self.page, SETUP), ""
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

    async def _begin(
        self, step: str, work: Callable[[Progress], tuple[Contents, Draft]], goes_on: bool = False
    ) -> bool:
        """Turn to the draft that `work` makes, which `goes_on` from the present one or not. If it fails, that stays."""

        def reviewed(progress: Progress) -> tuple[Contents, Draft, Review]:
            findings, draft = work(progress)
            progress("Matching the subjects", 0, 0)
            return findings, draft, review(draft, self.roots)

        try:
            findings, self.draft, self.review = await self._opening(step, reviewed)
        except (InputError, Cancelled):
            self.changed()
            return False
        self.from_shown, self.news = self.from_shown and goes_on, ""
        self._edits = self._reviewed = self._edits + 1
        self.findings, self._unscanned, self.inspection = findings, False, None
        self._turn(SETUP)
        return True

    async def _opening(self, step: str, work: Callable[[Progress], Value]) -> Value:
        self.notice = ""
        try:
            return await self._run(step, work)
        except InputError as error:
            self.notice = self.say(error)
            raise

    async def _run(self, step: str, work: Callable[[Progress], Value]) -> Value:
        return await asyncio.wrap_future(self.jobs.start(JOB, work, step=step).outcome)


def _uploaded_draft(path: Path, folder: Path, root: Path) -> Draft:
    return Draft.of(Study(**study_arguments(read_document(path), folder, root)), folder)
