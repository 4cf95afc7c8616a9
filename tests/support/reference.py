"""Makes the manual's reference page from the code. `python reference.py` writes it."""

import inspect
import re
from pathlib import Path

import skerry
from skerry.cli.listing import listing
from skerry.islands import Front, Progress, Solution

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
OPENING = """# Reference

This page is made from the code. `help(skerry.evolve)` and `skerry list NAME` say more, and
[Run files](run-files.md) explains the keys that are not an operator's own.
A setting without a value is unset by default.
"""
ONLY_MADE = ("Binary", "Bits", "Choice", "Law", "Permutations", "Segments", "Variables")  # their members serve Skerry
FAMILIES = ("classify", "panel")  # problems that share their settings with others
GROUP_TITLES = {"start": "starts", "selection": "selections", "variation": "variations", "survival": "survivals"}


def signature(name, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    plain = inspect.Signature([one.replace(annotation=one.empty) for one in parameters])
    return f"`{name}{plain}`"


def described(thing):
    """A docstring in Markdown: its Args and Attributes become lists, and its Raises are left to `help`."""
    text = re.sub(r"\n {8,}", " ", inspect.cleandoc(thing.__doc__ or "").split("Raises:\n")[0])
    listed = re.compile(r"^(Args|Attributes):\n((?: {4}.*\n?)+)", re.MULTILINE)

    def as_list(found):
        items = re.sub(r"^ {4}([^:]+):", r"- `\1`:", found[2], flags=re.MULTILINE)
        return f"{found[1].replace('Args', 'Arguments')}:\n\n{items}"

    return listed.sub(as_list, text)


def member_lines(kind):
    for name, member in vars(kind).items():
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(function) and function.__doc__:
            is_attribute = hasattr(member, "fget") or hasattr(member, "func")
            label = f"`{name}`" if is_attribute else signature(name, getattr(kind, name))
            yield f"- {label}: {first_paragraph(function.__doc__)}"


def api_section(name, thing):
    is_made_by_users = not (name in ("Result", "Front", "Solution", "Progress", "Study", "Strategy") or "Error" in name)
    parts = [f"### {name}", signature(name, thing) if is_made_by_users else None, described(thing)]
    if inspect.isclass(thing) and name not in ONLY_MADE:
        parts.append("\n".join(member_lines(thing)))
    return "\n\n".join(part.strip() for part in parts if part)


def first_paragraph(text):
    return " ".join(inspect.cleandoc(text).split("\n\n")[0].split())


def settings_of(entry, entries):
    own, words = entry.defaults, []
    for head in (one for one in entries if one.name in FAMILIES and one is not entry):
        if len(own.items() & head.defaults.items()) > 5:
            words, own = [f"most of `{head.name}`'s"], {k: v for k, v in own.items() if head.defaults.get(k) != v}
    return ", ".join(words + [f"`{key}`" + f" {value}" * (value != "unset") for key, value in own.items()])


def names_section(group, entries):
    lines = [
        f"### The {GROUP_TITLES.get(group, group)}",
        "",
        "| Name | What it is | Settings and defaults |",
        "| --- | --- | --- |",
    ]
    for entry in entries:
        named = " and ".join(entry.spaces).replace("Reals and Integers and Variables", "Box").replace("Box", "numbers")
        spaces = f" For {named}." if named else ""
        cells = f"`{entry.name}`", first_paragraph(entry.description) + spaces, settings_of(entry, entries)
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def text():
    public = {name: getattr(skerry, name) for name in skerry.__all__}
    public |= {"Front": Front, "Progress": Progress, "Solution": Solution}
    api = [api_section(name, public[name]) for name in sorted(public, key=lambda name: (name[0].isupper(), name))]
    names = [names_section(group, entries) for group, entries in listing().items()]
    return "\n\n".join([OPENING.strip(), "## Python", *api, "## Names in run files", *names]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
