"""The scan behind a workbench. It depends on no slider, so it runs once for each test set."""

from concurrent.futures import wait

from smsma_viz.analysis.result import Result
from smsma_viz.analysis.scan_data import ScanData
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.scan.records import Scanned
from smsma_viz.ui.kit.jobs import Job, Jobs, step_words
from smsma_viz.views.scene import backdrop

STEP = "Scanning"
DELAY = 0.5  # seconds, in which the first screen is painted
ROC_FIRST = 10  # seconds at most, for which the first ROC has the processor to itself


class Scanner:
    """Its job pauses, like any other, while a fit is under way."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._found = jobs, dict[float, Scanned]()
        self._latest: tuple[float, Job] | None = None

    def give(self, result: Result) -> Scanned | None:
        """The result's scan: its own, or else that of the same subjects, which it then keeps."""
        if result.origin and (found := self._found.get(result.origin.test_size)):
            result.ledger.offer("scan", found)
        return result.findings.scan

    def start(self, result: Result) -> None:
        """Scan the subjects of this fit, unless that is done, under way or has failed."""
        if (live := result.origin) is None:
            return
        job = self._jobs.get("scan")
        if self._latest == (live.test_size, job):
            return

        def work(progress: Progress) -> None:
            if roc := self._jobs.get("roc"):
                wait([roc.outcome], ROC_FIRST)
            found = result.findings.scan or ScanData(live.study, live.test_size).scanned(0, progress)
            scanned = result.unexamined()
            scanned.ledger.show(scan=found)
            if overlay := backdrop(result).overlay(scanned):
                overlay.prepare()
            self._found[live.test_size] = found

        self._latest = live.test_size, self._jobs.start("scan", work, DELAY, STEP)

    def status(self, result: Result) -> str:
        """Why the result has no scan; empty if it has one."""
        if self.give(result):
            return ""
        if result.origin is None:
            return "No scan was saved with this result."
        job = self._jobs.get("scan")
        step = f" {step_words(*job.latest)}" if job and job.latest[0] != STEP else ""
        return self._jobs.error("scan") or f"Scanning for what is real…{step}"
