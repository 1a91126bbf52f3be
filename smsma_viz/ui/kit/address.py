"""Keeps a tab's name in its address, where a reload finds it."""

import param
from panel.custom import JSComponent


class Address(JSComponent):
    """Panel's own `location` adds a step to the history, so that Back leads to an address without the name."""

    tab = param.String()

    _esm = """
    export function render({model}) {
      // Back, or a duplicated tab, may have taken the page from the cache, with the session that it had then.
      const [{type, transferSize}] = performance.getEntriesByType("navigation")
      if (type === "back_forward" && !transferSize) return location.reload()
      const address = new URL(location.href)
      address.searchParams.set("tab", model.tab)
      history.replaceState(null, "", address)
    }"""
