"""The two recipes for eye weights, as tables: the stages of each network, and how often each set is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from meleye.pipelines.augment import Augmentation
from meleye.training.settings import Stage

FINDER, MEL_YOLO, FAST, PAPERS = "eye_finder", "mel_yolo_extended", "mel_yolo_fast", "mel_yolo"
OPEN = "open"  # as a start: the shipped open weights of the same network
_GENTLER = Augmentation(infrared=0.24, grey=0.22, low_resolution=0.3)
_SETTLING = {"frozen_statistics": 1, "hard_negatives": True}
_stage = partial(Stage, batch_size=32, repeats=2, longest_epoch=1000)
_gentle = partial(_stage, augmentation=_GENTLER, weight_decay=0.01, **_SETTLING)


@dataclass(frozen=True)
class Recipe:
    """Shares are in about percent of the draws."""

    stages: Mapping[str, Sequence[Stage]]  # by network, in the order in which they are trained
    starts: Mapping[str, str]  # the network that one starts from; without any, random weights
    shares: Mapping[str, float]  # on which confidence is calibrated
    mining_shares: Mapping[str, float]
    mining_stage: int = 0  # of the finder, whose false proposals a MEL-YOLO first learns from
    is_free: bool = False  # for any use


def _open() -> Recipe:
    shares = {"sfhq": 30, "faker": 11, "interfaces": 4, "congress": 14, "fairface": 2}
    shares |= {"close_ups": 24, "turned": 8, "groups": 3, "no_eyes": 3, "clutter": 1}
    finder = shares | {"faker": 4, "fairface": 4, "close_ups": 22, "turned": 10, "groups": 14, "clutter": 2}
    mining = finder | {"close_ups": 6, "groups": 0, "no_eyes": 50, "clutter": 12}
    hard_views = {"close_ups": 13, "headsets": 8, "drivers": 8}  # once the easier ones are learnt
    more_glasses = replace(_GENTLER, frames=0.1, glare=0.5)
    stages = {
        FINDER: (
            _stage("learn", 36_000, (5e-3, 3e-4), finder, repeats=3),  # a batch takes three steps' time to make
            _stage("settle", 18_000, (1.2e-3, 1e-6), finder, repeats=3, **_SETTLING),
            _stage("hard_views", 6_000, (6e-4, 1e-6), finder | hard_views, repeats=3, **_SETTLING),
            _stage("polish", 3_000, (4e-4, 1e-6), finder | hard_views | {"headsets": 14}, repeats=3, **_SETTLING),
        ),
        MEL_YOLO: (
            _stage("learn", 14_000, (6e-3, 8e-4), shares, hard_negatives=True),
            _gentle("settle", 14_000, (1e-3, 1e-6), shares),
            _gentle("hard_views", 25_000, (1.5e-3, 1e-6), shares | hard_views),
            _gentle("polish", 4_000, (4e-4, 1e-6), shares | hard_views | {"drivers": 12}, augmentation=more_glasses),
        ),
        PAPERS: (_gentle("mish", 1_000, (2e-4, 1e-6), shares | hard_views),),
    }
    return Recipe(stages, {PAPERS: MEL_YOLO}, shares | hard_views, mining, is_free=True)


def _research() -> Recipe:
    """MEL-YOLO goes on from the open one. The finder starts afresh, as crowds take more steps than a CPU allows."""
    shares = {"helen": 26, "congress": 8, "generated": 5, "generated_cc0": 2, "studio": 9, "wider_faces": 5}
    shares |= {"masked": 3, "video_frames": 4, "nir_itmo": 4, "nir_meye": 3, "nir_mrl": 17, "rendered": 6}
    shares |= {"no_eyes": 1.5, "scenes": 2, "crowds": 7, "synthetic": 3}
    rendered = {"close_ups": 5, "headsets": 7, "turned": 3}  # the open recipe's
    finder = shares | {"helen": 10, "studio": 2, "wider_faces": 8, "masked": 6, "crowds": 22, "no_eyes": 3}
    # The crowds' eyes are placed too roughly to call a proposal beside one false.
    mining = finder | {"crowds": 0, "scenes": 60, "no_eyes": 10, "nir_mrl": 1, "synthetic": 0}
    # The lids of the first two sets are half published labels. The other portraits' are all model-labelled.
    published = shares | rendered | {"helen": 48, "studio": 12, "congress": 6, "generated": 4, "nir_mrl": 20}
    real = published | {"helen": 60, "nir_mrl": 36, "close_ups": 3, "turned": 2}
    plainer = replace(_GENTLER, infrared=0.16, grey=0.2, blink=0.08, cover=0.06, overexposure=0.1, low_resolution=0.2)
    stages = {
        FINDER: (
            Stage("learn", 18_000, (5e-3, 2e-4), finder, repeats=3),
            Stage("settle", 12_000, (8e-4, 1e-6), finder, batch_size=40, repeats=3, **_SETTLING),
            Stage("refine", 30_000, (4e-3, 4e-4), finder, hard_negatives=True),
            Stage("polish", 30_000, (5e-4, 1.3e-4), finder, **_SETTLING),
        ),
        MEL_YOLO: (
            _gentle("corpus", 64_000, (1.8e-3, 1e-6), published),
            _gentle("polish", 11_000, (3e-4, 1e-6), real, augmentation=plainer),
        ),
        FAST: (_gentle("upright", 500, (5e-5, 1e-6), real),),
        PAPERS: (_gentle("mish", 1_000, (2e-4, 1e-6), real),),
    }
    return Recipe(stages, {MEL_YOLO: OPEN, FAST: MEL_YOLO, PAPERS: FAST}, shares, mining, mining_stage=3)


RECIPES = {"open": _open(), "research": _research()}
