"""Print docs/python-api.md, which is made from the docstrings of the Python package."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from python_source import Member, Package

PACKAGE = Path(__file__).resolve().parent.parent / "src/python/rankhop"
# The order in which a program meets them; any other name follows.
ORDER = "partition from_data World open Graph Attr Loader Sampler Batch NeighborLoader"
CODE = re.compile(
    r"(`[^`]*`|(?<![\w.\"])(?:[\w.]+\(\)|[\w.]*_\w+(?:\.\w+)*|None|True|False)(?![\w\"]))"
)


def prose(doc: str) -> str:
    """A docstring as Markdown. An indented paragraph is code, and stays as it is."""
    paragraphs = [
        text if text.startswith("    ") else CODE.sub(lambda code: f"`{code[0].strip('`')}`", text)
        for text in doc.split("\n\n")
    ]
    return "\n\n".join(paragraphs)


def signature(member: Member) -> str:
    words: list[str] = []
    given = member.parameters or []
    if member.forwarded:
        given = given[:-1] + member.forwarded
    for each, following in zip(given, [*given[1:], None], strict=False):
        if each.position is None and not any(word[0] == "*" for word in [*words, each.name]):
            words.append("*")
        words.append(each.name if each.default is None else f"{each.name}={each.default}")
        if not each.by_keyword and (following is None or following.by_keyword):
            words.append("/")
    returns = "" if member.returns in ("", "None", "Any") else f" -> {member.returns}"
    line = f"{member.name}({', '.join(words)}){returns}".replace("'", '"')
    return f"```py\n{textwrap.fill(line, 100, subsequent_indent='    ')}\n```"


def entry(owner: str, member: Member) -> Iterator[str]:
    yield f"### `{owner}.{member.name}`"
    if member.parameters is not None:
        yield signature(member)
    yield prose(member.doc)
    own = [each for each in member.members if not each.origin]
    values = [each for each in own if each.kind == "value" and each.doc]
    if values:
        rows = (f"| `{each.name}` | {prose(' '.join(each.doc.split()))} |" for each in values)
        yield "\n".join(["| Attribute | Meaning |\n| --- | --- |", *rows])
    for method in own:
        if method.kind == "function" and (method.doc or not method.name.startswith("__")):
            yield f"#### `{member.name}.{method.name}`"
            yield signature(method)
            yield prose(method.doc)
    if bare := [f"`{each.name}`" for each in own if each.kind == "value" and not each.doc]:
        yield f"Other attributes: {', '.join(bare)}."
    for origin in sorted({each.origin for each in member.members} - {""}):
        yield f"It also has the attributes and methods of [`{origin}`](#rankhop{origin.lower()})."


def page() -> Iterator[str]:
    yield "# Python reference"
    yield "<!-- Made from src/python by `python3 docs/make_python_api.py >docs/python-api.md`. -->"
    yield "[Python](python.md) shows how these are used, and lists the exceptions that they raise."
    for module in Package(PACKAGE).modules():
        yield f"## `{module.name}`"
        yield prose(module.doc)
        place = {name: index for index, name in enumerate(ORDER.split())}
        for member in sorted(module.members, key=lambda each: place.get(each.name, len(place))):
            yield from entry(module.name, member)


if __name__ == "__main__":
    print("\n\n".join(filter(None, page())))
