"""The two-sphere model of an eye: a flat iris, seen through a cornea that refracts."""

import math

import cv2
import numpy as np

from engine.camera import Camera, axes_along, direction, dot, meet_sphere, unit
from engine.shots import Shot
from meleye.core.measurements import Ellipse
from meleye.core.subpixel import soft_edge
from meleye.datasets.formats.common.fitting import fit_rim
from meleye.datasets.synthetic import smooth_noise

_CORNEA = 1.33  # its radius, in iris radii: 7.8 mm to 5.9
_IRIS_COLOURS = np.array(
    [[0.4, 0.5, 0.6], [0.42, 0.46, 0.34], [0.48, 0.33, 0.17], [0.27, 0.15, 0.08], [0.13, 0.08, 0.06]]
)
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)


class Eyeball:
    """Its `axes` are right, down and inward along the gaze."""

    RADIUS = 2.05  # in iris radii: 12 mm to 5.9

    def __init__(self, centre: np.ndarray, iris_radius: float, shot: Shot) -> None:
        self.centre, self.iris_radius, self.shot = centre, iris_radius, shot
        self.axes = axes_along(-direction(*(shot.gaze or (0, 0))))
        self.iris_centre = centre - self.axes[2] * iris_radius * math.sqrt(self.RADIUS**2 - 1)
        self.cornea_centre = self.iris_centre + self.axes[2] * iris_radius * math.sqrt(_CORNEA**2 - 1)

    def rims(self, camera: Camera) -> tuple[Ellipse | None, Ellipse | None]:
        """The pupil and the limbus in the picture, hidden parts included."""
        circle = self.iris_radius * np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) @ self.axes[:2]
        pupil = self._through_cornea(self.iris_centre + self.shot.dilation * circle, camera.place)
        return fit_rim(camera.project(pupil)), fit_rim(camera.project(self.iris_centre + circle))

    def _through_cornea(self, points: np.ndarray, viewer: np.ndarray) -> np.ndarray:
        """Where light from (n, 3) `points` leaves the cornea for `viewer`: by Fermat, on the quickest way."""
        shares = np.linspace(0, 1, 400)[:, None, None]
        spokes = unit(shares * unit(viewer - self.cornea_centre) + (1 - shares) * unit(points - self.cornea_centre))
        exits = self.cornea_centre + _CORNEA * self.iris_radius * spokes
        times = self.shot.refraction * np.linalg.norm(exits - points, axis=2) + np.linalg.norm(exits - viewer, axis=2)
        return exits[times.argmin(0), np.arange(len(points))]

    def shade(self, camera: Camera, rays: np.ndarray, lamp: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(rows, columns, 3) brightness along `rays`, where the sclera is about 1, and a glint far above that."""
        shot, radius, pixel = self.shot, self.iris_radius, camera.distance / camera.focal / self.iris_radius
        ball = meet_sphere(camera.place, rays, self.centre, self.RADIUS * radius)
        dome = meet_sphere(camera.place, rays, self.cornea_centre, _CORNEA * radius)
        normals = unit(dome - self.cornea_centre)
        # Snell's law.
        cos, ratio = -dot(rays, normals), 1 / shot.refraction
        bent = ratio * rays + (ratio * cos - np.sqrt(1 - ratio**2 * (1 - cos**2)))[..., None] * normals
        length = dot(self.iris_centre - dome, self.axes[2]) / np.maximum(dot(bent, self.axes[2]), 0.05)
        on_iris = ((dome + length[..., None] * bent - self.iris_centre) @ self.axes[:2].T / radius).astype(np.float32)
        reach, bearing = cv2.cartToPolar(*cv2.split(on_iris))

        texture = 1 + rng.uniform(0.02, 0.1) * smooth_noise(rng, (24, 160), (4, 0.8))
        texture += rng.uniform(0.02, 0.12) * smooth_noise(rng, (24, 160), (1.5, 2))
        texture *= 1 + rng.uniform(-0.4, 0.2) * np.linspace(0, 1, 24, dtype=np.float32)[:, None] ** 2
        rows = np.clip((reach - shot.dilation) / (1 - shot.dilation) * 23, 0, 23).astype(np.float32)
        fibres = cv2.remap(texture, bearing * np.float32(80 / np.pi), rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        iris = rng.uniform(0.3, 0.9) if shot.infrared else rng.choice(_IRIS_COLOURS) * rng.uniform(0.7, 1.2)
        pupil = np.mean(iris) * (rng.uniform(1.4, 2.2) if shot.bright_pupil else rng.uniform(0.03, 0.45))
        inner = fibres[..., None] * iris * np.ones(3)
        inner += soft_edge(shot.dilation - reach, pixel * rng.uniform(1, 2))[..., None] * (pupil - inner)

        facing = np.maximum(dot(unit(ball - self.centre), unit(lamp - self.centre)), 0)
        sclera = (1 - rng.uniform(0.15, 0.6) * (1 - facing))[..., None] * ([1] * 3 if shot.infrared else [1, 0.94, 0.9])
        # The limbus is where the rays that reach the plane of the iris unbent leave its disc.
        length = dot(self.iris_centre - camera.place, self.axes[2]) / dot(rays, self.axes[2])
        flat = np.linalg.norm(camera.place + length[..., None] * rays - self.iris_centre, axis=2) / radius
        cover = soft_edge(1 - flat, max(pixel, rng.uniform(0.05, 0.25)))
        mottle = cv2.resize(smooth_noise(rng, (12, 32), 0.8), cover.shape[::-1]) * rng.uniform(0, 0.06)
        colour = sclera * (1 + mottle[..., None]) * (1 - cover[..., None])
        colour += (cover * sclera[..., 0])[..., None] * inner

        spread = 0.3 if shot.glints < 3 else 0.7  # a headset has a ring of lamps
        for _ in range(shot.glints):
            halfway = unit(unit(unit(lamp - self.centre) + rng.normal(0, spread, 3)) + unit(camera.place - self.centre))
            spot = np.linalg.norm(normals - halfway, axis=2) / max(rng.uniform(0.02, 0.06), pixel / 2)
            colour += (6 * np.exp(-(np.minimum(spot, 9) ** 2)))[..., None]
        return colour.astype(np.float32)
