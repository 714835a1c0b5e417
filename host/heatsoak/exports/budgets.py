"""The budget table as a file for a game. CSV and Unreal's profiles are for one room and one length of session."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from heatsoak.exports.csv import as_text
from heatsoak.results.budgets import BudgetRow, BudgetTable, ModelBudgets, SceneBudgets
from heatsoak_agent.app.bench import is_workload
from heatsoak_agent.errors import HeatsoakError

CSV_VERSION = 1
#: The clients read the first seven and `version` by position. That is last, so that a line cut short has none.
COLUMNS = (
    *("model", "chip", "scene", "levels", "level", "start_level", "level_headroom", "headroom", "load_scale"),
    *("gpu_cycles_per_frame", "target_fps", "app", "ambient_c", "horizon_s", "provenance", "note", "version"),
)
_UNREAL_NOTE = """\
; Unreal takes the first rule that matches, and the engine's own rules match nearly every GPU. So these must come first:
; put !MatchProfile=ClearArray above them, and the engine's rules from BaseDeviceProfiles.ini below them."""


@dataclass(frozen=True)
class Tier:
    """What one scene gets on a model, or on any other phone with its chip."""

    model: ModelBudgets
    by_chip: bool
    app: str
    scene: SceneBudgets
    is_heaviest: bool
    row: BudgetRow
    #: How many other scenes get the same level. Which of them is the heaviest is within the table's error.
    rivals: int

    @property
    def notes(self) -> list[str]:
        return [*filter(None, [self.row.no_level]), *self.scene.caveats]

    @property
    def start_level(self) -> int | None:
        """That of the coolest room and the shortest session. A phone that starts cool can begin there."""
        return self.scene.budgets[0].level_to_play

    @property
    def name(self) -> str:
        return f"any other {self.model.chip}" if self.by_chip else self.model.id

    @property
    def headroom(self) -> float | None:
        """Each maker sets its own thresholds, so they say nothing of another phone with the same chip."""
        return None if self.by_chip or not self.model.headroom else self.model.headroom.value


def tiers(table: BudgetTable, ambient_c: float, minutes: float | None) -> Iterator[Tier]:
    """Every model, and then every chip. An app's first scene is its heaviest in that room."""
    by_id = {model.id: model for model in table.models}
    apps = [(model, False, app) for model in table.models for app in model.apps]
    apps += [(by_id[one.model], True, app) for one in table.chips for app in by_id[one.model].apps if app.id == one.app]
    for model, by_chip, app in apps:
        scenes = [(scene, _row(scene, ambient_c, minutes)) for scene in app.scenes]
        if (level := scenes[0][1].level_to_play) is not None:
            # A scene that leans on the CPU may be the heaviest only in a warm room.
            scenes.sort(key=lambda pair: level if pair[1].level_to_play is None else min(level, pair[1].level_to_play))
        alike = Counter(row.level for _, row in scenes)
        for scene, row in scenes:
            yield Tier(model, by_chip, app.id, scene, scene is scenes[0][0], row, alike[row.level] - 1)


def _row(scene: SceneBudgets, ambient_c: float, minutes: float | None) -> BudgetRow:
    horizon_s = None if minutes is None else 60 * minutes
    if row := next((one for one in scene.budgets if (one.ambient_c, one.horizon_s) == (ambient_c, horizon_s)), None):
        return row
    raise HeatsoakError("the table has rooms of 15, 20, 25, 30 and 35 °C, and sessions of 10 or 20 minutes")


def render(table: BudgetTable, kind: str, ambient_c: float, minutes: float | None) -> str:
    chosen = list(tiers(table, ambient_c, minutes))
    if kind == "json":
        return json.dumps(table.model_dump(mode="json"), indent=1) + "\n"
    # The built-in load has no level to ship, and a client would take its rows for those of a game with ten levels.
    if not (chosen := [tier for tier in chosen if not is_workload(tier.app)]):
        raise HeatsoakError("only the bench's load has run, and it has no level to ship; soak your own app")
    return {"csv": _csv, "unreal": _unreal}[kind](chosen, table.provenance)


def _csv(chosen: list[Tier], provenance: str) -> str:
    for levels in {tier.scene.levels for tier in chosen} - {None}:
        if len(apps := sorted({tier.app for tier in chosen if tier.scene.levels == levels})) > 1:
            raise HeatsoakError(
                f"a game could not find its own rows among apps with {levels} levels; choose one of {', '.join(apps)}"
            )
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for tier in chosen:
        scene, row = tier.scene, tier.row
        each = tier.headroom and " ".join(map(str, scene.level_headroom or ()))
        cells = (
            *("" if tier.by_chip else tier.model.id, tier.model.chip, scene.id, scene.levels, row.level),
            *(tier.start_level, each, tier.headroom, row.load_scale, row.gpu_cycles_per_frame, row.target_fps),
            *(tier.app, row.ambient_c, row.horizon_s, provenance, " ".join(tier.notes), CSV_VERSION),
        )
        writer.writerow(
            as_text(" ".join(cell.splitlines())) if cell and isinstance(cell, str) else cell for cell in cells
        )
    return text.getvalue()


def _unreal(chosen: list[Tier], provenance: str) -> str:
    if len(apps := sorted({tier.app for tier in chosen})) > 1:
        raise HeatsoakError(f"Unreal's profiles are for one app; choose one of {', '.join(apps)}")
    notes, rules = [f"; Quality tiers from heatsoak ({provenance}), for the heaviest scene."], []
    profiles: dict[str, tuple[str, dict[str, float | None]]] = {}
    for tier in (tier for tier in chosen if tier.is_heaviest):
        row, matched = tier.row, tier.model.chip if tier.by_chip else tier.model.id
        if (level := row.level_to_play) is None:
            notes.append(f"; No profile for {_quoted(tier.name)}: {row.no_level}")
            continue
        base = f"Heatsoak_Level{level}"
        if base not in profiles or row.target_fps:
            profiles[base] = ("Android", {"Level": level, "TargetFps": row.target_fps})
        name = "_".join(["Heatsoak", "Chip" if tier.by_chip else "Model", *re.findall("[A-Za-z0-9]+", str(matched))])
        while name.lower() in map(str.lower, profiles):
            name += "_"
        profiles[name] = (base, {"StartLevel": tier.start_level, "Headroom": tier.headroom})
        # SRC_Chipset is only what a project's own configrules.txt sets, while the engine always sets this variable.
        source, variable = ("SRC_ConfigRuleVar", "ro.soc.model|") if tier.by_chip else ("SRC_DeviceModel", "")
        match = f"SourceType={source},CompareType=CMP_Equal,MatchString={_quoted(f'{variable}{matched}')}"
        rules.append(f'+MatchProfile=(Profile="{name}",Match=(({match})))')
    sections = [
        notes,
        ["[DeviceProfiles]", *(f"+DeviceProfileNameAndTypes={name},Android" for name in profiles)],
        ["[/Script/AndroidDeviceProfileSelector.AndroidDeviceProfileMatchingRules]", _UNREAL_NOTE, *rules],
    ]
    for name, (base, values) in profiles.items():
        variables = (f"+CVars=heatsoak.{key}={value}" for key, value in values.items() if value is not None)
        sections.append([f"[{name} DeviceProfile]", "DeviceType=Android", f"BaseProfileName={base}", *variables])
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _quoted(text: str) -> str:
    """Unreal reads the same escapes as JSON has."""
    return json.dumps(text)
