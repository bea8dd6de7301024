"""The repositories that the open weights learn from, and getting their pictures at a pinned commit."""

import fnmatch
import io
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

_LONGEST_PORTRAIT, _LONGEST_SCENE = 1024, 512  # pixels
_SMALLEST_TILE = 200
_SAME_PICTURE = 0.985  # the correlation of two thumbnails


@dataclass(frozen=True)
class Source:
    """One folder of pictures. docs/model_card.md credits each, with its terms."""

    repository: str  # on GitHub
    commit: str
    pattern: str  # of the files' paths
    has_faces: bool = True
    is_grids: bool = False  # each file is a sheet of portraits on black

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"


SOURCES = {
    "sfhq": Source(
        "SelfishGene/SFHQ-T2I-dataset", "a8064474a09cbcec27a498f5bf51ad08298ba47c", "figures/*.jpg", is_grids=True
    ),
    "faker": Source("faker-js/assets-person-portrait", "63aef57b5a839aebe3ad913ec7c76469aabbb6c5", "*male/512/*"),
    "interfaces": Source("cjdowner/interfaces", "2166b2273fd050699e112e95a251f0519cce58c3", "1000 x 1000/*"),
    "congress": Source("Hainish/congress-images-225x275", "20531e981f99cd8fd42023d3e71000582f2e04c2", "images/*"),
    "fairface": Source(
        "sfc-gh-amgupta/agent_commerce",
        "e3b8a7c30870aee90e4665110495585eb304222e",
        "beauty_analyzer/data/generated/images/faces/*",
    ),
    "animals": Source(
        "HongshuW/Preference-Data-Generation",
        "e60e6d56f0898d70b32b7493b12433676c4f49ab",
        "data/open-images-v7/train/data/*",
        has_faces=False,
    ),
    "fish": Source(
        "bert093/Pemrograman-Mobile-5-UAS",
        "4301190e7a76f23ae05717586dc404b85f30650d",
        "open-images-v7/validation/data/*",
        has_faces=False,
    ),
}


def fetch(source: Source, clones: Path) -> Path:
    """The clone of `source` in `clones`. Only a commit that it lacks is downloaded."""
    clone = clones / source.repository.replace("/", "+")
    if not clone.exists():
        subprocess.run(["git", "init", "--quiet", "--bare", clone], check=True)
    if subprocess.run(["git", "-C", clone, "cat-file", "-e", source.commit], capture_output=True).returncode:
        subprocess.run(["git", "-C", clone, "fetch", "--depth=1", source.url, source.commit], check=True)
    return clone


def pictures(source: Source, clone: Path) -> Iterator[tuple[str, np.ndarray]]:
    """A name and the BGR pixels of each picture, once however often it occurs."""
    longest, seen = _LONGEST_PORTRAIT if source.has_faces else _LONGEST_SCENE, np.zeros((0, 16 * 16))
    archive = subprocess.check_output(["git", "-C", clone, "archive", source.commit, source.pattern])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        members = [one for one in files if one.isfile() and fnmatch.fnmatchcase(one.name, source.pattern)]
        # The largest files first, so that the sharpest copy of a portrait is the one that is kept.
        for member in sorted(members, key=lambda one: (-one.size, one.name)):
            whole = cv2.imdecode(np.frombuffer(files.extractfile(member).read(), np.uint8), cv2.IMREAD_COLOR)
            if whole is None:
                continue
            stem = "_".join(Path(member.name).with_suffix("").parts[-3:]).replace(" ", "_")
            for number, pixels in enumerate(tiles(whole) if source.is_grids else [whole]):
                thumbnail = cv2.resize(pixels[..., 1], (16, 16), interpolation=cv2.INTER_AREA).ravel().astype(float)
                thumbnail = (thumbnail - thumbnail.mean()) / (16 * thumbnail.std() + 1e-6)
                if (seen @ thumbnail).max(initial=0) < _SAME_PICTURE:
                    seen, scale = np.vstack([seen, thumbnail]), min(1, longest / max(pixels.shape))
                    yield f"{stem}_{number:02}", cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA)


def tiles(sheet: np.ndarray) -> list[np.ndarray]:
    """The square pictures on a black `sheet`, in reading order. Opening the mask wipes out the captions."""
    mask = cv2.morphologyEx((sheet.max(2) > 3).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    found = [
        (y, x, height, width)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask, connectivity=4)[2][1:].tolist()
        if min(width, height) >= _SMALLEST_TILE and 0.75 < width / height < 1.33
    ]
    found.sort(key=lambda box: ((box[0] + box[2]) // _SMALLEST_TILE, box[1]))
    # A caption may cling to a picture's top.
    return [sheet[y + max(0, height - width) : y + height, x : x + width] for y, x, height, width in found]
