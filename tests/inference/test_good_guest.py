"""The library leaves the process that it runs in as it was."""

import subprocess
import sys

_WATCHED = """
import os, sys, warnings
import cv2, meleye, meleye.samples, PIL.Image
from meleye.inference import eye_detector, face_detector

def state():
    blocked = [name for name, module in sys.modules.items() if module is None]
    settings = PIL.Image.MAX_IMAGE_PIXELS, cv2.getNumThreads(), list(warnings.filters)
    return os.fstat(2)[:3], dict(os.environ), blocked, settings

def watch(frame, event, argument):
    if event == "call" and "meleye" in frame.f_code.co_filename and state() != before:
        changed.add(frame.f_code.co_name)

before, changed = state(), set()
sys.setprofile(watch)
meleye.EyeDetector()(meleye.samples.PHOTOGRAPH)
meleye.FaceDetector()(meleye.samples.PHOTOGRAPH)
sys.setprofile(None)
print(changed, state() == before)
"""


def test_detecting_changes_nothing_even_for_a_moment():
    done = subprocess.run([sys.executable, "-c", _WATCHED], capture_output=True, text=True)
    assert done.stdout == "set() True\n", done.stderr
