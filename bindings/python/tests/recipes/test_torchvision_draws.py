"""What torchvision's transforms draw, where one image shows each drawn number."""

import numpy as np
import pytest
import torch
from comparing import (
    DRAWS,
    MOST_DISTANCE,
    PHOTOS,
    distance_of_distributions,
    ramp,
    run,
)
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

from feedline import Augment

RAMP = ramp(26, 35)
PHOTO = np.asarray(Image.fromarray(PHOTOS[0]).resize((24, 18)))
# No two of these give the same in either order.
STEPS = [v2.RandomInvert(1), v2.RandomSolarize(99, 1), v2.ColorJitter((0.5, 0.5))]

CASES = {
    "order": (PHOTO, v1.RandomOrder(STEPS)),
    "odds": (PHOTO, v2.RandomChoice(STEPS, [1, 6, 3])),
    "channels": (PHOTO, v2.RandomChannelPermutation()),
    "photometric": (PHOTO, v2.RandomPhotometricDistort(p=0.7)),
    "JPEG": (PHOTO, v2.JPEG((5, 12))),
    "sizes": (RAMP, v2.Compose([v2.RandomResize(12, 15), v2.CenterCrop(24)])),
    "crops of over 100%": (RAMP, v2.RandomResizedCrop(12, (0.8, 1.2))),
    "elastic": (RAMP, v2.ElasticTransform(30.0, 2.0, fill=90)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_spread_alike(name, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr("random.shuffle", np.random.default_rng(0).shuffle)
    image, transform = CASES[name]
    recipe = Augment.from_transform(v2.Compose([v2.ToImage(), transform]))
    ours = run(recipe.layout("nhwc"), image, count=DRAWS)

    tensor = torch.tensor(image).permute(2, 0, 1).contiguous()
    results = torch.stack([transform(tensor) for _ in range(DRAWS)])
    theirs = results.permute(0, 2, 3, 1).numpy()
    assert distance_of_distributions(ours, theirs, slack=2) < MOST_DISTANCE
