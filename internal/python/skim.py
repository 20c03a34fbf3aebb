"""Run the imports that a program is sure to reach, and nothing else of it.

saltup puts this file in front of probe.py. It imports only built-in modules.
"""

# The syntax is Python 2.7's, and any statement may raise anything.
# ruff: noqa: BLE001, UP028

import _ast
import sys

MYPY = False
if MYPY:
    from collections.abc import Callable, Iterator  # noqa: F401
    from typing import Any  # noqa: F401

# These are the functions that a program may call to set up its module path. None has
# any other effect when it is called on one of the modules below, or on a plain value.
HARMLESS = frozenset(
    "abspath absolute addsitedir append dirname exists expanduser extend get getenv "  # noqa: SIM905
    "insert is_dir isdir isfile join normpath Path realpath resolve setdefault "
    "split startswith str".split()
)
PATH_TOOLS = frozenset(["os", "os.path", "pathlib", "site", "sys"])
IMPORTERS = frozenset(["__import__", "import_module"])
# This is how many calls deep to follow, since main() often only hands over to another
# function.
MAX_DEPTH = 3


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as file:
        return file.read()


def parse(source, path):
    # type: (Any, str) -> Any
    return compile(source, path, "exec", _ast.PyCF_ONLY_AST)


def walk(node):
    # type: (Any) -> Iterator[Any]
    """Yield a syntax tree's nodes."""
    yield node
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, _ast.AST):
                for inner in walk(child):
                    yield inner


def called(node):
    # type: (Any) -> str
    """Return the last name of what a call calls, or nothing for another node."""
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", ""))


def harmless(tree):
    # type: (Any) -> bool
    """Tell whether some code can at most set a variable or the module path."""
    for node in walk(tree):
        if isinstance(node, _ast.Call) and called(node) not in HARMLESS:
            return False
    for target in getattr(tree, "targets", []):
        attributes = [getattr(node, "attr", "path") for node in walk(target)]
        if not set(attributes).issubset(["environ", "path"]):
            return False
    return not isinstance(tree, _ast.stmt) or isinstance(tree, (_ast.Assign, _ast.Expr))


def stops(handler):
    # type: (Any) -> bool
    """Tell whether an except clause lets a failed import end the program."""
    caught = [getattr(node, "id", "") for node in walk(handler.type or _ast.Pass())]
    names = ("ImportError", "ModuleNotFoundError", "Exception", "BaseException")
    if handler.type and not any(name in caught for name in names):
        return True
    last = handler.body[-1]
    return isinstance(last, _ast.Raise) or called(getattr(last, "value", 0)) == "exit"


