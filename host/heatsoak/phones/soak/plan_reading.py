"""Makes a plan from the flags of `heatsoak soak`, or from a TOML file with the flags over it."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from heatsoak.phones.gatord.plan import LONGEST_S, CapturePlan, Rate
from heatsoak.phones.soak.fields import Existing, LocalPath, Mistake, Table, Word
from heatsoak.phones.soak.plan import Plan
from heatsoak.phones.soak.recipe import BELONGING, Recipe
from heatsoak.results.soak import SCENE_TAG, VARIANT_TAG
from heatsoak_agent.errors import HeatsoakError

FORMAT = 1
MOST_RUNS = 1000
_MOST_BYTES = 1 << 20
#: The build report has one set of rules for all of its cells.
_RULES = ("allow_crashes", "allow_hangs", "min_duration_s")
_MERGED = ("tags", "extras")
_FLAGS = {"tags": "--tag", "extras": "--extra", "script_args": "--script-arg", "command": "the command"}

Layer = Mapping[str, object]


class _Captures(Table):
    gatord: Existing | None = None
    duration_s: Annotated[int, Field(ge=1, le=LONGEST_S)] | None = None
    counters: Word | None = None
    rate: Rate | None = None
    keep: LocalPath | None = None


class _Outline(Table):
    """The keys that belong to the night as a whole. Any other at the top is a setting for every run."""

    version: int = FORMAT
    phones: list[Word] = Field(default_factory=list)
    repeats: Annotated[int, Field(ge=1, le=MOST_RUNS)] = 1
    wireless: bool = False
    notify: list[Word] = Field(default_factory=list)
    dashboard: Word | None = None
    baseline: Word | None = None
    captures: _Captures | None = None
    scenes: dict[Word, dict[str, object]] = Field(default_factory=dict)
    variants: dict[Word, dict[str, object]] = Field(default_factory=dict)


def single(flags: Layer, captures: CapturePlan) -> Plan:
    """One run on each phone, as the flags alone describe it."""
    try:
        recipe = Recipe.checked(flags, Path())
        recipe.check_whole()
    except Mistake as mistake:
        raise _of_a_flag(mistake) from None
    if recipe.command:  # an app's runs are told apart by its package
        recipe = recipe.model_copy(update={"tags": {SCENE_TAG: recipe.subject} | recipe.tags})
    key = (recipe.tags.get(SCENE_TAG, recipe.subject), recipe.tags.get(VARIANT_TAG, ""))
    if captures.triggers and not recipe.package:
        raise HeatsoakError("--capture-on needs --package: gatord profiles an app")
    return Plan(recipe.subject, {key: recipe}, captures)


def read(path: Path, flags: Layer, captures: CapturePlan) -> Plan:
    """`flags` stand over the file's top level, a scene over both, and a variant over a scene."""
    try:
        given = _chosen(Recipe.checked(flags, Path()))
    except Mistake as mistake:
        raise _of_a_flag(mistake) from None
    try:
        return _plan(_toml(path), path, given, captures)
    except Mistake as mistake:
        text = mistake.text.replace("a command after --", "a command")
        text = re.sub(r"(?<!\S)--([a-z][a-z-]+)", lambda flag: flag[1].replace("-", "_"), text)
        raise HeatsoakError(f"{path}: {'.'.join(mistake.key)}: {text}") from None


