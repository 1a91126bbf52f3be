"""What Material's menus, and a notebook, need for the keyboard to work."""

from panel.custom import JSComponent


class KeyboardMenus(JSComponent):
    """Opens the menus beside it by keyboard, as they listen only for clicks; and keeps JupyterLab's shortcuts out."""

    _esm = """
    export function render({view}) {
      const frame = view.parent.el
      frame.addEventListener("keydown", event => {
        const [menu] = event.composedPath()
        const is_closed = menu.role === "combobox" && menu.tagName === "DIV" && menu.ariaExpanded !== "true"
        if (!is_closed || !["Enter", " ", "ArrowDown", "ArrowUp"].includes(event.key)) return
        event.preventDefault()
        event.stopPropagation()
        menu.click()
      }, true)
      frame.addEventListener("focusin", () => {
        let outermost = frame
        while (outermost.getRootNode().host) outermost = outermost.getRootNode().host
        outermost.dataset.lmSuppressShortcuts = "true"
      })
    }"""
