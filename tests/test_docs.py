"""The manual's examples run as written, and print what it shows."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

from surefoot.cli import main

ROOT = Path(__file__).parents[1]
manual = runpy.run_path(str(ROOT / "docs" / "pages.py"))
each_page = pytest.mark.parametrize("page", manual["PAGES"], ids=lambda page: page.name)
NUMBER = re.compile(r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)")


def words_and_numbers(text):
    parts = NUMBER.split(re.sub(r"\d+ iterations", "iterations", text))  # tuning moves that count
    return " # ".join(parts[::2]).split(), [float(part.replace(",", "")) for part in parts[1::2]]


@each_page
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for example, printed in manual["run"](text):
        if example["shown"] is not None:
            words, numbers = words_and_numbers(example["shown"])
            # Last digits, and gaps near the rounding floor, differ between processors.
            close = pytest.approx(numbers, rel=0.02, abs=1e-5)
            assert words_and_numbers(printed) == (words, close), "python docs/pages.py renews it"
    for command in re.findall(r"(?:^|&& )surefoot (.*)", text, re.M):
        assert main(shlex.split(command, comments=True)) == 0


@each_page
def test_links(page):
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()


def test_the_notebook():
    cells = json.loads((ROOT / "examples" / "sample_complexity.ipynb").read_text())["cells"]
    names = {"__name__": "__main__"}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert names["found"].fits()["slope"].to_list() == pytest.approx([-0.5, -0.5], abs=0.25)


def test_the_bakery(capsys):
    runpy.run_path(str(ROOT / "examples" / "bakery.py"))
    assert "The first policy is better" in capsys.readouterr().out
