"""A pinhole camera, and where its rays meet a surface or a sphere."""

import math

import cv2
import numpy as np

_STEPS = 48  # along each ray


def direction(yaw: float, pitch: float) -> np.ndarray:
    """(3,) from the head outward, for angles in degrees."""
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    return np.array([math.sin(yaw) * math.cos(pitch), -math.sin(pitch), -math.cos(yaw) * math.cos(pitch)])


def axes_along(forward: np.ndarray) -> np.ndarray:
    """(3, 3) unit rows: right, down and `forward`, with no roll."""
    right = unit(np.cross([0, 1, 0], forward))
    return np.array([right, np.cross(forward, right), forward])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors))[..., None]


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)


def sample(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A picture's `values` at the x and y of (rows, columns, 2 or 3) `places`."""
    grid = np.ascontiguousarray(places[..., :2] - 0.5, np.float32)
    return cv2.remap(values, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class Camera:
    """It looks at `target` from `distance`, where one unit spans `scale` of its pixels."""

    def __init__(
        self, target: np.ndarray, angles: tuple[float, float], distance: float, scale: float, size: tuple[int, int]
    ) -> None:
        self.axes, self.place = axes_along(-direction(*angles)), target + distance * direction(*angles)
        self.distance, self.focal, self.size = distance, scale * distance, size
        x, y = np.meshgrid(*((np.arange(side) + 0.5 - side / 2) / self.focal for side in size))
        self.rays = unit(np.dstack([x, y, np.ones_like(x)]) @ self.axes).astype(np.float32)  # (height, width, 3)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points to (..., 2) pixels."""
        seen = (points - self.place) @ self.axes.T
        return self.focal * seen[..., :2] / seen[..., 2:] + np.divide(self.size, 2)

    def meet_surface(self, depth: np.ndarray, reach: float) -> np.ndarray:
        """(height, width) lengths of the rays up to a `depth` map, looked for within `reach` of the target.

        A surface is smooth, so every second ray is enough.
        """
        rays, origin = cv2.resize(self.rays, None, fx=0.5, fy=0.5), self.place.astype(np.float32)
        lengths = np.linspace(max(self.distance - reach, self.distance / 3), self.distance + reach, _STEPS, dtype="f4")
        x, y, z = (origin[axis] + lengths[:, None] * rays[..., axis].ravel() for axis in range(3))
        beyond = z - cv2.remap(depth, x - 0.5, y - 0.5, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        beyond[0], beyond[-1] = np.minimum(beyond[0], -1e-3), np.maximum(beyond[-1], 1e-3)
        first, each = (beyond > 0).argmax(0), np.arange(beyond.shape[1])
        after, before = beyond[first, each], beyond[first - 1, each]
        found = lengths[first] - (lengths[1] - lengths[0]) * after / (after - before)
        return cv2.resize(found.reshape(rays.shape[:2]), self.size)


def meet_sphere(origin: np.ndarray, rays: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """(..., 3) places where unit `rays` enter a sphere, or for those that miss it, pass closest."""
    along = dot(rays, centre - origin)
    inside = radius**2 - dot(centre - origin, centre - origin) + along**2
    return origin + (along - np.sqrt(np.maximum(inside, 0)))[..., None] * rays
