"""The Sphinx configuration. `make docs` builds the site in build/docs."""

import logging
from importlib import metadata

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

logging.getLogger("faiss").setLevel(logging.WARNING)  # the theme enables INFO on the root logger

project = "facecone"
release = metadata.version("facecone")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "facecone"
html_show_copyright = False
html_math_renderer = "mathml"


def write_mathml(translator: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    """Write a formula as MathML, which browsers render without a script or a web font."""
    if isinstance(node, nodes.math_block):
        translator.body.append(f"<p>{convert(node.astext(), display='block')}</p>")
    else:
        translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
