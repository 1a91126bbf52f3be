"""How Bokeh and Panel lay out a column."""

from panel.custom import JSComponent

NO_SCROLL_BUTTON = ".scroll-button { display: none; }"  # invisible, but it would be given a gap


class Boundary(JSComponent):
    """Has the column that holds it laid out by itself, and not at all while it is hidden.

    Bokeh otherwise measures every plot of every page once for each element that resizes, which takes seconds.
    It also fails on a plot that is built but not yet drawn, if anything resizes just then: those are laid out later.
    """

    _esm = """
    export function render({view}) {
      const column = view.parent, steps = ["measure_layout", "update_bbox", "_compute_layout", "after_layout"]
      if (!steps.every(step => step in column)) return
      const plot = Bokeh.require("models/plots/plot_canvas").PlotView.prototype
      for (const step of plot.waits_for_layout ? [] : steps) {
        const usual = plot[step]
        plot[step] = function() {
          if (this.layout != null) return usual.call(this)
          this.retry ??= setTimeout(() => { this.retry = null; if (this.el.isConnected) this.invalidate_layout() }, 300)
        }
      }
      plot.waits_for_layout = true
      for (const step of steps) {
        const usual = Object.getPrototypeOf(column)[step]
        column[step] = () => column.el.checkVisibility?.() !== false && usual.call(column)
      }
      // A pass from far above skips this column's layout, and would paint its plots with their axes unplaced.
      const paint = column.after_layout
      column.after_layout = () => { column._compute_layout(); paint() }
      column.compute_layout = () => { column.measure_layout(); column.update_bbox(); column.after_layout() }
    }"""
