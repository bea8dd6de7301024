"""Following eyes, their lids and their rims through the frames of a video."""
