"""Run the manual's examples. `python docs/pages.py [PAGE ...]` renews their output and pictures.

A page's `python` blocks run in order, in a folder that holds a copy of `examples/`. A `text` block
straight after one is what it prints. Blocks fenced as `py` are not run.
"""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"```python\n(?P<code>.*?)```(?:\n\n```text\n(?P<shown>.*?)```)?", re.S)
STATED = re.compile(r"^(\S.*?)  # ('[^']*')$", re.M)  # result.policy("worn")  # 'service'


def run(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each example, and what it printed."""
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        with redirect_stdout(io.StringIO()) as printed:
            exec(STATED.sub(r"assert (\1) == \2", example["code"]), names)
        yield example, printed.getvalue()


def renew(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for example, printed in reversed(list(run(text))):
            if example["shown"] is not None:
                text = text[: example.start("shown")] + printed + text[example.end("shown") :]
        for picture in re.findall(r"\]\((\S*pictures/\S+\.png)\)", text):
            shutil.copy(Path(picture).name, page.parent / picture)
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        renew(page)
