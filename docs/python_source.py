"""The public interface of the Python package, read from its source. Nothing is imported, so it
needs neither the C library nor torch."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Users get these from a call, and never make one.
NOT_CONSTRUCTED = ("Batch", "Future", "Graph")
# The functions whose keyword-only parameters a constructor takes through its **.
_PYG = ("_PyGLoader._create", "_loader_options", "Loader.__init__", "Plan.__init__")
FORWARDED = {
    "Sampler": ("Plan.__init__",),
    "Loader": ("Plan.__init__",),
    "NeighborLoader": _PYG,
    "LinkNeighborLoader": _PYG,
}


@dataclass(frozen=True)
class Parameter:
    name: str  # With its stars, if it has any.
    default: str | None
    position: int | None = None  # None if it is given by keyword only.
    by_keyword: bool = True


@dataclass
class Member:
    """A class, a function, or a value such as an attribute or a property."""

    name: str
    kind: str
    doc: str
    parameters: list[Parameter] | None = None
    forwarded: list[Parameter] = field(default_factory=list)
    returns: str = ""
    members: list["Member"] = field(default_factory=list)
    #: The public class that it is inherited from, if any.
    origin: str = ""


def parameters(function: ast.FunctionDef, is_method: bool) -> list[Parameter]:
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + [*map(ast.unparse, args.defaults)]
    found = [
        Parameter(arg.arg, default, index - is_method, arg not in args.posonlyargs)
        for index, (arg, default) in enumerate(zip(positional, defaults, strict=True))
    ][is_method:]
    found += [Parameter(f"*{args.vararg.arg}", None)] if args.vararg else []
    for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        found.append(Parameter(arg.arg, ast.unparse(default) if default else None))
    return found + ([Parameter(f"**{args.kwarg.arg}", None)] if args.kwarg else [])


def _targets(node: ast.AST) -> list[ast.expr]:
    """What a statement assigns to."""
    if isinstance(node, ast.AnnAssign):
        return [node.target]
    targets = node.targets if isinstance(node, ast.Assign) else []
    return [each for target in targets for each in getattr(target, "elts", [target])]


def _is_public(name: str) -> bool:
    is_special = name.startswith("__") and name not in ("__init__", "__del__", "__repr__")
    return is_special or not name.startswith("_")


class Package:
    """The source in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._trees: dict[Path, ast.Module] = {}
        self._comments: dict[ast.AST, str] = {}
        self._paths: dict[ast.AST, Path] = {}
        # By NAME or CLASS.METHOD, for the few that FORWARDED lists.
        self._functions: dict[str, ast.FunctionDef] = {}
        for path in sorted(folder.rglob("*.py")):
            self._read(path)

    def _read(self, path: Path) -> None:
        source = path.read_text(encoding="utf-8")
        tree = self._trees[path] = ast.parse(source)
        lines = [line.strip() for line in source.splitlines()]
        for node in filter(_targets, ast.walk(tree)):
            first = last = node.lineno - 1
            while lines[first - 1].startswith("#:"):
                first -= 1
            self._comments[node] = " ".join(line[3:] for line in lines[first:last])
        for node in tree.body:
            self._paths[node] = path
            is_class = isinstance(node, ast.ClassDef)
            for inner in node.body if is_class else [node]:
                if isinstance(inner, ast.FunctionDef):
                    self._functions[f"{node.name}." * is_class + inner.name] = inner

    def _find(self, path: Path, name: str) -> ast.AST | None:
        """What NAME or MODULE.NAME means in a file, if the package defines it."""
        first, _, rest = name.partition(".")
        for node in self._trees.get(path, ast.Module([], [])).body:
            if first in (*map(ast.unparse, _targets(node)), getattr(node, "name", "")):
                return node
            for alias in node.names if isinstance(node, ast.ImportFrom) and node.level else []:
                if first == (alias.asname or alias.name):
                    module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                    file = module / f"{alias.name}.py" if rest else module.with_suffix(".py")
                    return self._find(file, rest or alias.name)
        return None

    def modules(self) -> Iterator[Member]:
        """Each public module, with what its __all__ lists."""
        for path, tree in self._trees.items():
            parts = path.relative_to(self._folder.parent).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            listed = self._find(path, "__all__")
            if "._" not in name and listed:
                names = ast.literal_eval(listed.value)
                members = [self._member(each, self._find(path, each)) for each in names]
                yield Member(name, "module", ast.get_docstring(tree) or "", members=members)

    def _member(self, name: str, node: ast.AST, is_method: bool = False) -> Member:
        if isinstance(node, ast.ClassDef):
            return self._class(node)
        if not isinstance(node, ast.FunctionDef):
            return Member(name, "value", self._comments[node])
        doc, decorators = ast.get_docstring(node) or "", [*map(ast.unparse, node.decorator_list)]
        if any(each.endswith(("property", ".setter")) for each in decorators):
            return Member(name, "value", doc)
        returns = ast.unparse(node.returns).replace("'", "") if node.returns else ""
        has_self = is_method and "staticmethod" not in decorators
        return Member(name, "function", doc, parameters(node, has_self), returns=returns)

    def _class(self, node: ast.ClassDef) -> Member:
        found: dict[str, Member] = {}
        for member in self._class_members(node):
            if member.name not in found:
                found[member.name] = member
            elif not found[member.name].doc:
                found[member.name].doc = member.doc
        public = [member for name, member in found.items() if _is_public(name)]
        result = Member(node.name, "class", ast.get_docstring(node) or "", members=public)
        if "__init__" in found and node.name not in NOT_CONSTRUCTED:
            result.parameters = found["__init__"].parameters or []
            result.forwarded = self._forwarded(node.name, {p.name for p in result.parameters})
        return result

    def _class_members(self, node: ast.ClassDef) -> Iterator[Member]:
        """Its own, and then those of its bases in the package."""
        for inner in node.body:
            for target in _targets(inner):
                yield self._member(ast.unparse(target), inner)
            if isinstance(inner, ast.FunctionDef):
                yield self._member(inner.name, inner, is_method=True)
                for statement in ast.walk(inner):
                    for target in _targets(statement):
                        if (
                            isinstance(target, ast.Attribute)
                            and ast.unparse(target.value) == "self"
                        ):
                            yield self._member(target.attr, statement)
        for name in map(ast.unparse, node.bases):
            base = self._find(self._paths[node], name.partition("[")[0])
            for member in self._class_members(base) if isinstance(base, ast.ClassDef) else []:
                if name in FORWARDED:
                    member.origin = name
                yield member

    def _forwarded(self, name: str, taken: set[str]) -> list[Parameter]:
        found: dict[str, Parameter] = {}
        for target in FORWARDED.get(name, ()):
            for each in parameters(self._functions[target], is_method="." in target):
                if each.position is None and each.name[0] != "*" and each.name not in taken:
                    found.setdefault(each.name, each)
        return list(found.values())
