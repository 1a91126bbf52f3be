"""What every page is made of: one job, one binding, one card, one text, one table and one canvas."""

# ruff: noqa: F401
from smsma_viz.ui.kit.canvas import Canvas
from smsma_viz.ui.kit.elements import Text, TextTable
from smsma_viz.ui.kit.fields import Fold, button, choice, download, field, switch
from smsma_viz.ui.kit.frames import LINE, PAGE, card, fill, filler, heading, page, row, share, stack, themed, toolbar
from smsma_viz.ui.kit.holoviews_pane import HoloViewsPane
from smsma_viz.ui.kit.job_bar import JobBar
from smsma_viz.ui.kit.jobs import explained, off_loop, soon
from smsma_viz.ui.kit.keys import Keys
from smsma_viz.ui.kit.part import Observed, Painter, Part, is_served
from smsma_viz.ui.kit.slider import Slider
from smsma_viz.ui.kit.snippet import Snippet
