"""A whole kind of block, written by the recipe in docs/architecture.md: a text file of tones for each subject."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smsma_viz.core.errors import InputError
from smsma_viz.modalities.finder import Finder, Offer, Option
from smsma_viz.modalities.registry import Kind
from smsma_viz.modalities.source import Reduced, Source
from smsma_viz.modalities.space import Space

KIND = Kind("audiograms", "tests.modalities", "toy:Audiograms", "toy:ToneSpace", "toy:AudiogramFinder")


@dataclass(frozen=True)
class ToneSpace(Space):
    kind, unit = "audiograms", "tones"
    n_tones: int

    @property
    def names(self):
        return [f"{250 * 2**octave} Hz" for octave in range(self.n_tones)]

    def to_record(self):
        return {"n_tones": self.n_tones}

    @classmethod
    def from_record(cls, record):
        if not isinstance(record.get("n_tones"), int):
            raise InputError("The saved number of tones is damaged.")
        return cls(record["n_tones"])


class Audiograms(Source):
    key, space_type = "audiograms", ToneSpace

    def __init__(self, path: str | Path, n_tones: int = 5):
        self.path, self.n_tones = Path(path), n_tones

    def labels(self):
        return [path.stem for path in self.files()]

    def files(self):
        return sorted(self.path.glob("*.tones"))

    def options(self):
        return {self.key: self.path, "n_tones": self.n_tones}

    def memory(self, n_subjects):
        return 8 * n_subjects * self.n_tones

    def reduce(self, labels, progress):
        return self.project(labels, ToneSpace(self.n_tones), progress)

    def project(self, labels, space, progress):
        columns = [np.loadtxt(self.path / f"{label}.tones")[: space.n_tones] for label in labels]
        return Reduced(np.column_stack(columns), space, list(labels))


class AudiogramFinder(Finder):
    @classmethod
    def search(cls, search):
        folders = sorted({path.parent for path in search.ending(".tones")})
        return cls([Offer({Audiograms.key: folder.as_posix()}, [Audiograms(folder).labels()]) for folder in folders])

    def options(self, table, outline, short):
        return [[Option("Tones to use", "n_tones", "number", default=5)]]
