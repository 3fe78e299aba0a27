"""Reads and writes the profiles, each of which is stored as its differences from the one before."""

import json
from pathlib import Path
from typing import Any

Profile = dict[str, Any]

FORMAT = 2
FOLDER = Path(__file__).resolve().parents[3] / "rules" / "releases"


def version(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def patched(old: Any, patch: Any) -> Any:
    if isinstance(old, dict) and isinstance(patch, dict):
        merged = old | {key: patched(old.get(key), item) for key, item in patch.items()}
        return {key: item for key, item in merged.items() if item is not None}
    if isinstance(old, list) and isinstance(patch, list):
        gained, lost = ({item[1:] for item in patch if item[0] == sign} for sign in "+-")
        return sorted(set(old) - lost | gained)
    return patch


def difference(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        keys = [*new, *sorted(old.keys() - new.keys())]
        return {k: difference(old.get(k), new.get(k)) for k in keys if old.get(k) != new.get(k)}
    if isinstance(old, list) and isinstance(new, list):
        lost, gained = sorted(set(old) - set(new)), sorted(set(new) - set(old))
        return [f"-{item}" for item in lost] + [f"+{item}" for item in gained]
    return new


def in_order(value: Any) -> Any:
    """Every list in a profile is a set."""
    if isinstance(value, dict):
        return {key: in_order(item) for key, item in value.items()}
    return sorted(set(value)) if isinstance(value, list) else value


def load(folder: Path = FOLDER) -> dict[str, Profile]:
    """The whole profile of each release, oldest first."""
    profiles: dict[str, Profile] = {}
    for path in sorted(folder.glob("*.json"), key=lambda path: version(path.stem)):
        stored = json.loads(path.read_text())
        base = profiles[stored.pop("base")] if "base" in stored else {}
        profiles[stored["release"]] = patched(base, stored)
    return profiles


def render(profile: Profile) -> str:
    """JSON with one line for each module, class and operator."""

    def field(value: object) -> str:
        if not isinstance(value, dict) or not value:
            return json.dumps(value)
        lines = (f"  {json.dumps(key)}: {json.dumps(item)}" for key, item in sorted(value.items()))
        return "{\n" + ",\n".join(lines) + "\n }"

    return "{\n" + ",\n".join(f' "{key}": {field(item)}' for key, item in profile.items()) + "\n}"


def save(profiles: dict[str, Profile], folder: Path = FOLDER) -> None:
    before: Profile = {}
    for release in sorted(profiles, key=version):
        profile = in_order(profiles[release])
        head = {"format": FORMAT, "release": release, "method": profile["method"]}
        if before:
            head["base"] = before["release"]
        (folder / f"{release}.json").write_text(render(head | difference(before, profile)) + "\n")
        before = profile
