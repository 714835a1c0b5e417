"""A plan: the scenes and variants of a night, and the order in which a phone runs them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from heatsoak.analysis.gate import Rules
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.soak.checksums import checksum
from heatsoak.phones.soak.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    name: str
    #: By scene and variant. The variant is "" in a plan that has none.
    recipes: dict[tuple[str, str], Recipe]
    captures: CapturePlan
    #: Empty is every attached phone.
    serials: list[str] = field(default_factory=list)
    repeats: int = 1
    wireless: bool = False
    notify: list[str] = field(default_factory=list)
    dashboard: str | None = None
    baseline: str | None = None
    #: Whether each scene gets a cool and a hot capture, whatever `captures.triggers` adds.
    cool_and_hot: bool = False
    from_file: bool = False
    #: Where to write the night's build report.
    report: Path | None = None

    def order(self, phone_number: int) -> list[tuple[str, str, int]]:
        """Scene, variant and repeat. A scene's variants run back to back, forwards and backwards in turn.

        A room that drifts then favours each variant as often as it works against it, over repeats and over phones.
        """
        scenes, variants = (list(dict.fromkeys(names)) for names in zip(*self.recipes, strict=True))
        return [
            (scene, variant, repeat + 1)
            for repeat in range(self.repeats)
            for scene in scenes
            for variant in (variants[::-1] if (repeat + phone_number) % 2 else variants)
        ]

    @property
    def rules(self) -> Rules:
        return next(iter(self.recipes.values())).rules

    def digest(self) -> str:
        """Changes with anything that changes what is measured, the builds' contents included."""
        runs = [
            (key, recipe.model_dump_json(), [checksum(path) for path in (*recipe.apk, *recipe.files)])
            for key, recipe in self.recipes.items()
        ]
        return hashlib.sha256(repr((runs, sorted(self.serials), self.repeats)).encode()).hexdigest()[:16]
