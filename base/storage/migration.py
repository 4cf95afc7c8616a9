"""Bringing a folder that an earlier release stored to today's format, once, when it is opened.

Nothing else in Skerry knows an old format. The upgraded files are first stored together in one archive, so an
upgrade that is cut short is finished by the next opening. A folder that cannot be written is upgraded in memory.
"""

import contextlib
import io
import json
import re
import tomllib
import zipfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tomli_w

from ..errors import SkerryError
from .checks import journal_entries, journal_line, manifest_digest, problem_key, short_digest
from .folder import FORMAT, DamagedFile, Folder, StorageError, json_bytes, parquet_bytes

Document = dict[str, Any]

STAGED = ".upgrade.zip"
MARKERS = ("run.toml", "study.json", "digest.json")  # the one that a folder has gives its format


def migrate(folder: Folder) -> None:
    """Make sure that what is read from the folder has today's format."""
    if not folder.durable or folder.stand_ins or not (_is_old(folder) or folder.exists(STAGED)):
        return
    if not (files := _upgraded_files(folder)):
        return
    if folder.is_local or folder.is_claimed:  # in an object store, nothing shows that an old release is still writing
        try:
            with folder.claimed():
                _store(folder, _upgraded_files(folder))  # as they are now that nobody else can write
            return
        except SkerryError:
            if folder.is_claimed:
                raise
    folder.stand_ins = files


def upgraded_settings(table: Mapping[str, Any], stored_format: int) -> Document:
    """A stored run file's table, without the keys that today's release lacks."""
    settings = _without_raw_bits(table)
    problem = settings.get("problem", {})
    # An identity names a panel after its file.
    if problem.get("name") in ("panel", "hpv", "hpv-lineages") or {"only_types", "as_group"} <= problem.keys():
        settings = _upgraded_panel(settings, stored_format)
    return _without_table_switches(settings)


def _without_table_switches(settings: Document) -> Document:
    problem = dict(settings.get("problem", {}))
    if not {"split_seed", "categorical"} <= problem.keys():  # which every built-in problem on a table has
        return settings
    for key in ("reading", "pruning", "exact_cuts", "early_stop", "marks_protection"):
        problem.pop(key, None)
    if problem.get("threshold") == "zero":
        problem["threshold"] = "auto" if problem.get("class_weight") or problem.get("model") == "tree" else 0.5
    return settings | {"problem": problem}


def _without_raw_bits(recipe: Mapping[str, Any]) -> Document:
    upgraded = dict(recipe)
    if isinstance(start := recipe.get("start"), dict):
        upgraded["start"] = {key: value for key, value in start.items() if key != "raw_bits"}
    if "island" in recipe:
        upgraded["island"] = list(map(_without_raw_bits, recipe["island"]))
    return upgraded


def _upgraded_panel(settings: Document, stored_format: int) -> Document:
    """`classic` becomes the options nearest to it, and a laboratory's search loses what was set for `fragments`."""
    problem, benchmark = dict(settings["problem"]), {"min_lanes": 1, "suppliers": ["any"]}
    problem |= {key: [problem[key]] for key in ("forward", "reverse") if isinstance(problem.get(key), str)}
    if problem.pop("classic", stored_format < 2):
        problem = benchmark | problem | {"suppliers": problem.get("suppliers") or ["any"]}
        if problem["name"] not in ("hpv", "hpv-lineages"):
            problem = ({} if "types" in problem else {"type_pattern": "(.*)"}) | problem | {"as_given": True}
    stated = (benchmark if problem["name"] == "hpv" else {}) | problem
    if stated.get("min_lanes") == 1 and re.search(r"(?i)\bany\b", str(stated.get("suppliers"))):
        return settings | {"problem": problem}
    return _without_fragments(settings) | {"problem": problem}


