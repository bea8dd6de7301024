"""Measures the tables of docs/results.md: `python benchmarks/speed.py DATA PEERS_PYTHON`."""

import json
import subprocess
import sys
from pathlib import Path

from doc_tables import markdown, processor, put

if __name__ == "__main__":
    data, peers = map(Path, sys.argv[1:])
    val = data / "corpus/eyes/val"
    pictures = [val / "bioid", "--large", val / "london", "--nobody", val / "no_eyes"]
    infrared = ["--infrared", data / "formats/teyed/headset.mp4", "--pupil-detectors", peers]
    command = [sys.executable, "-m", "meleye", "benchmark", *pictures, *infrared, "--mediapipe", peers, "--json"]
    got = json.loads(subprocess.check_output(command))
    rows = [
        [
            name.replace("0x", "0×"),
            *(f"{row[key]:.2f}" for key in ("ms", "peer_ms", "times_as_fast")),
            *(f"{row[key]:.0f}" for key in ("found", "peer_found")),
        ]
        for name, row in got["speed"].items()
    ]
    table = markdown(["", "meleye, ms", "peer, ms", "times as fast", "found, %", "by the peer"], rows)
    put("results.md", "latency", f"{table}\n\nOn one core of an {processor()}.")

    rows = [
        ["`meleye detect`, one picture, from a cold start", "{cold_start_seconds:.2f} s, {cold_start_mb:.0f} MB"],
        ["3,000 JPEG files, one worker", "{one_worker_pictures_per_second:.0f} a second"],
        ["two workers", "{two_workers_pictures_per_second:.0f} a second, {two_workers_gain:.2f} times one"],
        ["peak memory after tracking 1,000 frames", "{peak_mb_after_1000_frames:.0f} MB"],
        ["after 20,000", "{peak_mb_after_20000_frames:.0f} MB"],
    ]
    put("results.md", "footprint", markdown(["", ""], rows).format(**got))

    names = [key.removesuffix("_found") for key in got if key.endswith("_found")]
    rows = [
        [
            name.replace("x", "×").replace("_eyes", " eyes in 1920×1080"),
            f"{got[f'{name}_found']:g}",
            f"{got[f'{name}_ms']:.1f}",
        ]
        for name in names
    ]
    put("results.md", "growth", markdown(["picture", "eyes found", "ms"], rows))
