"""A block of images in the views that every kind of brain map shares."""

from pathlib import Path

import numpy as np
import pandas as pd

from smsma_viz.modalities.source import Reduced
from smsma_viz.views.anatomy import SliceAnatomy, template
from smsma_viz.views.brain import Look, Position
from smsma_viz.views.chart import Chart, Grid
from smsma_viz.views.coverage import coverage
from smsma_viz.views.regions import MOST_ROWS, region_grid, region_sums, region_table
from smsma_viz.views.slices import VolumeMap, picture

MEANS = {"intensity": "The mean image", "signed": "The size of the mean image", "lesions": "The lesions' overlap"}


class VolumeAnatomy(SliceAnatomy):
    map_type = VolumeMap

    def chart(self, brain_map: VolumeMap, look: Look, position: Position = (), narrow: bool = False) -> Chart:
        return picture(brain_map, position or brain_map.peak, look, crosshair=False).chart

    def table(self, brain_map: VolumeMap, threshold: float, by: str = "cluster") -> pd.DataFrame:
        return region_table(brain_map, threshold, by)

    def grid(self, table: pd.DataFrame, most: int = MOST_ROWS) -> Grid:
        return region_grid(table, most)

    def sums(self, values: np.ndarray) -> pd.Series:
        return region_sums(self, values)

    def leaders(self, brain_map: VolumeMap, count: int) -> list[str]:
        return [self.place_name(brain_map.peak)]

    def save_territory(self, features: np.ndarray, stem: Path) -> None:
        self.space.to_image(self.territory(features).astype(np.float32)).to_filename(f"{stem}.nii.gz")

    def check(self, block: Reduced) -> tuple[Chart, str]:
        mean = MEANS[self.space.content]
        if self.space.in_mni:
            return coverage(self.space, template()), (
                f"{mean} is in colour, over the MNI template; the blue line is the mask. Check that they lie where "
                "the brain is."
            )
        return coverage(self.space, None), (
            f"{mean} is in grey; the blue line is the mask. These images do not seem to be in MNI space, so the maps "
            "will have no template and no region names."
        )
