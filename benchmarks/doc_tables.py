"""Putting measured tables into the docs, so that no figure is copied by hand."""

import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from meleye.io.files import writing

DOCS = Path(__file__).parents[1] / "docs"

# What the docs call the evaluation sets, by their folders.
TITLES = {
    "bioid": "webcam frames",
    "london": "studio portraits",
    "helen": "portraits in the wild",
    "strips": "strips of two eyes",
    "lone_eyes": "single eyes",
    "close_ups": "colour close-ups",
    "nir_headset": "infrared headset",
    "nir_itmo": "dark iris camera",
    "nir_mrl": "driver cameras",
    "no_eyes": "scenes without eyes",
}


def titled(text: str) -> str:
    return re.sub(rf"`?\b({'|'.join(TITLES)})\b`?", lambda name: TITLES[name[1]], text)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def put(page: str, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->` in a page of the docs."""
    before, rest = (DOCS / page).read_text("utf-8").split(f"<!-- {name} -->")
    after = rest.split("<!-- end -->", 1)[1]
    with writing(DOCS / page) as partial:
        partial.write_text(f"{before}<!-- {name} -->\n{titled(text)}\n<!-- end -->{after}", "utf-8")


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor()
