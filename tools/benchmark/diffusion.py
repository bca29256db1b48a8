"""The decoder of a latent diffusion model, with the sizes of Stable Diffusion's."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

LATENT_SHAPE = (4, 32, 32)
_WIDTHS = (512, 512, 256, 128)


def _layer(inputs: int, outputs: int) -> nn.Module:
    norm = nn.GroupNorm(32, inputs, eps=1e-6)
    return nn.Sequential(norm, nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_layer(inputs, outputs), _layer(outputs, outputs))
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Any:
        return self.shortcut(x) + self.body(x)


class PixelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, width, eps=1e-6)
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.leave = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Any:
        pixels = self.norm(x).flatten(2).transpose(1, 2)
        heads = [projection(pixels).unsqueeze(1) for projection in self.projections]
        mixed = self.leave(functional.scaled_dot_product_attention(*heads)[:, 0])
        return x + mixed.transpose(1, 2).reshape(x.shape)


class DiffusionDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = _WIDTHS[0]
        layers = [nn.Conv2d(LATENT_SHAPE[0], width, 3, padding=1), Residual(width, width)]
        layers += [PixelAttention(width), Residual(width, width)]
        for level, outputs in enumerate(_WIDTHS):
            if level > 0:
                layers += [nn.Upsample(scale_factor=2.0), nn.Conv2d(width, width, 3, padding=1)]
            layers += [Residual(inputs, outputs) for inputs in (width, outputs, outputs)]
            width = outputs
        self.layers = nn.Sequential(*layers, _layer(width, 3))

    def forward(self, latent: Tensor) -> Any:
        return self.layers(latent)
