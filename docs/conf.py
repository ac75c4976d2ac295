"""Build the manual with `sphinx-build -W docs build/docs`."""

from silo_state._version import VERSION

project = "silo-state"
release = VERSION
extensions = ["myst_parser"]
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
myst_heading_anchors = 4
