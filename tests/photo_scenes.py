"""Generated pictures whose geometry is known."""

import cv2
import numpy as np


def texture(seed, size=(480, 360)):
    """Overlapping discs, boxes and strokes of many sizes: corners at every scale, as in a photograph."""
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(50, 200, (4, 6, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for radius in np.sort(3 + 3 * rng.pareto(1.6, size[0] * size[1] // 250).clip(max=14))[::-1]:
        centre, colour = rng.uniform(0, size), rng.integers(20, 215, 3).tolist()
        shape = centre + radius * rng.normal(size=(rng.integers(3, 6), 2))
        cv2.fillPoly(image, [shape.astype(np.int32)], colour, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 0.7)


def photographed(image, seed, gain=1.0):
    noise = np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return (image * np.float32(gain) + 1.5 * noise).round().clip(0, 255).astype(np.uint8)


def flat_views(subject, columns=3, rows=2, overlap=0.3, tilt=0.0, seed=0):
    """Overlapping views of a flat subject, and each one's homography to the subject."""
    rng = np.random.default_rng(seed)
    margin = np.array(subject.shape[1::-1]) * tilt / 2
    size = ((subject.shape[1::-1] - 2 * margin) / (np.array([columns, rows]) * (1 - overlap) + overlap)).astype(int)
    box = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * size)
    views, homographies = [], []
    for row, column in np.ndindex(rows, columns):
        seen = box + np.floor(margin + size * (1 - overlap) * [column, row]) + rng.uniform(-tilt, tilt, (4, 2)) * size
        homographies.append(cv2.getPerspectiveTransform(box, seen.astype(np.float32)))
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        views.append(cv2.warpPerspective(subject, homographies[-1], size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
    return views, homographies


def turned_view(world, yaw, pitch=0.0, roll=0.0, focal=300.0, size=(320, 240), distortion=0.0):
    """What a camera sees of an equirectangular picture. Angles are in degrees."""
    rotation = np.eye(3)
    for axis, angle in ((1, yaw), (0, pitch), (2, roll)):
        rotation = rotation @ cv2.Rodrigues(np.eye(3)[axis] * np.radians(angle))[0]
    points = np.stack(np.meshgrid(*(np.arange(side) - (side - 1) / 2 for side in size)), axis=-1)
    points /= 1 + distortion * np.sum(points**2, axis=-1, keepdims=True) / (np.hypot(*size) / 2) ** 2
    x, y, z = np.moveaxis(np.dstack([points, np.full(size[::-1], focal)]) @ rotation.T, -1, 0)
    u = (np.arctan2(x, z) / (2 * np.pi) + 0.5) * world.shape[1] - 0.5
    v = (np.arctan2(y, np.hypot(x, z)) / np.pi + 0.5) * world.shape[0] - 0.5
    return cv2.remap(world, u.astype(np.float32), v.astype(np.float32), cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def place(scene, picture, outline):
    """Paint a picture into a scene with its outer corners at `outline`, clockwise from the top left."""
    box = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * np.array(picture.shape[1::-1]) - 0.5)
    homography = cv2.getPerspectiveTransform(box, np.float32(outline))
    shrinking = np.sqrt(cv2.contourArea(box) / cv2.contourArea(np.float32(outline)))
    picture = cv2.GaussianBlur(picture, (0, 0), 0.4 * shrinking)
    mask = cv2.warpPerspective(np.ones(picture.shape[:2], np.float32), homography, scene.shape[1::-1])
    warped = cv2.warpPerspective(picture, homography, scene.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.blendLinear(warped, scene, mask, 1 - mask)


def stereo_pair(size=(400, 300)):
    """A rectified pair of a rolling surface."""
    left = texture(7, size)
    y, x = np.indices(size[::-1], np.float32)
    return left, cv2.remap(left, x + 14 + 9 * np.sin(x / 60) * np.cos(y / 50), y, cv2.INTER_CUBIC)


def knocked(image, degrees=1.0, down=5.0):
    """The image as a camera sees it that was turned about its axis and tipped."""
    motion = cv2.getRotationMatrix2D((np.array(image.shape[1::-1]) - 1) / 2, degrees, 1)
    motion[1, 2] += down
    return cv2.warpAffine(image, motion, image.shape[1::-1], flags=cv2.INTER_CUBIC)
