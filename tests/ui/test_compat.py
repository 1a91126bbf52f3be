"""Each private name that ui/compat relies on. A failure means that Panel or Bokeh has changed under it."""

import inspect
import re
from pathlib import Path

import bokeh
import panel as pn
import panel_material_ui as mui
import pytest
from bokeh.document import Document
from panel_material_ui.base import BUNDLE_PATH, MaterialComponent
from pyviz_comms import Comm

import smsma_viz.ui
from smsma_viz.ui.compat import notebook
from smsma_viz.ui.kit import Text

BOKEH_JS, PANEL = Path(bokeh.__file__).parent / "server/static/js/bokeh.js", Path(pn.__file__).parent


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *(
            (BOKEH_JS, f"this.{step}();")
            for step in ("measure_layout", "update_bbox", "_compute_layout", "after_layout", "compute_layout")
        ),
        (Path(mui.__file__).parent / "widgets/Select.jsx", "onClick={() => setOpen(true)}"),
        (PANEL / "models/column.ts", '"scroll-button"'),
        (PANEL / "models/comm_manager.ts", "this._document_changed(event)"),
        (PANEL / "models/comm_manager.ts", "this.debounce"),
        (PANEL / "models/reactive_esm.ts", "importShim("),
    ],
)
def test_the_scripts_still_have_what_is_patched(path, text):
    assert path.read_text(encoding="utf-8").count(text)


def test_material_widgets_in_a_notebook_share_one_script(monkeypatch):
    whole = MaterialComponent._get_model
    assert list(inspect.signature(whole).parameters) == ["self", "doc", "root", "parent", "comm"]
    monkeypatch.setattr(MaterialComponent, "_get_model", whole)  # so that the patch is taken back
    monkeypatch.setattr("IPython.display.display", lambda _: None)
    monkeypatch.setattr(pn.config, "inline", True)
    assert len(mui.Button().get_root(Document(), Comm()).esm) > BUNDLE_PATH.stat().st_size / 2
    notebook.share_material_scripts()
    assert mui.Button().get_root(Document(), Comm()).esm == notebook.LOADER


def test_a_notebook_is_sent_changes_together():
    text, document, comm, sent = Text("a"), Document(), Comm(), []
    document.add_root(text.get_root(document, comm))
    document.hold()
    comm._comm, comm.send = object(), lambda data=None, **_: sent.append(str(data))
    with notebook.sent_together(text):
        text.text = "last"
        assert not sent
    assert "last" in "".join(sent)


def test_private_names_are_used_in_compat_alone():
    folder = Path(smsma_viz.ui.__file__).parent
    private = re.compile(r"\b(pn|mui|models|state|config)(\.\w+)*\._[a-z]|panel\.io\.notebook|panel_material_ui\.base")
    users = {path.parent.name for path in folder.rglob("*.py") if private.search(path.read_text(encoding="utf-8"))}
    assert users == {"compat"}