def _without_fragments(recipe: Document) -> Document:
    names = {key: value.get("name") for key, value in recipe.items() if isinstance(value, dict)}
    kept = {
        key: one for key, one in recipe.items() if key != "weights" and names.get(key) not in ("by_objective", "grid")
    }
    return kept | ({"island": list(map(_without_fragments, recipe["island"]))} if "island" in recipe else {})


def _upgrade_result(summary: Document, about: Document, stored_format: int) -> None:
    """`summary.json` and `problem.json`, or their copies in `interim.parquet`."""
    summary["format"] = FORMAT
    if "origin" in about:
        about["origin"] = _upgraded_origin(about["origin"], summary["problem"], stored_format)


def _upgraded_origin(origin: Document, problem_name: str, stored_format: int) -> Document:
    """What a run was made with. Only the digests of files can still be compared, and not those of functions."""
    return {
        "identity": _upgraded_identity(origin["identity"], problem_name, stored_format),
        "files": (origin.get("code") or {}).get("files", {}),
        "versions": origin.get("versions", []),
        "is_costly": origin.get("is_costly", False),
        "is_migrated": True,
        "began_migrated": True,
        "format": FORMAT,
    }


def _upgraded_identity(identity: Document, problem_name: str, stored_format: int) -> Document:
    named = identity["settings"] | {"problem": identity["settings"]["problem"] | {"name": problem_name}}
    settings = upgraded_settings(named, stored_format)
    del settings["problem"]["name"]
    problem = dict(identity["problem"])
    if "command" in problem:  # its words may hold a secret, so only the run file has them
        problem["command"] = short_digest(problem["command"].encode())
        settings["problem"].pop("command", None)
    return {"settings": settings, "problem": problem}


def _upgrade_checkpoint(manifest: Document, problem_name: str, stored_format: int) -> None:
    check = manifest.pop("check", None)
    if stored_format > 1 and check != manifest_digest(manifest):
        raise ValueError("damaged")
    manifest |= _upgraded_origin(manifest, problem_name, stored_format)
    # In format 1 every island did a round in every generation.
    counts = {"rounds": manifest["generation"] + 1, "last_round": manifest["generation"]}
    manifest.setdefault("islands", [counts] * len(manifest["evaluations"]))
    manifest.setdefault("notes", {})
    manifest.pop("code", None)
    is_kept = manifest.get("run_file") and problem_name != "command"
    manifest["run_file"] = _upgraded_run_file(manifest["run_file"]) if is_kept else ""
    manifest["check"] = manifest_digest(manifest)


def _upgraded_journal(content: bytes) -> bytes:
    """Format 2 had a line for each genome, which it knew only by a digest."""
    lines = []
    for entry in journal_entries(content):
        if "number" in entry:
            blocks = {key: {name: [row] for name, row in entry[key].items()} for key in ("constraints", "equalities")}
            entry = {key: [entry[key]] for key in ("objectives", "violation", "seconds")} | blocks | {
                "island": entry["island"], "numbers": [entry["number"]], "digests": [entry["genome"]],
                "extras": None if entry["extras"] is None else [entry["extras"]],
                "errors": [] if entry["error"] is None else [[0, entry["error"]]],
            }  # fmt: skip
        lines.append(journal_line(entry))
    return b"".join(lines)


def _upgrade_study(manifest: Document, stored_format: int) -> None:
    manifest["format"] = FORMAT
    probes, manifest["witnesses"] = manifest.pop("probes", {}), {}
    manifest.setdefault("earlier_versions", [])
    for record in manifest["configurations"]:
        own_format, name = record.pop("format", 1), record["settings"]["problem"]["name"]
        record |= {"files": (record.pop("code", None) or {}).get("files", {}), "is_migrated": True}
        record["settings"] = upgraded_settings(record["settings"], own_format) | {"format": FORMAT}
        answers = probes.get(problem_key(record["identity"]))
        record["identity"] = _upgraded_identity(record["identity"], name, own_format)
        if own_format < 2 and ".py:" in name:  # its digest was of another kind
            del record["identity"]["problem"]["code"]
        if answers:
            manifest["witnesses"][problem_key(record["identity"])] = {"values_of_drawn": answers}