class Skimmer:
    """One script or function, as far as it can be known without running it."""

    def __init__(self, attempt, path, package=""):
        # type: (Callable[..., None] | None, str, str) -> None
        # When attempt is None, only the statements that change the module path are run.
        self.attempt, self.path, self.package = attempt, path, package
        # plain holds only harmless values, and never the program's own objects. So no
        # statement that is run can call those: requests.get is not os.environ.get.
        self.plain = {"__name__": "__launcher__", "__file__": path}  # type: Any
        self.plain["__package__"] = package
        self.known = dict(self.plain)  # type: dict[str, Any]
        self.depth = 0

    def execute(self, node, scope):
        # type: (Any, dict[str, Any]) -> None
        tree = parse("", self.path)
        tree.body = [node]
        eval(compile(tree, self.path, "exec"), scope)

    def value(self, node):
        # type: (Any) -> Any
        """Return the value of a harmless expression, or None."""
        try:
            code = compile(_ast.Expression(node), self.path, "eval")
            return (eval(code, self.plain) or False) if harmless(node) else None
        except Exception:
            return None  # It needs a statement that was left out.

    def skim(self, body):
        # type: (list[Any]) -> bool
        """Go through some statements, and tell whether the next is sure to run."""
        return all(self.statement(node) for node in body)

    def statement(self, node):
        # type: (Any) -> bool
        if isinstance(node, (_ast.Import, _ast.ImportFrom)):
            self.imports(node)
        elif isinstance(node, _ast.FunctionDef):
            self.known[node.name] = None if node.decorator_list else node
        elif isinstance(node, (_ast.Assign, _ast.Expr, _ast.Return, _ast.Raise)):
            self.simple(node)
            return isinstance(node, (_ast.Assign, _ast.Expr))
        else:
            branches = self.branches(node)
            if branches is not None:
                return all(self.skim(branch) for branch in branches)
            self.forget(node)
            leaves = any(isinstance(inner, _ast.Return) for inner in walk(node))
            return not (leaves and self.depth)
        return True

    def branches(self, node):
        # type: (Any) -> Any
        """Return the blocks of a statement that run, or None when that is unknown."""
        if isinstance(node, _ast.If):
            if getattr(getattr(node.test, "left", None), "id", "") == "__name__":
                main = isinstance(node.test.ops[0], _ast.Eq) and not self.depth  # type: ignore[attr-defined]
                return [node.body if main else node.orelse]
            # The probe has none of the program's arguments.
            if any(getattr(inner, "attr", "") == "argv" for inner in walk(node.test)):
                return None
            test = self.value(node.test)
            return None if test is None else [node.body if test else node.orelse]
        if isinstance(node, _ast.For) and isinstance(node.target, _ast.Name):
            items = self.value(node.iter)
            jumps = (_ast.Break, _ast.Continue)
            if isinstance(items, (list, tuple)) and not any(
                isinstance(inner, jumps) for inner in walk(node)
            ):
                return self.rounds(node.target.id, list(items), node.body)
        if isinstance(node, _ast.With):
            quiet = any(called(inner) == "suppress" for inner in walk(node))
            return None if quiet else [node.body]
        if type(node).__name__.startswith("Try"):  # Python 2 has two kinds.
            certain = all(map(stops, getattr(node, "handlers", [])))
            return [node.body, getattr(node, "orelse", [])] if certain else None
        return None

    def rounds(self, name, items, body):
        # type: (str, list[Any], list[Any]) -> Iterator[list[Any]]
        for item in items:
            self.plain[name] = item
            yield body

    def imports(self, node):
        # type: (Any) -> None
        if isinstance(node, _ast.ImportFrom):
            self.load(self.package if node.level else str(node.module), node)
            return
        aliases = node.names
        for alias in aliases:
            node.names = [alias]
            self.load(alias.name, node)
        node.names = aliases

    def load(self, name, node):
        # type: (str, Any) -> None
        scope = self.plain if name in PATH_TOOLS else self.known
        if self.attempt:
            self.attempt(name, lambda: self.execute(node, scope), self.depth > 0)
        elif name in PATH_TOOLS:
            self.execute(node, scope)

    def simple(self, statement):
        # type: (Any) -> None
        if harmless(statement) and self.succeeds(statement):
            if "__requires__" in self.plain:  # pkg_resources enforces it on import.
                globals()["__requires__"] = self.plain["__requires__"]
            return
        for node in walk(statement):
            if isinstance(node, (_ast.Lambda, _ast.IfExp, _ast.BoolOp)):
                break
            if isinstance(node, _ast.Call):
                self.call(node)
        self.forget(statement)

    def succeeds(self, statement):
        # type: (Any) -> bool
        try:
            self.execute(statement, self.plain)
        except Exception:
            return False  # It needs a statement that was left out.
        return True

    def forget(self, tree):
        # type: (Any) -> None
        """Drop the variables that code which was left out may have changed."""
        for node in walk(tree):
            name = getattr(node, "id", "") or getattr(node, "arg", "")
            loads = isinstance(getattr(node, "ctx", None), _ast.Load)
            if not loads or isinstance(self.plain.get(name), list):
                self.plain.pop(name, None)
                self.known.pop(name, None)

    def call(self, node):
        # type: (Any) -> None
        if called(node) in IMPORTERS and len(node.args) == 1 and not node.keywords:
            name = self.value(node.args[0])
            if isinstance(name, str) and self.attempt:
                self.attempt(name, lambda: __import__(name), self.depth > 0)
        elif self.depth < MAX_DEPTH:
            self.enter(self.lookup(node.func))

    def lookup(self, node):
        # type: (Any) -> Any
        """Return what a name stands for, through modules only, or None."""
        if not isinstance(node, _ast.Attribute):
            return self.known.get(getattr(node, "id", ""))
        module = self.lookup(node.value)
        return vars(module).get(node.attr) if type(module) is type(sys) else None

    def enter(self, function):
        # type: (Any) -> None
        """Skim a function of this file, or one that the program imported."""
        inner = Skimmer(self.attempt, self.path, self.package)
        inner.depth = self.depth + 1
        if isinstance(function, _ast.FunctionDef):
            inner.plain, inner.known = dict(self.plain), dict(self.known)
        else:
            function = inner.adopt(function)
        if function and not any(isinstance(n, _ast.Yield) for n in walk(function)):
            inner.forget(function.args)
            inner.skim(function.body)

    def adopt(self, function):
        # type: (Any) -> Any
        """Switch to a function's module, and return its definition or None."""
        if type(function) is not type(read):
            return None
        code, names = function.__code__, function.__globals__
        stdlib = sys.modules["os"].__file__.rpartition("/")[0]  # type: ignore[union-attr]
        if code.co_filename.startswith(stdlib) and "-packages/" not in code.co_filename:
            return None
        try:
            body = parse(read(code.co_filename), code.co_filename).body
        except Exception:
            return None  # There is only bytecode.
        self.path, self.package = code.co_filename, names.get("__package__") or ""
        self.known = dict(names)
        for name, value in names.items():
            tool = type(value) is type(sys) and name in PATH_TOOLS
            if tool or type(value) in (str, tuple, list, bool):
                self.plain[name] = value[:] if type(value) is list else value
        for node in body:
            bare = isinstance(node, _ast.FunctionDef) and not node.decorator_list
            if bare and node.lineno == code.co_firstlineno:
                return node
        return None
