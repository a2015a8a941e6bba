"""Usage: interface.py PACKAGE_FOLDER [RELEASED]

Print what a Python program can depend on, a fact a line: names, the places and defaults of
arguments, and which are required. Given a file of such facts, print those that no longer hold.
"""

import re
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


def holds(fact, offered):
    """An argument that was required may have gained a default."""
    name, requires, arguments = fact.partition(" requires ")
    if requires:
        now = (each.partition(requires) for each in offered)
        return any(own == name and names(rest) <= names(arguments) for own, _, rest in now)
    return fact in offered or (fact.endswith("=") and any(e.startswith(fact) for e in offered))


def names(text):
    return set(re.findall(r"\w+", text))


if __name__ == "__main__":
    modules = Package(Path(sys.argv[1])).modules()
    offered = {fact for module in modules for fact in facts(module.name, module)}
    if len(sys.argv) > 2:
        released = Path(sys.argv[2]).read_text().splitlines()
        sys.stdout.writelines(f"{fact}\n" for fact in released if not holds(fact, offered))
    else:
        print("\n".join(sorted(offered)))
