"""Painting what real sets have little of onto their pictures, with the labels changed to match."""