def _upgrade_digest(digest: Document, stored_format: int) -> None:
    digest["format"] = FORMAT


def _upgraded_run_file(text: str) -> str:
    """A stored one, which in format 1 does not name its format."""
    table = tomllib.loads(text)
    stored_format = table.pop("format", 1)
    if stored_format >= FORMAT:
        return text
    return tomli_w.dumps({"format": FORMAT} | upgraded_settings(table, stored_format))


def _upgraded_files(folder: Folder) -> dict[str, bytes]:
    """By name, the new content of each file that changes. A damaged one is left for resuming to rebuild."""
    if folder.exists(STAGED):
        with zipfile.ZipFile(io.BytesIO(folder.read(STAGED))) as staged:
            return {name: staged.read(name) for name in staged.namelist()}
    files: dict[str, bytes] = {}

    def upgrade(name: str, change: Callable[[Document, int], None]) -> None:
        with _unless_damaged():
            document = folder.read_json(name)
            if document["format"] < FORMAT:
                change(document, document["format"])
                files[name] = json_bytes(document)

    def with_about(summary: Document, stored_format: int) -> None:
        about = folder.read_json("problem.json")
        _upgrade_result(summary, about, stored_format)
        files["problem.json"] = json_bytes(about)

    name = _problem_name(folder)
    upgrade("summary.json", with_about)
    with _unless_damaged():
        interim = folder.read_table("interim.parquet")
        summary, about = json.loads(interim.schema.metadata[b"result"])
        if summary["format"] < FORMAT:
            _upgrade_result(summary, about, summary["format"])
            result = json.dumps([summary, about])
            files["interim.parquet"] = parquet_bytes(interim.replace_schema_metadata({"result": result}))
    for file in folder.names("checkpoint"):
        if file.startswith("manifest-"):
            upgrade(f"checkpoint/{file}", lambda manifest, was: _upgrade_checkpoint(manifest, name, was))
    for file in folder.names("journal") if files else ():
        files[f"journal/{file}"] = _upgraded_journal(folder.read(f"journal/{file}"))
    upgrade("study.copy.json", _upgrade_study)
    upgrade("study.json", _upgrade_study)
    upgrade("digest.json", _upgrade_digest)
    for file in folder.names() if files or folder.exists("checkpoint") else ():
        if file == "run.toml" or re.fullmatch(r"best[-\d]*\.toml", file):
            with _unless_damaged():
                text = folder.read(file).decode()
                if (upgraded := _upgraded_run_file(text)) != text:
                    files[file] = upgraded.encode()
    return files


def _store(folder: Folder, files: dict[str, bytes]) -> None:
    if not files:
        return
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as staged:
        for name, content in files.items():
            staged.writestr(name, content)
    folder.write(STAGED, archive.getvalue())
    for name, content in files.items():
        folder.write(name, content)
    folder.remove(STAGED)


def _is_old(folder: Folder) -> bool:
    for name in filter(folder.exists, MARKERS):
        with _unless_damaged():
            if name != "run.toml":
                return bool(folder.read_json(name)["format"] < FORMAT)
            table = tomllib.loads(folder.read(name).decode())
            if "format" in table:  # else it is of format 1, or a user's own file in a folder that holds no run
                return bool(table["format"] < FORMAT)
    return any(map(folder.exists, ("checkpoint", "summary.json", "study.copy.json")))  # each says for itself


def _problem_name(folder: Folder) -> str:
    with _unless_damaged():
        return str(tomllib.loads(folder.read("run.toml").decode())["problem"]["name"])
    with _unless_damaged():
        return str(folder.read_json("summary.json")["problem"])
    return ""


@contextlib.contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        if isinstance(error, StorageError) and not isinstance(error, DamagedFile):  # that may pass
            raise
