"""The encoder of Prithvi-EO-2.0, with the parameter names of its official checkpoints.

The optional codes of time and place in the TL models are not used: pretraining dropped them at random.
"""

import pickle
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...jobs.errors import DownloadError, ModelError


class Variant(NamedTuple):
    width: int
    depth: int
    heads: int
    patch: int
    revision: str


VARIANTS = {
    "tiny-TL": Variant(192, 12, 3, 16, "335eadc2c45ad5abe7bd307223e1c48c5b60c41b"),
    "100M-TL": Variant(768, 12, 12, 16, "2c84e383194986040f883cc43d7869002c425e1b"),
    "300M": Variant(1024, 24, 16, 16, "9eb1b1102806593963daa333bcc491b1c6f8562f"),
    "300M-TL": Variant(1024, 24, 16, 16, "63adbd39c271da4c42f447e69b1a7c91a338cdc9"),
    "600M": Variant(1280, 32, 16, 14, "2a5cf6cedea1c0b31734021e2a5ac90082825414"),
    "600M-TL": Variant(1280, 32, 16, 14, "3d72adc6dfc4cc3862bf4f41da8c83db267193c9"),
}
# Of reflectance: blue, green, red, NIR, SWIR1, SWIR2.
MEAN = (0.1087, 0.1342, 0.1433, 0.2734, 0.1958, 0.1363)
STD = (0.2248, 0.2179, 0.2178, 0.1850, 0.1242, 0.1049)
_PRETRAINED_SIDE = 224


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)})
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.attn["qkv"](self.norm1(tokens)).reshape(*tokens.shape[:2], 3, self.heads, -1)
        attended = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4).unbind(0))
        tokens = tokens + self.attn["proj"](attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp["fc2"](functional.gelu(self.mlp["fc1"](self.norm2(tokens))))


class Prithvi(nn.Module):
    """Reads (chips, 6, dates, side, side) standardised reflectance."""

    def __init__(self, name: str, dates: int, side: int) -> None:
        super().__init__()
        width, depth, heads, patch, _ = VARIANTS[name]
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        size = (1, patch, patch)
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv3d(len(MEAN), width, size, size)})
        self.blocks = nn.ModuleList(_Block(width, heads) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        codes = _positions(width, dates, _PRETRAINED_SIDE // patch, side // patch)
        self.positions = nn.Buffer(codes, persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Each block's (chips, 1 + dates x rows x columns, width) tokens. The last are normalised."""
        tokens = self.patch_embed["proj"](images).flatten(2).transpose(1, 2) + self.positions
        layers = [torch.cat([self.cls_token.expand(tokens.shape[0], -1, -1), tokens], 1)]
        for block in self.blocks:
            layers.append(block(layers[-1]))
        return [*layers[1:-1], self.norm(layers[-1])]

    def load_checkpoint(self, path: Path) -> None:
        """Take the encoder's weights from an official file. Nothing in it is executed."""
        try:
            stored = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
            self.load_state_dict({name: stored[f"encoder.{name}"] for name in self.state_dict()})
        except (KeyError, TypeError, RuntimeError, OSError, pickle.UnpicklingError) as error:
            raise ModelError(
                f"{path} is damaged or is not this Prithvi-EO-2.0 model ({str(error)[:200]}). "
                "Download it again, or check PRITHVI."
            ) from error


def _positions(width: int, dates: int, pretrained: int, side: int) -> Tensor:
    def waves(count: int, size: int) -> Tensor:
        angles = torch.arange(count)[:, None] / 10_000 ** (torch.arange(size // 2).double() / (size // 2))
        return torch.cat([angles.sin(), angles.cos()], 1).float()

    across, along = waves(pretrained, 6 * width // 16), waves(dates, 4 * width // 16)
    parts = (across[None, None], across[None, :, None], along[:, None, None])
    codes = torch.cat([part.expand(dates, pretrained, pretrained, -1) for part in parts], 3)
    resized = functional.interpolate(codes.permute(0, 3, 1, 2), side, mode="bicubic", align_corners=True)
    return resized.permute(0, 2, 3, 1).reshape(1, -1, width)


def find_checkpoint(name: str, folder: str | None) -> Path:
    """The official file in the user's folder, or else from the model hub at a pinned revision."""
    file, repository = (
        f"Prithvi_EO_V2_{name.replace('-', '_')}.pt",
        f"ibm-nasa-geospatial/Prithvi-EO-2.0-{name}",
    )
    if folder:
        if not (Path(folder) / file).is_file():
            raise ModelError(f"PRITHVI_FOLDER {folder} has no {file}. Put that file there, or check PRITHVI.")
        return Path(folder) / file
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=VARIANTS[name].revision))
    except OSError as error:
        raise DownloadError(
            f"{file} could not be downloaded ({error.__cause__ or error}). Get it from "
            f"huggingface.co/{repository}, and set PRITHVI_FOLDER to its folder."
        ) from error
