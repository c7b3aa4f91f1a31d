"""Quantities. Results are bare numbers, so all that go into one must be in the same unit."""

from typing import Any

from .kind import Meaning, Wrapper

UNIT = "unit"


def meaning(unit: object) -> Meaning | None:
    if unit is None or str(unit) in ("", "dimensionless"):
        return None
    return Meaning(UNIT, unit, f"is in {unit}", "convert them to one unit with .to(), or pass their bare numbers")


class Pint(Wrapper):
    def contents(self, value: Any) -> Any:
        return value.magnitude

    def meaning(self, value: Any) -> Meaning | None:
        return meaning(value.units)
