"""A random checkpoint in the official layout of Prithvi-EO-2.0-tiny-TL, since the real one is a download."""

import numpy as np
import torch

WIDTH, BLOCKS = 192, 12


def random_checkpoint():
    layers = {
        "norm1": (WIDTH,),
        "attn.qkv": (3 * WIDTH, WIDTH),
        "attn.proj": (WIDTH, WIDTH),
        "norm2": (WIDTH,),
        "mlp.fc1": (4 * WIDTH, WIDTH),
        "mlp.fc2": (WIDTH, 4 * WIDTH),
    }
    layers = {f"blocks.{block}.{name}": shape for block in range(BLOCKS) for name, shape in layers.items()}
    layers |= {"patch_embed.proj": (WIDTH, 6, 1, 16, 16), "norm": (WIDTH,)}
    shapes = {"cls_token": (1, 1, WIDTH), "pos_embed": (1, 1 + 4 * 14 * 14, WIDTH)}
    shapes |= {"temporal_embed_enc.scale": (1,), "location_embed_enc.scale": (1,)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    # NumPy keeps the stream of this older generator the same in every version.
    random = np.random.RandomState(0)
    state = {
        f"encoder.{name}": random.normal("norm" in name and name.endswith("weight"), 0.05, shape)
        for name, shape in shapes.items()
    }
    return {
        name: torch.tensor(value).float() for name, value in {**state, "decoder.mask_token": [0.0]}.items()
    }


def random_images(side):
    return torch.tensor(np.random.RandomState(1).normal(size=(1, 6, 4, side, side))).float()


def fingerprint(layers):
    """A few numbers from blocks 2 and 11."""
    return [round(layers[block][0, token, 7 * block].item(), 4) for block in (2, 11) for token in (0, 3, -1)]
