"""The table of docs/recipes.md, and its image recipe against a real model. test_docs.py runs the other examples."""

import re
from pathlib import Path

import numpy as np
import pytest

from unweave import kernels

cv2 = pytest.importorskip("cv2")
torch = pytest.importorskip("torch")

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
ROWS = [line.strip("| ").split(" | ") for line in PAGE.splitlines() if line.startswith("| ")][2:]


@pytest.mark.parametrize(("job", "theirs", "ours"), ROWS, ids=[row[0] for row in ROWS])
def test_both_sides_of_a_row_agree(rng, job, theirs, ours):
    frames = list(rng.integers(256, size=(2, 12, 20, 3), dtype="u1"))
    left, right = rng.uniform(-1.2, 1.2, (2, 100)).astype("f4")
    names = {
        "boxes": rng.random((10, 4)),
        "bgr": frames[0],
        "frames": frames,
        "left": left,
        "right": right,
        "pcm": rng.integers(-32768, 32768, (100, 2), dtype="i2"),
        "output": torch.from_numpy(rng.uniform(-0.2, 1.2, (2, 3, 8, 12)).astype("f4")),
        "features": torch.from_numpy(rng.random((2, 8, 3, 5), "f4")),
    }
    expected = eval(theirs.strip("`"), {"np": np, "cv2": cv2, "torch": torch, **names})
    obtained = eval("kernels." + ours.strip("`"), {"np": np, "kernels": kernels, **names})
    for got, want in zip(obtained, expected, strict=True):
        assert type(got) is type(want)
        np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


@pytest.mark.slow
def test_images_reach_resnet_as_from_its_own_processor():
    transformers, cbook, pillow = map(pytest.importorskip, ["transformers", "matplotlib.cbook", "PIL.Image"])
    recipe = {"np": np, "kernels": kernels}
    exec(re.search(r"## Images into a model.*?```python\n(.*?)```", PAGE, re.DOTALL)[1], recipe)
    images = [
        pillow.open(cbook.get_sample_data(name, asfileobj=False)).resize((224, 224))
        for name in ("grace_hopper.jpg", "Minduka_Present_Blue_Pack.png")
    ]
    processor = transformers.ConvNextImageProcessorPil.from_pretrained("microsoft/resnet-50")
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")

    ours = recipe["to_batch"](images)
    theirs = processor([image.convert("RGB") for image in images], do_resize=False, return_tensors="pt").pixel_values
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=0)
    with torch.no_grad():
        labels = [model(batch).logits.argmax(1).tolist() for batch in (ours, theirs)]
    assert labels[0] == labels[1] and "uniform" in model.config.id2label[labels[0][0]]
