"""Measures the tables of docs/benchmarks.md: `python benchmarks/speed.py MEDIAPIPE_PYTHON`."""

import json
import subprocess
import sys

from doc_tables import markdown, processor, put

if __name__ == "__main__":
    command = [sys.executable, "-m", "meleye", "benchmark", "--json", "--mediapipe", sys.argv[1]]
    got = json.loads(subprocess.check_output(command))
    jobs = (
        ("a still, two eyes", "still", "still"),
        ("tracking two eyes", "tracking", "tracking"),
        ("faces in a still", "faces", "still"),
    )
    rows = [
        [job, *(f"{got[key]:.2f}" for key in (f"{ours}_ms", f"mediapipe_{theirs}_ms", f"{ours}_times_as_fast"))]
        for job, ours, theirs in jobs
    ]
    outside = f"{got['still_percent_outside_network']:.0f}% of a still's time is outside the network."
    table = markdown(["640×480", "meleye, ms", "MediaPipe, ms", "times as fast"], rows)
    put("benchmarks.md", "latency", f"{table}\n\nOn a virtual machine with two cores of an {processor()}. {outside}")

    rows = [
        ["`meleye detect`, one picture, from a cold start", "{cold_start_seconds:.2f} s, {cold_start_mb:.0f} MB"],
        ["3,000 JPEG files, one worker", "{one_worker_pictures_per_second:.0f} a second"],
        ["two workers", "{two_workers_pictures_per_second:.0f} a second, {two_workers_gain:.2f} times one"],
        ["peak memory after tracking 1,000 frames", "{peak_mb_after_1000_frames:.0f} MB"],
        ["after 20,000", "{peak_mb_after_20000_frames:.0f} MB"],
    ]
    put("benchmarks.md", "footprint", markdown(["", ""], rows).format(**got))

    names = [key.removesuffix("_found") for key in got if key.endswith("_found")]
    rows = [
        [
            name.replace("x", "×").replace("_eyes", " eyes in 1920×1080"),
            f"{got[f'{name}_found']:g}",
            f"{got[f'{name}_ms']:.1f}",
        ]
        for name in names
    ]
    put("benchmarks.md", "growth", markdown(["picture", "eyes found", "ms"], rows))
