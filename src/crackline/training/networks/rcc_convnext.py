"""RCC-Net's attention decoder on a ConvNeXt-T encoder: the network of recipes/deepcrack.toml."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.training.networks.convnext import ConvNeXtUNet
from crackline.training.networks.layers import normalize_imagenet, upsample_bilinear
from crackline.training.networks.unet import SqueezeExcite


class RCCConvNeXt(ConvNeXtUNet):
    """Outside training, the output is the mean of four flipped views; two, at half size, fill wide cracks.

    Unlike its base class it does not normalize brightness locally, which flattens the inside of wide cracks.
    """

    def __init__(self, width: float = 1.0) -> None:
        super().__init__(width)
        first_layers = (
            next(layer for layer in block.modules() if isinstance(layer, nn.Conv2d)) for block in self.decoder
        )
        self.attention = nn.ModuleList(SqueezeExcite(layer.in_channels) for layer in first_layers)

    def forward(self, rgb: Tensor) -> Tensor:
        x = normalize_imagenet(rgb)
        if self.training:
            return self._compute_logits(x)
        half_x = functional.avg_pool2d(x, 2)
        full = (self._compute_logits(x) + self._compute_flipped(x, 2, 3)) / 2
        half = upsample_bilinear((self._compute_flipped(half_x, 2) + self._compute_flipped(half_x, 3)) / 2, 2)
        probability = ((full.sigmoid() + half.sigmoid()) / 2).clamp(1e-6, 1 - 1e-6)
        return (probability / (1 - probability)).log()

    def _compute_flipped(self, x: Tensor, *axes: int) -> Tensor:
        return self._compute_logits(x.flip(axes)).flip(axes)

    def _compute_logits(self, x: Tensor) -> Tensor:
        skips = self._extract_features(x)
        x = self.reduce_16(skips.pop())
        for attend, decode, skip in zip(self.attention, self.decoder, reversed(skips), strict=True):
            x = decode(attend(torch.cat([upsample_bilinear(x, 2).to(skip.dtype), skip], dim=1)))
        return functional.pixel_shuffle(self.head(x), 2)