def _toml(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise HeatsoakError(f"{path}: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise HeatsoakError(f"{path}: a plan may have at most {_MOST_BYTES >> 20} MiB")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise HeatsoakError(f"{path}: a plan is TOML, which must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise HeatsoakError(f"{path}: not TOML: {error}") from None


def _plan(document: dict[str, object], path: Path, flags: Layer, captures: CapturePlan) -> Plan:
    if isinstance(version := document.get("version"), int) and version > FORMAT:
        raise Mistake(("version",), "this plan is for a newer heatsoak; upgrade this one")
    for key in ("scenes", "variants"):
        if isinstance(document.get(key), list):
            raise Mistake((key,), f"give each a table of its own, as [{key}.NAME]")
    own = {key: value for key, value in document.items() if key in _Outline.model_fields}
    outline = _Outline.checked(own, path.parent)
    if not outline.scenes:
        raise Mistake(("scenes",), "a plan needs at least one, as [scenes.NAME]")
    if (runs := len(outline.scenes) * max(1, len(outline.variants)) * outline.repeats) > MOST_RUNS:
        raise Mistake(("repeats",), f"each phone would have {runs} runs, and may have at most {MOST_RUNS}")
    top = _layer((), {key: value for key, value in document.items() if key not in own}, path.parent)
    scenes = {name: _layer(("scenes", name), table, path.parent) for name, table in outline.scenes.items()}
    variants = {name: _layer(("variants", name), table, path.parent) for name, table in outline.variants.items()}
    recipes = {
        (scene, variant): _recipe(
            {(): _over(top, flags), ("scenes", scene): scenes[scene], ("variants", variant): variants.get(variant, {})},
            {SCENE_TAG: scene} | ({VARIANT_TAG: variant} if variant else {}),
        )
        for scene in scenes
        for variant in variants or [""]
    }
    _check_builds(recipes)
    return Plan(
        *(path.stem, recipes, _captures(outline.captures, captures), outline.phones, outline.repeats),
        *(outline.wireless, outline.notify, outline.dashboard, outline.baseline),
        cool_and_hot=outline.captures is not None,
        from_file=True,
    )


def _layer(where: tuple[str, ...], table: Layer, folder: Path) -> Layer:
    if where and not re.fullmatch(r"[^\s,=]([^,=]{0,62}[^\s,=])?", where[-1]):
        raise Mistake(where, "a name must have 1 to 64 characters, and no comma or equals sign")
    if where and (misplaced := table.keys() & {*_Outline.model_fields, *_RULES}):
        raise Mistake((*where, min(misplaced)), "belongs at the top of the plan, before its first table")
    try:
        return _chosen(Recipe.checked(table, folder))
    except Mistake as mistake:
        raise Mistake((*where, *mistake.key), mistake.text) from None


def _chosen(recipe: Recipe) -> Layer:
    return {name: getattr(recipe, name) for name in recipe.model_fields_set}


def _over(lower: Layer, upper: Layer) -> dict[str, object]:
    merged = {**lower, **upper}
    for key in _MERGED:
        if isinstance(below := lower.get(key), dict) and isinstance(above := upper.get(key), dict):
            merged[key] = below | above
    return merged


def _recipe(layers: Mapping[tuple[str, ...], Layer], tags: dict[str, str]) -> Recipe:
    merged: dict[str, object] = {}
    for layer in (*layers.values(), {"tags": tags}):
        for subject, other in (("package", "command"), ("command", "package")):
            if subject in layer:  # so that one plan can hold both an app's scenes and benchmarks
                merged = {key: value for key, value in merged.items() if key not in (other, *BELONGING[other])}
        merged = _over(merged, layer)
    recipe = Recipe().model_copy(update=merged)
    try:
        recipe.check_whole()
        if recipe.duration_s < (least_s := recipe.rules.validity.min_duration_s):
            raise Mistake(("minutes",), f"every run would be too short to judge, since min_duration_s is {least_s:g}")
    except Mistake as mistake:
        # The key is named in the last table that set it, or else in its scene.
        setters = [where for where, layer in layers.items() if mistake.key and mistake.key[0] in layer]
        raise Mistake(
            (*(setters[-1] if setters else ("scenes", tags[SCENE_TAG])), *mistake.key), mistake.text
        ) from None
    return recipe


def _check_builds(recipes: Mapping[tuple[str, str], Recipe]) -> None:
    installed = {recipe.package for recipe in recipes.values() if recipe.apk}
    for (scene, variant), recipe in recipes.items():
        if recipe.package in installed and not recipe.apk:
            where = ("variants", variant) if variant else ("scenes", scene)
            raise Mistake((*where, "apk"), "is needed, or this would run whichever build was installed before it")


def _captures(table: _Captures | None, of_flags: CapturePlan) -> CapturePlan:
    if table is None:
        return of_flags
    gatord = table.gatord or of_flags.gatord
    if not (gatord and os.path.isfile(gatord)):
        raise Mistake(("captures", "gatord"), "name gatord's file here, with the flag, or in HEATSOAK_GATORD")
    return replace(
        of_flags,
        gatord=gatord,
        duration_s=table.duration_s or of_flags.duration_s,
        counters=table.counters or of_flags.counters,
        rate=table.rate or of_flags.rate,
        folder=table.keep or of_flags.folder,
    )


def _of_a_flag(mistake: Mistake) -> HeatsoakError:
    if not mistake.key or mistake.text.startswith(("--", "name either")):
        return HeatsoakError(mistake.text)
    return HeatsoakError(f"{_FLAGS.get(mistake.key[0], '--' + mistake.key[0].replace('_', '-'))}: {mistake.text}")
