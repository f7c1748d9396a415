"""A small fully convolutional network that gives each 8 x 8 cell a scene point and a sampling weight.

Regressing coordinates outright takes a GPU's hours. Choosing among anchors spread over the scene is learned
far sooner, and blending the chosen anchor with its neighbours recovers the precision.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from consensac.errors import require

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")

STRIDE = 8
INLIER_PIXELS = 3.0  # at the network's own focal length
_WIDTH = 128
_NEIGHBOURS = 12


class Prediction(NamedTuple):
    points: torch.Tensor  # (B, cells, 3)
    log_weights: torch.Tensor  # (B, cells): the logarithm of a weight below 1
    log_anchors: torch.Tensor  # (B, cells, anchors): the log probability of each anchor


def cell_pixels(width: int, height: int) -> np.ndarray:
    """The homogeneous pixel that each prediction belongs to, (cells, 3)."""
    y, x = np.mgrid[:height:STRIDE, :width:STRIDE]
    return np.column_stack([x.ravel(), y.ravel(), np.ones(x.size)])


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> torch.nn.Module:
    convolution = torch.nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return torch.nn.Sequential(convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU(inplace=True))


class SceneNetwork(torch.nn.Module):
    def __init__(self, anchors: np.ndarray) -> None:
        super().__init__()
        nn = torch.nn
        self.anchors = nn.Parameter(torch.tensor(anchors, dtype=torch.float32), requires_grad=False)
        self.anchor_shifts = nn.Parameter(torch.zeros_like(self.anchors))
        nearest = torch.cdist(self.anchors, self.anchors).topk(min(_NEIGHBOURS, len(anchors)), largest=False)
        self.register_buffer("neighbours", nearest.indices)
        self.fine = nn.Sequential(
            _convolution(3, 16, stride=2),
            _convolution(16, 32, stride=2),
            _convolution(32, 64, stride=2),
            _convolution(64, 64),
        )
        self.context = nn.Sequential(_convolution(64, 96, stride=2), _convolution(96, 96))
        self.mix = nn.Sequential(_convolution(64 + 96, 192, 1), _convolution(192, _WIDTH, 1))
        self.choice = nn.Linear(_WIDTH, len(anchors))
        self.offset = nn.Linear(_WIDTH, 3)
        self.guidance = nn.Sequential(nn.Linear(_WIDTH + 2, 32), nn.ReLU(), nn.Linear(32, 1, bias=False))
        for parameter in (*self.offset.parameters(), self.guidance[-1].weight):
            nn.init.zeros_(parameter)

    def forward(self, images: torch.Tensor) -> Prediction:
        """`images` is (B, height, width, 3), with values from 0 to 255."""
        fine = self.fine((images.permute(0, 3, 1, 2) - 110.0) / 64)
        context = torch.nn.functional.interpolate(self.context(fine), scale_factor=2.0)
        joined = torch.cat([fine, context[..., : fine.shape[2], : fine.shape[3]]], 1)
        features = self.mix(joined).permute(0, 2, 3, 1).flatten(1, 2)
        log_anchors = self.choice(features).log_softmax(-1)
        top, chosen = log_anchors.detach().max(-1, keepdim=True)
        around = self.neighbours[chosen[..., 0]]
        log_around = log_anchors.gather(-1, around)
        places = torch.nn.functional.embedding(around, self.anchors + 0.05 * self.anchor_shifts)
        points = (log_around.softmax(-1)[..., None] * places).sum(-2) + 0.02 * self.offset(features)
        # As published, the guidance's noisy gradient stays out of the trunk.
        seen = torch.cat([features, 4 * top, 4 * log_around.logsumexp(-1, keepdim=True)], -1).detach()
        log_weights = torch.nn.functional.logsigmoid(self.guidance(seen)[..., 0])
        return Prediction(points, log_weights, log_anchors)
