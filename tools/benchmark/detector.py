"""A one-stage detector in the manner of YOLO, with the widths and depths of YOLOv8s."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 640
_CLASSES = 80
_BINS = 16  # In which each side of a box is predicted.


def _layer(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class Stage(nn.Module):
    """Half of the channels pass a chain of blocks, and every result along it is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int, adds: bool) -> None:
        super().__init__()
        half, self.adds = outputs // 2, adds
        self.enter = _layer(inputs, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(_layer(half, half, 3), _layer(half, half, 3)) for _ in range(depth)
        )
        self.leave = _layer((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Any:
        kept = list(self.enter(x).chunk(2, 1))
        for block in self.blocks:
            kept.append(kept[-1] + block(kept[-1]) if self.adds else block(kept[-1]))
        return self.leave(torch.cat(kept, 1))


class PoolPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter, self.leave = _layer(width, width // 2), _layer(2 * width, width)

    def forward(self, x: Tensor) -> Any:
        kept = [self.enter(x)]
        for _ in range(3):
            kept.append(functional.max_pool2d(kept[-1], 5, 1, 2))
        return self.leave(torch.cat(kept, 1))


def _branch(inputs: int, width: int, outputs: int) -> nn.Module:
    last = nn.Conv2d(width, outputs, 1)
    return nn.Sequential(_layer(inputs, width, 3), _layer(width, width, 3), last)


def _backbone_stage(width: int, depth: int) -> nn.Module:
    return nn.Sequential(_layer(width // 2, width, 3, 2), Stage(width, width, depth, True))


class Detector(nn.Module):
    """Gives four distances and a score for each class, at every place of three scales."""

    def __init__(self) -> None:
        super().__init__()
        stem = _layer(3, 32, 3, 2)
        self.fine = nn.Sequential(stem, _backbone_stage(64, 1), _backbone_stage(128, 2))
        self.middle = _backbone_stage(256, 2)
        self.coarse = nn.Sequential(_backbone_stage(512, 1), PoolPyramid(512))
        self.upward = nn.ModuleList([Stage(768, 256, 1, False), Stage(384, 128, 1, False)])
        self.shrink = nn.ModuleList(_layer(width, width, 3, 2) for width in (128, 256))
        self.downward = nn.ModuleList([Stage(384, 256, 1, False), Stage(768, 512, 1, False)])
        self.boxes = nn.ModuleList(_branch(width, 64, 4 * _BINS) for width in (128, 256, 512))
        self.scores = nn.ModuleList(_branch(width, 128, _CLASSES) for width in (128, 256, 512))
        self.register_buffer("bins", torch.linspace(0, 1, _BINS).reshape(1, _BINS, 1, 1))

    def forward(self, image: Tensor) -> Any:
        def enlarged(x: Tensor) -> Any:
            return functional.interpolate(x, scale_factor=2.0)

        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](torch.cat([enlarged(coarse), middle], 1))
        fine = self.upward[1](torch.cat([enlarged(middle), fine], 1))
        middle = self.downward[0](torch.cat([self.shrink[0](fine), middle], 1))
        coarse = self.downward[1](torch.cat([self.shrink[1](middle), coarse], 1))
        found = [
            torch.cat([boxes(x), scores(x)], 1).flatten(2)
            for x, boxes, scores in zip(
                (fine, middle, coarse), self.boxes, self.scores, strict=True
            )
        ]
        sides, classes = torch.cat(found, 2).split([4 * _BINS, _CLASSES], 1)
        shares = sides.reshape(sides.shape[0], 4, _BINS, -1).transpose(1, 2).softmax(1)
        return torch.cat([functional.conv2d(shares, self.bins).flatten(1, 2), classes.sigmoid()], 1)
