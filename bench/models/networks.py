"""The networks, with random weights, and the loss that trains them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torchvision
from torch import Tensor, nn


def convolution(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv3d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class EncoderDecoder(nn.Module):
    """Segments a volume. The decoder unpools with the encoder's indices."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList([convolution(1, 16), convolution(16, 32)])
        self.bottom = convolution(32, 32)
        self.decoder = nn.ModuleList([convolution(32, 16), nn.Conv3d(16, 8, 1)])
        self.pool = nn.MaxPool3d(2, return_indices=True)
        self.unpool = nn.MaxUnpool3d(2)

    def forward(self, x: Tensor) -> Tensor:
        levels = []
        for layer in self.encoder:
            full = layer(x)
            x, indices = self.pool(full)
            levels.append((indices, full.shape))
        x = self.bottom(x)
        for layer, (indices, shape) in zip(self.decoder, reversed(levels), strict=True):
            x = layer(self.unpool(x, indices, output_size=shape))
        return x


def _from_timm(name: str) -> nn.Module:
    model: nn.Module = importlib.import_module("timm").create_model(name)
    return model


@dataclass(frozen=True)
class Network:
    build: Callable[[], nn.Module]
    item: tuple[int, ...] = (3, 224, 224)
    images_per_item: int = 1  # by which a batch is divided
    least_training_batch: int = 1

    def batch_shape(self, images: int) -> tuple[int, ...]:
        return (max(images // self.images_per_item, 1), *self.item)

    def layout(self, channels_last: bool) -> torch.memory_format:
        if not channels_last:
            return torch.contiguous_format
        return torch.channels_last if len(self.item) == 3 else torch.channels_last_3d


CLASSIFIERS = {
    "resnet18": Network(torchvision.models.resnet18),
    "resnet50d": Network(partial(_from_timm, "resnet50d")),
    "vgg11": Network(torchvision.models.vgg11),
    "squeezenet1_1": Network(torchvision.models.squeezenet1_1),
    "googlenet": Network(partial(torchvision.models.googlenet, init_weights=False)),
    "inception_v3": Network(
        partial(torchvision.models.inception_v3, init_weights=False),
        (3, 299, 299),
        least_training_batch=2,
    ),
    "poolformer_s12": Network(partial(_from_timm, "poolformer_s12")),
}
NETWORKS = CLASSIFIERS | {"encoder_decoder_3d": Network(EncoderDecoder, (1, 96, 96, 96), 64)}


def scores(model: nn.Module, x: Tensor) -> list[Tensor]:
    """The model's outputs: GoogLeNet and Inception have several while they train."""
    output = model(x)
    return list(output) if isinstance(output, tuple) else [output]


def loss(outputs: list[Tensor]) -> Tensor:
    """Cross entropy, where the right class is always the first."""
    return -torch.stack([output.log_softmax(1)[:, 0].mean() for output in outputs]).sum()
