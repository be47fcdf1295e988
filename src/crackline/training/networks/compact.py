"""RCC-Net's residual encoder, skip connections and attention, at a 200th of its cost."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

SUBPIXELS = 4
CELL_PX = 16
BRIGHTNESS_EPSILON, BRIGHTNESS_OFFSET = 0.02, 3.85
_ROW_WEIGHTS = (1 - ((torch.arange(CELL_PX)[:, None] + 0.5) / CELL_PX + 0.5 - torch.arange(3)).abs()).relu()
"""Linear interpolation weights of each row of a cell: the cell above, its own and the one below."""


@cache
def _get_row_weights(device: torch.device) -> Tensor:
    """Cached, because copying to a GPU in every step would synchronize with it."""
    with torch.inference_mode(False):
        return _ROW_WEIGHTS.to(device)


class Conv(nn.Module):
    """Convolution, batch norm and ReLU. Attribute names match the pretrained checkpoint."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.linear = linear

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn1(self.conv(x))
        return y if self.linear else y.relu_()


class Bottleneck(nn.Module):
    """An inverted bottleneck; residual unless it halves the size. A kernel size of 0 omits that layer."""

    def __init__(
        self,
        in_channels: int,
        mid_channels: int,
        out_channels: int,
        start_kernel: int,
        kernel: int,
        stride: int = 1,
    ) -> None:
        super().__init__()
        self.dw_start = (
            Conv(in_channels, in_channels, start_kernel, groups=in_channels, linear=True)
            if start_kernel
            else nn.Identity()
        )
        self.pw_exp = Conv(in_channels, mid_channels)
        self.dw_mid = (
            Conv(mid_channels, mid_channels, kernel, stride, groups=mid_channels) if kernel else nn.Identity()
        )
        self.pw_proj = Conv(mid_channels, out_channels, linear=True)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.residual else y


class WindowedAttention(nn.Module):
    """Squeeze and excitation that pools over 12 x 12 cells, so that its output is independent of tiling."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.MaxPool2d(4),
            nn.MaxPool2d(3, 1, 1),
            Conv(channels, channels // 4),
            nn.Conv2d(channels // 4, channels, 1),
            nn.Sigmoid(),
            nn.Upsample(scale_factor=4),
        )

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.gate(x)
        return x * gate


def normalize_brightness(rgb: Tensor) -> Tensor:
    """Divide each pixel by the mean of the surrounding 80 px, for invariance to exposure."""
    with torch.autocast(rgb.device.type, enabled=False):  # 16-bit floats would erase faint hairlines.
        return _divide_by_local_mean(rgb)


def _divide_by_local_mean(rgb: Tensor) -> Tensor:
    # Whole rows of interleaved colours, and a matrix product to interpolate down the columns: onnxruntime
    # runs this faster than pooling and resizing planes.
    batch, _, height, width = rgb.shape
    bands = rgb.permute(0, 2, 3, 1).reshape(batch, -1, CELL_PX, width * 3)
    cells = bands.sum(2).reshape(batch, 1, -1, width // CELL_PX, CELL_PX * 3).mean(4) / CELL_PX
    local_mean = functional.avg_pool2d(cells, 5, 1, 2, count_include_pad=False)
    gain = functional.pad(4 / (local_mean + BRIGHTNESS_EPSILON), (0, 0, 1, 1), "replicate")
    rows = functional.interpolate(gain, scale_factor=(1, CELL_PX * 3), mode="bilinear")[:, 0]
    neighbours = torch.stack([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]], dim=2)
    relative = bands * (_get_row_weights(rgb.device) @ neighbours) - BRIGHTNESS_OFFSET
    return relative.reshape(batch, height, width, 3).permute(0, 3, 1, 2)


class CompactNet(nn.Module):
    """The first stages of MobileNetV4-small and a thin decoder; `width` scales the decoder.

    Only brightness normalization runs at full resolution: the last layer predicts 4 x 4 pixels per cell.
    """

    stride = 32
    pretrained = "timm/mobilenetv4_conv_small.e2400_r224_in1k"

    def __init__(self, width: float = 1.0) -> None:
        super().__init__()
        coarse, fine = (16 * max(1, round(width * units)) for units in (3, 2))
        self.conv_stem = nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(32)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32)),
                nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64)),
                nn.Sequential(
                    Bottleneck(64, 192, 96, 5, 5, stride=2),
                    *(Bottleneck(96, 192, 96, 0, 3) for _ in range(4)),
                    Bottleneck(96, 384, 96, 3, 0),
                ),
            ]
        )
        self.upsample_16 = nn.Sequential(Conv(96, 64), nn.Upsample(scale_factor=2))
        self.decode_8 = nn.Sequential(WindowedAttention(128), Conv(128, coarse), Conv(coarse, coarse, 3))
        self.upsample_8 = nn.Sequential(Conv(coarse, fine, linear=True), nn.Upsample(scale_factor=2))
        self.skip_4 = Conv(32, fine, linear=True)
        self.decode_4 = Conv(fine, fine, 3)
        self.head = nn.Conv2d(fine, SUBPIXELS**2, 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3.0)  # The prior: few pixels are crack.

    def forward(self, rgb: Tensor) -> Tensor:
        features_4 = self.blocks[0](self.bn1(self.conv_stem(normalize_brightness(rgb))).relu_())
        features_8 = self.blocks[1](features_4)
        features_16 = self.blocks[2](features_8)
        x = self.decode_8(torch.cat([self.upsample_16(features_16), features_8], dim=1))
        x = self.decode_4((self.upsample_8(x) + self.skip_4(features_4)).relu_())
        return functional.pixel_shuffle(self.head(x), SUBPIXELS)

    def load_encoder(self, weights: dict[str, Tensor]) -> None:
        """Load the pretrained weights of the stages that this network has."""
        weights = {name.replace(".bn.", ".bn1."): tensor for name, tensor in weights.items()}
        state = self.state_dict()
        encoder = [name for name in state if name.startswith(("conv_stem.", "bn1.", "blocks."))]
        self.load_state_dict(state | {name: weights[name] for name in encoder})
