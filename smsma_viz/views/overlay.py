"""What a scan adds to the pictures and their tables. It depends on no fit, so it is made once for each scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from smsma_viz.analysis.live import OnDemand
from smsma_viz.analysis.scan import Scan
from smsma_viz.analysis.scan_tables import effect_columns
from smsma_viz.core.errors import listing
from smsma_viz.evaluation.scan.outcomes import log_p_of_t
from smsma_viz.evaluation.scan.records import Scanned
from smsma_viz.evaluation.scan.tails import LEVEL
from smsma_viz.modalities.genotypes.formats.variants import locus
from smsma_viz.modalities.space import Space
from smsma_viz.targets.target import AGAINST
from smsma_viz.views.brain import Anatomy, Tested
from smsma_viz.views.chart import EFFECT
from smsma_viz.views.genome import LOCUS_GAP, Focus, Genome
from smsma_viz.views.manhattan import Track

HITS = ["block", "row", "name", "place", "against", *EFFECT, "y_block", "y_row"]
"""`row` is of the SNP or feature. `y_block` and `y_row` are of the Y feature that `against` names, if it is one."""
NO_ROW = -1


@dataclass(frozen=True, eq=False)
class Overlay:
    found: Scanned
    spaces: dict[str, Space]
    anatomies: dict[str, Anatomy]
    genomes: dict[str, Genome]
    outcome_name: str
    contrast: str = ""
    """The pair of groups to show, in place of the usual target."""

    @property
    def target(self) -> str:
        """The one that supervises, such as ``"outcome"`` or ``"AD against CN"``; empty if there is none."""
        return self.contrast or next(reversed(self.found.outcomes), "")

    @property
    def target_name(self) -> str:
        if AGAINST in self.target:
            return f"the contrast of {self.target}"
        return self.outcome_name if self.target == "outcome" and self.outcome_name else f"the {self.target}"

    @property
    def y_name(self) -> str:
        return listing(self.found.y_blocks)

    @cached_property
    def outcome(self) -> dict[str, pd.DataFrame]:
        """By block, a row per SNP or feature against the `target`: t, the `EFFECT` columns and ``passes``."""

        def table(block: str) -> pd.DataFrame:
            found = self.found.outcomes[self.target][block]
            columns = effect_columns(found.effects) | {"p_corrected": found.p_corrected}
            return pd.DataFrame(columns)[["t", *EFFECT]].assign(passes=found.p_corrected <= LEVEL)

        return OnDemand(table)

    @cached_property
    def tested(self) -> dict[str, Tested]:
        """By block of images, unless there is no target."""
        anatomies = self.anatomies.items() if self.target else ()
        return {name: Tested(anatomy, self.outcome[name], self.target_name) for name, anatomy in anatomies}

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """By block of genotypes: against Y where it was, and else against the target."""
        tracks = {}
        for name, genome in self.genomes.items():
            if links := self.found.links.get(name):
                numbers = links.log_p, links.p_corrected, links.line, self.y_name
            elif self.target:
                found = self.found.outcomes[self.target][name]
                numbers = log_p_of_t(found.effects.t, found.effects.df), found.p_corrected, found.line, self.target_name
            else:
                continue
            hits = self.hits_of(name)
            tracks[name] = Track(genome, *numbers, list(dict.fromkeys(hits["row"])))
        return tracks

    @cached_property
    def linked(self) -> pd.DataFrame:
        """`HITS`: the loci and X features that pass against Y, strongest first."""
        rows = []
        for hit in Scan(self.found, self.spaces, None).loci.itertuples():
            against, y_block, y_row = f"{self.y_name} as a whole", "", NO_ROW
            if pd.notna(hit.y_row):
                y_block, y_row = hit.y_block, int(hit.y_row)
                against = self.feature_name(y_block, y_row)
            effect = (getattr(hit, column) for column in EFFECT)
            rows.append(
                (hit.x_block, hit.x_row, *self.describe(hit.x_block, hit.x_row), against, *effect, y_block, y_row)
            )
        return pd.DataFrame(rows, columns=HITS)

    @cached_property
    def for_outcome(self) -> pd.DataFrame:
        """`HITS`: what passes against the target. A locus or a brain region has one row, that of its largest t."""
        rows = []
        for block in (name for name in self.spaces if name in self.found.outcomes.get(self.target, ())):
            table = self.outcome[block]
            passing = table[table["passes"]].sort_values("t", key=np.abs, ascending=False, kind="stable")
            passing = passing[~pd.Index(self._groups(block, passing.index.to_numpy())).duplicated()]
            rows += [
                (block, row, *self.describe(block, row), self.target_name, *effect, "", NO_ROW)
                for row, *effect in passing[EFFECT].itertuples()
            ]
        return pd.DataFrame(rows, columns=HITS)

    @cached_property
    def strongest(self) -> Focus | None:
        """The first locus or feature that passes against Y, or else the first locus that passes for the target."""
        tables = (hits for hits in (self.linked, *map(self.hits_of, self.genomes)) if len(hits))
        return next((Focus(hits["block"].iloc[0], int(hits["row"].iloc[0])) for hits in tables), None)

    def prepare(self) -> None:
        """Do the slow part of drawing now, on this thread."""
        _ = [track.drawn for track in self.tracks.values()], self.tested, self.strongest

    def hits_of(self, block: str) -> pd.DataFrame:
        return self._by_block[block]

    @cached_property
    def _by_block(self) -> dict[str, pd.DataFrame]:
        hits = pd.DataFrame([*self.linked.to_numpy(), *self.for_outcome.to_numpy()], columns=HITS)
        return OnDemand(lambda block: hits[hits["block"] == block])

    def describe(self, block: str, row: int) -> tuple[str, str]:
        """A SNP's or feature's name, and where it is."""
        if genome := self.genomes.get(block):
            return genome.name(row), genome.position_text(row)
        if anatomy := self.anatomies.get(block):
            return anatomy.describe_feature(row)
        names = self.spaces[block].names
        return (names[row] if names else f"feature {row}"), ""

    def feature_name(self, block: str, row: int) -> str:
        return f"{block}: {self.describe(block, row)[0]}"

    def _groups(self, block: str, rows: np.ndarray) -> np.ndarray:
        if genome := self.genomes.get(block):
            places = locus(genome.space.chromosome[rows], genome.space.position[rows])
            ordered = np.sort(places)
            return ordered[1:][np.diff(ordered) > LOCUS_GAP].searchsorted(places, "right")
        return self.anatomies[block].feature_regions(rows) if block in self.anatomies else rows
