"""Eyes in 3D: a portrait is lifted onto its depth, given an eyeball, and ray-traced from any side.

Lengths are pixels of the lifted patch. x runs to the right, y down, and z away from the portrait's own camera.
"""
