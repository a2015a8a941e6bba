"""Usage: interface.py PACKAGE_FOLDER

Print what a Python program can depend on, a fact a line: names, the places and defaults of
arguments, and which are required.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "docs"))
from python_source import Package


def facts(name, member):
    yield f"{name} is a {member.kind}"
    # Python passes the arguments of a special method, so their names are free.
    if member.parameters is not None and not member.name.startswith("__"):
        named = [each for each in member.parameters + member.forwarded if each.name[0] != "*"]
        required = [each.name for each in named if each.default is None]
        yield f"{name} requires ({', '.join(required)})"
        for each in member.parameters:
            if each.name[0] == "*":
                yield f"{name} takes any {'keywords' if each.name[1] == '*' else 'arguments'}"
        for each in named:
            if each.position is not None:
                yield f"{name} takes argument {each.position + 1:02} as {each.name}"
            if each.by_keyword:
                yield f"{name} takes {each.name}={each.default or ''}"
    for inner in member.members:
        yield from facts(f"{name}.{inner.name}", inner)


if __name__ == "__main__":
    modules = Package(Path(sys.argv[1])).modules()
    print("\n".join(sorted({fact for module in modules for fact in facts(module.name, module)})))
