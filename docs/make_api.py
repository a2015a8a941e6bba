"""Print docs/api.md, which is made from the comments of the public headers."""

import re
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
# The order in which a program meets them; any other header follows.
ORDER = (
    "base world graph schema lookup request sampler batch loader query results embedding topk "
    "builder call"
)
COMMENT = re.compile(r"/\*\*(?!<)(.*?)\*/", re.S)
CODE = re.compile(r"\b((?:rh|RH|MPI)_\w+(?:\(\))?|\w+_\w+|NULL)")


def prose(comment: str) -> str:
    """A comment as Markdown, with a list item for each parameter and for the result."""
    text = "\n".join(re.sub(r"^\s*\*?\s*", "", line) for line in comment.splitlines())
    text = CODE.sub(r"`\1`", text.replace("@file", "").strip())
    text = re.sub(r"@param\[([\w,]+)\] +`?(\w+)`? +", r"- `\2` (\1): ", text)
    text = re.sub(r"^Cost:", "- Cost:", text.replace("@return", "- Returns"), flags=re.M)
    text = re.sub(r"(?<![\w`])\*(\w+)", r"`*\1`", text)
    lead, *items = re.split(r"^- ", text, flags=re.M)
    listed = "\n".join("- " + "\n  ".join(item.strip().splitlines()) for item in items)
    return f"{lead.strip()}\n\n{listed}".strip()


def declarations(header: str) -> Iterator[tuple[str, str]]:
    """Each comment, which may be empty, with the code that it describes."""
    body = header.split('extern "C" {\n#endif\n')[1].rsplit("#ifdef __cplusplus", 1)[0]
    for block in re.split(r"\n\n(?=\S)", body.strip()):
        for piece in re.split(r"\n(?=/\*\*)", block):
            comment = COMMENT.match(piece)
            code = piece[comment.end() :].strip() if comment else piece
            if "#define RH_API" not in code:
                yield (prose(comment[1]) if comment else ""), code


def tidy(code: str) -> str:
    if "RH_API " in code:
        code = re.sub(r"^ {7}", "", code, flags=re.M).replace("RH_API ", "")
    return re.sub(r"/\*\*<?", "/*", code)


def name_of(code: str) -> str:
    bare = re.sub(r"/\*.*?\*/", "", code, flags=re.S)
    typedef = r"typedef (?:struct|enum) (\w+)|typedef [^(;]*\(\*(\w+)\)|typedef \w+ (\w+);"
    found = re.findall(rf"^(?:{typedef}|#define (\w+)|RH_API [^(]*?(\w+)\()", bare, re.M)
    return ", ".join(f"`{''.join(groups)}`" for groups in found)


def summary(header: str) -> str:
    return prose(COMMENT.findall(header)[0])


def page() -> Iterator[str]:
    known = ORDER.split()
    found = sorted(path.stem for path in INCLUDE.glob("rankhop/*.h"))
    names = known + [name for name in found if name not in known]
    headers = {name: (INCLUDE / f"rankhop/{name}.h").read_text() for name in names}
    yield "# C API reference"
    yield "<!-- Made from include/ by `python3 docs/make_api.py >docs/api.md`. -->"
    yield summary((INCLUDE / "rankhop.h").read_text())
    yield "`#include <rankhop.h>` gathers all of these:"
    yield "| Header | Subject |\n| --- | --- |\n" + "\n".join(
        f"| [{name}.h](#{name}h) | {' '.join(summary(text).split()).split('. ')[0].rstrip('.')} |"
        for name, text in headers.items()
    )
    for name, text in headers.items():
        yield f"## {name}.h"
        yield summary(text)
        for comment, code in declarations(text):
            yield f"### {name_of(code)}"
            yield f"```c\n{tidy(code)}\n```"
            yield comment


if __name__ == "__main__":
    print("\n\n".join(filter(None, page())))
