"""The snippets of the manual, so that tests run what a reader would copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def _blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def snippets(page, language):
    """The fenced blocks of a page such as "docs/cache.md"."""
    blocks = _blocks(page, language)
    assert blocks, f"{page} has no {language} block"
    return blocks


def commands(*pages):
    """The lines of the pages' shell blocks, once each and without their comments."""
    lines = (line for page in pages for text in _blocks(page, "sh") for line in text.splitlines())
    return list(dict.fromkeys(line.split(" #")[0].strip() for line in lines))
