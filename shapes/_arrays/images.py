"""Pillow's images, whose numbers mean nothing without their mode and palette."""

from typing import Any

import numpy as np

from .kind import Kind, Meaning

REMEDY = 'bring them to one mode, as with .convert("RGB"), or pass np.asarray of each'


class Image(Kind):
    def source(self, value: Any, name: str) -> np.ndarray:
        if value.mode == "1":  # Pillow stores True as 255, which is no valid bool
            return np.asarray(value).view(np.uint8) != 0
        return np.asarray(value)

    def meaning(self, value: Any) -> Meaning | None:
        if value.mode in ("P", "PA"):
            return Meaning("palette", value.getpalette(), "has a palette of its own", REMEDY)
        bands = value.getbands()
        return Meaning(("bands", len(bands)), bands, f"has the mode {value.mode}", REMEDY) if len(bands) > 1 else None
