"""The site: `sphinx-build -W -c docs . site`, from the top of the repository.

Its source is the repository itself, so that every link works in both places. The contents, the
method table and the reference are added here, while the pages are read.
"""

import inspect
import re
import shutil
from pathlib import Path

import surefoot as sf
from surefoot.methods.table import LEGEND, LOWER_BOUNDS

project, release = "Surefoot", sf.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "site"]
myst_heading_anchors = 3

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Surefoot {release}"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False

# Members that one layer offers to another, and that users have no need of.
INTERNAL = (
    "admitted, by_position, cell_counts, cells, close_episode, ended, episode_start, fingerprint, "
    "from_joint, from_outcomes, from_stages, last_run, losses, meet, naming, of, outline, "
    "pair_values, robustness, single_radius, stage, stages, title, unit, unknown"
)
DATA = {
    "TABLE": "The rows above, as named tuples.",
    "BY_NAME": "Each problem's function, by its name on the command line.",
}
CALLS = {
    "solve": "`solve`",
    "learn": "`learn_offline`",
    "simulate": "`learn_from_simulator`",
    "explore": "`learn_online`",
    "federate": "`learn_federated`",
}
CASES = {
    "": "",
    "robust": ", under uncertainty",
    "game": ", in a game",
    "linear": ", with features",
}


def contents(readme):
    """The sidebar follows the README's tables, so a page that they leave out fails the build."""
    tables = re.findall(r"^\| (.+?) \|.*\n\|-.*\n((?:\| \[.*\n)+)", readme, re.M)
    for caption, rows in tables:
        pages = [
            f"{name} <{page}>" for name, page in re.findall(r"^\| \[(.+?)\]\((.+?)\)", rows, re.M)
        ]
        yield from ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]


def method_tables(_page):
    yield LEGEND
    for verb in dict.fromkeys(entry.verb for entry in sf.methods.TABLE):
        case, _, call = verb.rpartition(" ")
        rows = [
            (linked(entry), entry.paper, entry.rate, entry.burn_in, entry.memory)
            for entry in sf.methods.TABLE
            if entry.verb == verb
        ]
        if verb in LOWER_BOUNDS:
            rows.append(("*The lower bound*", *LOWER_BOUNDS[verb], "", ""))
        columns = zip(("Method", "Paper", "Rate", "Burn-in", "Memory"), *rows, strict=True)
        filled = [(head, "---", *cells) for head, *cells in columns if any(cells)]
        yield f"\n## {CALLS[call]}{CASES[case]}\n"
        for row in zip(*filled, strict=True):
            yield re.sub(r"\^(\d+)", r"<sup>\1</sup>", f"| {' | '.join(row)} |")
    yield from reference("Settings", sf.methods, sf.methods.__all__, members=False)


def linked(entry):
    name = f"[{entry.name}](#surefoot.methods.{entry.settings.__name__})"
    return name + f" ({entry.short})" * (entry.short != entry.name)


def api(_page):
    functions = [name for name in sf.__all__ if inspect.isfunction(getattr(sf, name))]
    classes = [name for name in sf.__all__ if inspect.isclass(getattr(sf, name))]
    errors = [name for name in classes if issubclass(getattr(sf, name), Exception)]
    yield from reference("Functions", sf, functions)
    yield from reference("Classes", sf, [name for name in classes if name not in errors])
    yield from reference("Errors", sf, errors, members=False)
    yield from reference("Problems", sf.problems, sf.problems.__all__)
    yield from reference("Features", sf.features, sf.features.__all__)


def reference(title, module, names, members=True):
    yield from [f"\n## {title}\n", f"In `{module.__name__}`.\n", "```{eval-rst}"]
    yield f".. currentmodule:: {module.__name__}\n"
    for name in sorted(names, key=str.lower):
        if inspect.isfunction(thing := getattr(module, name)):
            yield f".. autofunction:: {name}\n"
        elif inspect.isclass(thing):
            yield f".. autoclass:: {name}"
            if members:
                yield from ["   :members:", "   :undoc-members:", "   :inherited-members: tuple"]
                yield from ["   :special-members: __call__"] * ("__call__" in vars(thing))
                yield f"   :exclude-members: {INTERNAL}"
            yield ""
        else:
            yield f".. data:: {name}\n\n   {DATA[name]}\n"
    yield "```"


ADDED = {"README": contents, "docs/methods": method_tables, "docs/api": api}


def add_generated(_app, name, source):
    if name in ADDED:
        page = source[0].partition("<!-- The site replaces the rest. -->")[0]
        source[0] = "\n".join([page, *ADDED[name](page), ""])


def as_plain_text(_app, _kind, _name, _thing, _options, lines):
    """In a docstring, V* and |V| are mathematics, and only backticks are markup."""
    for number, line in enumerate(lines):
        lines[number] = re.sub(r"`[^`]*`|([*|])", lambda m: "\\" * bool(m[1]) + m[0], line)


def add_front_page(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_generated)
    app.connect("env-get-outdated", lambda *_: list(ADDED))
    app.connect("autodoc-process-docstring", as_plain_text, priority=400)  # before Napoleon
    app.connect("build-finished", add_front_page)
