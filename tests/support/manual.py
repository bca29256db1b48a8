"""The snippets of the manual, so that tests run what a reader would copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def snippets(page, language):
    """The fenced blocks of a page such as "docs/cache.md"."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks, f"{page} has no {language} block"
    return blocks
