"""The teacher network: three stages of ConvNeXt-T (Liu et al., 2022) and a U-shaped decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.training.networks.compact import Conv, normalize_brightness

STAGE_CHANNELS, STAGE_DEPTHS = (96, 192, 384), (3, 3, 9)
MAX_DROP_RATE = 0.15
MAX_BRIGHTNESS = 8.0


class ChannelNorm(nn.LayerNorm):
    """Layer normalization over the channels of (B, C, H, W)."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        # Autocast would convert the activations to float32; the kernel accumulates in float32 regardless.
        with torch.autocast(x.device.type, enabled=False):
            weight, bias = self.weight.to(x.dtype), self.bias.to(x.dtype)
            x = functional.layer_norm(x.permute(0, 2, 3, 1), self.normalized_shape, weight, bias, self.eps)
        return x.permute(0, 3, 1, 2)


class Block(nn.Module):
    """A ConvNeXt block with stochastic depth. Attribute names match the pretrained checkpoint."""

    def __init__(self, channels: int, drop_rate: float) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(channels, channels, 7, padding=3, groups=channels)
        self.norm = ChannelNorm(channels)
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(channels, 4 * channels), "fc2": nn.Linear(4 * channels, channels)}
        )
        self.gamma = nn.Parameter(torch.full((channels,), 0.1))
        self.drop_rate = drop_rate

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv_dw(x)).permute(0, 2, 3, 1)
        y = self.mlp["fc2"](functional.gelu(self.mlp["fc1"](y))).permute(0, 3, 1, 2)
        scale = self.gamma.view(1, -1, 1, 1)
        if self.training:
            scale = scale * functional.dropout(scale.new_ones(len(x), 1, 1, 1), self.drop_rate)
        result: Tensor = x + y * scale.to(y.dtype)
        return result


class ConvNeXtUNet(nn.Module):
    """`width` scales all channels; the pretrained encoder requires 1."""

    stride = 32
    pretrained = "timm/convnext_tiny.in12k_ft_in1k"

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        c4, c8, c16, wide, medium, narrow = (max(8, round(n * width)) for n in (*STAGE_CHANNELS, 128, 64, 32))
        drop_rates = iter(torch.linspace(0, MAX_DROP_RATE, sum(STAGE_DEPTHS), device="cpu").tolist())
        downsampling = (
            nn.Sequential(nn.Conv2d(3, c4, 4, 4), ChannelNorm(c4)),
            nn.Sequential(ChannelNorm(c4), nn.Conv2d(c4, c8, 2, 2)),
            nn.Sequential(ChannelNorm(c8), nn.Conv2d(c8, c16, 2, 2)),
        )
        self.encoder = nn.ModuleList(
            nn.ModuleDict(
                {
                    "downsample": downsample,
                    "blocks": nn.Sequential(*(Block(channels, next(drop_rates)) for _ in range(depth))),
                }
            )
            for downsample, channels, depth in zip(downsampling, (c4, c8, c16), STAGE_DEPTHS, strict=True)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels) for channels in (c4, c8, c16))
        self.detail = nn.Sequential(Conv(3, narrow, 5, 2), Conv(narrow, narrow, 3))
        self.reduce_16 = Conv(c16, wide)
        self.decoder = nn.ModuleList(
            [
                nn.Sequential(Conv(wide + c8, wide), Conv(wide, wide, 3)),
                nn.Sequential(Conv(wide + c4, medium), Conv(medium, medium, 3), Conv(medium, narrow)),
                Conv(2 * narrow, narrow, 3),
            ]
        )
        self.head = nn.Conv2d(narrow, 4, 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3.0)  # The prior: few pixels are crack.

    def forward(self, rgb: Tensor) -> Tensor:
        skips = self._extract_features(normalize_brightness(rgb).clamp(max=MAX_BRIGHTNESS))
        x = self.reduce_16(skips.pop())
        for decode, skip in zip(self.decoder, reversed(skips), strict=True):
            x = decode(torch.cat([functional.interpolate(x, scale_factor=2).to(skip.dtype), skip], dim=1))
        return functional.pixel_shuffle(self.head(x), 2)

    def _extract_features(self, x: Tensor) -> list[Tensor]:
        """Return the features at strides 2, 4, 8 and 16."""
        skips = [self.detail(x)]
        for stage, norm in zip(self.encoder, self.norms, strict=True):
            for layer in stage.children():
                x = layer(x)
            skips.append(norm(x))
        return skips

    def load_encoder(self, weights: dict[str, Tensor]) -> None:
        """Load the pretrained stem and first three stages."""
        weights = {
            name.replace("stem.", "0.downsample.").removeprefix("stages."): tensor
            for name, tensor in weights.items()
        }
        self.encoder.load_state_dict({name: weights[name] for name in self.encoder.state_dict()})
