"""The layers of a run's settings: the defaults or the preset, the run file, and its `[[island]]` tables."""

from collections.abc import Mapping
from typing import Any

from ...base.errors import unknown
from ...base.validation import checked_arguments
from ...problems import Problem
from .defaults import default_archipelago, general
from .defaults.presets import preset_settings
from .overlay import island_tables, names_other_strategy, only, overlay, table_of
from .schema import GENERATIONAL_KEYS, RECIPE_KEYS, RunSettings

# Whoever sets one of these has chosen a search, and does not get the default archipelago.
CHOOSING_KEYS = (*GENERATIONAL_KEYS, "strategy", "island", "view")


def layered(table: Mapping[str, Any], problem: Problem) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The run's settings with the defaults under them, and a table for each recipe."""
    base = _archipelago(table, problem) or preset_settings(table["preset"], problem)
    has_topology = "topology" in table_of(table.get("migration", {}), "migration")
    if has_topology and table["preset"] == "default" and base.get("islands") == 1:
        base = base | {"islands": RunSettings.islands}  # for which the topology was written
    recipes = _recipe_tables(base, table)
    if all(map(names_other_strategy, recipes)):
        base = {"islands": len(recipes), "patience": general.PATIENCE} | base
        base.pop("generations", None)
    else:
        base = {"generations": general.GENERATIONS} | base
    if table.get("evaluations") or table.get("seconds") or table.get("patience") or "generations" in table:
        # A budget that the user gave is not cut short by a default.
        base = {key: value for key, value in base.items() if key not in ("generations", "evaluations", "patience")}
    return overlay(base, table), recipes


def _archipelago(table: Mapping[str, Any], problem: Problem) -> dict[str, Any] | None:
    if table["preset"] != "default" or only(table, CHOOSING_KEYS):
        return None
    run = checked_arguments(RunSettings, only(table, ("seed", "islands", "batch")), "")
    found = default_archipelago(problem, run["islands"] if "islands" in table else None, run["batch"] or 1)
    if found and "topology" in table_of(table.get("migration", {}), "migration") and found["islands"] != run["islands"]:
        # A topology was written for the usual number of islands, so the archipelago may not choose another.
        found = default_archipelago(problem, run["islands"], run["batch"] or 1)
    checks_noise = problem.calls_user_code and problem.checks_noise and not problem.has_residuals
    return found | {"checks_noise": True} if found and checks_noise else found


def _recipe_tables(base: Mapping[str, Any], table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each recipe in four layers: the preset, the preset's island, the run file, the run file's island."""
    bases, own = island_tables(base) or [{}], island_tables(table)
    for one in own:
        for key in one:
            if key not in RECIPE_KEYS:
                raise unknown("[[island]] setting", key, RECIPE_KEYS)
    tables = []
    for index, one in enumerate(own or [{}] * len(bases)):
        lower = overlay(only(base, RECIPE_KEYS), bases[index % len(bases)])
        if names_other_strategy(chosen := overlay(only(table, RECIPE_KEYS), one)):
            lower = only(lower, ("weights",))  # the rest describes another search
        elif names_other_strategy(overlay(lower, chosen)):
            # A problem whose default is a strategy also lists operators, for a user who names one instead.
            lower = {key: value for key, value in lower.items() if key not in GENERATIONAL_KEYS}
        tables.append(overlay(overlay(lower, only(table, RECIPE_KEYS)), one))
    return tables
