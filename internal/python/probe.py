"""Describe this interpreter, then do the tasks named in the arguments.

saltup feeds this file to the interpreter under examination, any from 2.7 to
3.14, and reads one line of JSON for each thing that happens. The probe needs
only modules that are built in or loaded at start-up, because any other may be
the broken one.

Tasks are pairs of arguments, done in order:

    home DIR         from here on, let whatever writes to ~ or /tmp write to DIR
    prefer NAME=DIR  take a top-level module from DIR, whatever hides it
    append DIR       also look for modules in DIR
    beside FILE      look for modules as the script FILE does
    within DIR       look for modules as -m and -c do when they start in DIR
    script FILE      run the imports of a script
    module NAME      run the imports of what `python -m NAME` runs
    code SOURCE      run the imports of what `python -c SOURCE` runs
    prepare FILE     run only what a script does to the module path
    entry DIST=NAME  import what a distribution's console script runs
    import NAME      import a module
    compile FILE     compile a file, and run none of it
    bytecode FILE    read a .pyc as an import would, and run none of it
    plugins NAMES    load the entry points of the groups that are named after a program
    load PATH        run a module that is not on the module path, as a plug-in
    grain KEY=VALUE  set a grain for the loader: finding the real ones would ask DNS
    loader NAME      ask Salt's loader for one of its execution modules
"""

# The syntax is Python 2.7's, and catching whatever a module raises is the job.
# ruff: noqa: BLE001, UP031, UP036

import sys

# The entry "" is the current directory. It is removed before any other import.
sys.path[:] = [entry for entry in sys.path if entry]

import os

MYPY = False
if MYPY:
    from collections.abc import Callable, Iterator  # noqa: F401
    from typing import Any  # noqa: F401

    from skim import Skimmer, parse, read

MARK = "\n@saltup "


def quote(value):
    # type: (Any) -> str
    """Return the JSON for a value."""
    if isinstance(value, dict):
        return "{%s}" % ",".join(quote(k) + ":" + quote(v) for k, v in value.items())
    if isinstance(value, list):
        return "[%s]" % ",".join(map(quote, value))
    if value is None:
        return "null"
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str):  # Python 2's unicode, or a Path on sys.path.
        value = value.encode("utf-8") if hasattr(value, "encode") else str(value)
    # saltup escapes the other control characters.
    return '"%s"' % value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def text(value):
    # type: (Any) -> str
    """Return str(value), or nothing for None."""
    try:
        return "" if value is None else str(value)[:4000]
    except Exception:
        return repr(value)


def describe():
    # type: () -> dict[str, Any]
    """Return the version, the paths and the settings of this interpreter."""
    site = sys.modules.get("site")
    stdlib = os.path.dirname(os.__file__)
    base = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
    marker = os.path.join(stdlib, "EXTERNALLY-MANAGED")
    return {
        "executable": sys.executable,
        "version": "%d.%d.%d" % sys.version_info[:3],
        "prefix": sys.prefix,
        "venv": base != sys.prefix,
        "marker": marker if base == sys.prefix and os.path.isfile(marker) else "",
        "stdlib": stdlib,
        "builtin": list(sys.builtin_module_names),
        "path": sys.path,
        "sites": getattr(site, "getsitepackages", list)(),
        "user_site": getattr(site, "USER_SITE", ""),
        "pythonpath": "" if sys.flags.ignore_environment else os.getenv("PYTHONPATH"),
    }


def explain(error, trace, depth=0):
    # type: (BaseException, Any, int) -> dict[str, Any]
    """Return an exception with its frames, and the one that led to it."""
    frames, bytecode = [], None
    while trace:
        code = trace.tb_frame.f_code
        if code.co_name == "_compile_bytecode":  # Its exceptions name no file.
            bytecode = trace.tb_frame.f_locals.get("bytecode_path")
        if not code.co_filename.startswith("<"):
            frames.append(
                {"file": code.co_filename, "line": trace.tb_lineno, "in": code.co_name}
            )
        trace = trace.tb_next
    cause = getattr(error, "__cause__", None) or getattr(error, "__context__", None)
    is_import = isinstance(error, ImportError)
    return {
        "type": type(error).__name__,
        "message": text(error),
        "name": text(getattr(error, "name", None) if is_import else None),
        "path": text(getattr(error, "path" if is_import else "filename", None)),
        "bytecode": text(bytecode),
        "frames": frames[-40:],
        "cause": explain(cause, cause.__traceback__, depth + 1)
        if cause and depth < 4
        else None,
    }


def zipped(path):
    # type: (str) -> bool
    """Tell whether a script is a zip file, as zipapp and pex make."""
    return os.access(path, os.R_OK) and b"PK\x05\x06" in read(path)[-1024:]


def statements(path):
    # type: (str) -> Any
    """Return the statements of a script."""
    if zipped(path):
        source = __import__("zipimport").zipimporter(path).get_source("__main__")
        return parse(source or "", path + "/__main__.py").body
    return parse(read(path), path).body


def unmarshal(path):
    # type: (str) -> None
    """Read the code in a .pyc, unless Python would pass the file over (PEP 552)."""
    if sys.version_info < (3, 7):
        return
    data, loader = read(path), sys.modules["_frozen_importlib_external"]
    source = os.stat(loader.source_from_cache(path))
    stamp = [n & 0xFFFFFFFF for n in (0, int(source.st_mtime), source.st_size)]
    current = data[4:16] == b"".join(n.to_bytes(4, "little") for n in stamp)
    if data[:4] == loader.MAGIC_NUMBER and len(data) >= 16 and (current or data[4]):
        loader._compile_bytecode(data[16:], bytecode_path=path)


def entry_points(names):
    # type: (list[str]) -> Iterator[str]
    """Yield each target in a group such as flake8.extension, pytest11 or tox."""
    seen = set()  # type: set[str]
    for directory in filter(os.path.isdir, sys.path):
        readable = os.access(directory, os.R_OK)
        for entry in sorted(os.listdir(directory) if readable else []):
            project, path = entry.split("-")[0].lower(), directory + "/" + entry
            if not entry.endswith("-info") or project in seen:
                continue
            seen.add(project)
            if not os.access(path + "/entry_points.txt", os.R_OK):
                continue
            group = ""
            for line in read(path + "/entry_points.txt").decode("latin-1").split("\n"):
                if line.startswith("["):
                    group = line.strip("[] \r").split(".")[0]
                    group = group if group in names else group.rstrip("0123456789")
                # A target with [extras] needs libraries that are optional.
                elif group in names and "=" in line and not set("[#;") & set(line):
                    yield str(line.split("=", 1)[1].strip())


def resolve(target):
    # type: (str) -> None
    """Import the module of an entry point, and look up its object."""
    module, _, attributes = (part.strip() for part in target.partition(":"))
    __import__(module)
    found = sys.modules[module]
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)


class Probe:
    """Does the tasks. It is also first on sys.meta_path, so it sees each import."""

    def __init__(self):
        # type: () -> None
        # Modules and C libraries print, so their output goes to standard error, and
        # only the probe writes to the real standard output.
        self.channel = os.dup(1)
        os.dup2(2, 1)
        self.preferred = {}  # type: dict[str, str]
        self.wanted = {}  # type: dict[str, list[str]]
        self.tried = []  # type: list[str]
        self.grains = {}  # type: dict[str, str]
        self.spoilt = False
        self.salt = None  # type: Any

    def say(self, **record):
        # type: (**Any) -> None
        line = MARK + quote(record) + "\n"  # type: Any
        data = line if isinstance(line, bytes) else line.encode("utf-8", "replace")
        while data:
            data = data[os.write(self.channel, data) :]

    def notice(self, name, path):
        # type: (str, Any) -> None
        """Record an import, and for a top-level module the package that asked."""
        self.tried.append(name)
        if path is None:
            frame = sys._getframe(2)
            while frame.f_back and "importlib" in text(frame.f_globals.get("__name__")):
                frame = frame.f_back
            importer = text(frame.f_globals.get("__name__")).split(".")[0]
            self.wanted.setdefault(name, []).append(importer)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        self.notice(name, path)
        if name not in self.preferred:
            return None
        machinery = __import__("importlib.machinery").machinery
        return machinery.PathFinder.find_spec(name, [self.preferred[name]])

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        """Do for Python 2 what find_spec does."""
        self.notice(name, path)
        if name not in self.preferred:
            return None
        return __import__("pkgutil").ImpImporter(self.preferred[name]).find_module(name)

    def attempt(self, name, action, inner=False):
        # type: (str, Callable[[], Any], bool) -> None
        self.say(start=name)
        before, failure = len(sys.modules), None
        try:
            action()
        except BaseException as error:
            failure = explain(error, sys.exc_info()[2])
            # Half-imported modules would make later imports fail for false reasons.
            self.spoilt = self.spoilt or len(sys.modules) > before
        self.say(result={"module": name, "failure": failure, "inner": inner})

    def do_home(self, path):
        # type: (str) -> None
        os.environ["HOME"] = os.environ["TMPDIR"] = path
        for name in ("CACHE", "CONFIG", "DATA", "STATE"):
            os.environ.pop("XDG_" + name + "_HOME", None)

    def do_prefer(self, pair):
        # type: (str) -> None
        name, directory = pair.split("=", 1)
        self.preferred[name] = directory

    def do_append(self, directory):
        # type: (str) -> None
        sys.path.append(directory)

    def do_beside(self, path):
        # type: (str) -> None
        sys.argv[:] = [path]
        if zipped(path):
            sys.path.insert(0, path)
        else:
            self.do_within(os.path.dirname(path))

    def do_within(self, directory):
        # type: (str) -> None
        if not (
            getattr(sys.flags, "isolated", 0) or getattr(sys.flags, "safe_path", 0)
        ):
            sys.path.insert(0, directory)

    def do_prepare(self, path):
        # type: (str) -> None
        Skimmer(None, path).skim(statements(path))

    def do_script(self, path):
        # type: (str) -> None
        Skimmer(self.attempt, path).skim(statements(path))

    def do_code(self, source):
        # type: (str) -> None
        Skimmer(self.attempt, "<string>").skim(parse(source, "<string>").body)

    def do_module(self, name):
        # type: (str) -> None
        found = []  # type: list[Any]
        details = __import__("runpy")._get_module_details
        self.attempt(name, lambda: found.extend(details(name)))
        if found:
            path, package = found[2].co_filename, found[0].rpartition(".")[0]
            Skimmer(self.attempt, path, package).skim(statements(path))

    def do_entry(self, pair):
        # type: (str) -> None
        dist, name = pair.split("=", 1)
        found = []  # type: list[str]

        def find():
            # type: () -> None
            if sys.version_info[:2] < (3, 8):
                api = __import__("pkg_resources")
                point = api.get_entry_info(dist, "console_scripts", name)
                found.append(point.module_name + ":" + ".".join(point.attrs))
                return
            api = __import__("importlib.metadata").metadata
            for point in api.distribution(dist).entry_points:
                if point.group == "console_scripts" and point.name == name:
                    found.append(point.value.split("[")[0])

        self.attempt(dist, find)
        for target in found:
            module, _, function = (part.strip() for part in target.partition(":"))
            self.do_code("import %s\n%s.%s()" % (module, module, function or "main"))

    def do_import(self, name):
        # type: (str) -> None
        self.attempt(name, lambda: __import__(name))

    def do_compile(self, path):
        # type: (str) -> None
        self.attempt(path, lambda: compile(read(path), path, "exec"))

    def do_bytecode(self, path):
        # type: (str) -> None
        self.attempt(path, lambda: unmarshal(path))

    def do_plugins(self, names):
        # type: (str) -> None
        for target in list(entry_points(names.split())):
            self.attempt(target.split(":")[0].strip(), lambda: resolve(target))  # noqa: B023
            if self.spoilt:
                break

    def do_load(self, path):
        # type: (str) -> None
        # The module goes into a package of its own, so that its name hides no other.
        # Like Salt's loader, this lets it import the files beside it.
        directory, file = os.path.split(path)
        package = type(sys)("saltup_plugins_%d" % len(sys.modules))  # type: Any
        package.__path__ = [directory]
        sys.modules[package.__name__] = package
        name = package.__name__ + "." + os.path.splitext(file)[0]
        sys.path.append(directory)
        self.attempt(path, lambda: __import__(name))
        sys.path.remove(directory)

    def do_grain(self, pair):
        # type: (str) -> None
        name, value = pair.split("=", 1)
        self.grains[name] = value

    def do_loader(self, name):
        # type: (str) -> None
        if self.salt is None:
            __import__("salt.config")
            salt = __import__("salt.loader")
            opts = dict(
                salt.config.DEFAULT_MINION_OPTS,
                id="saltup",
                file_client="local",
                pillar={},
            )
            opts.update(grains=self.grains, cachedir=os.environ["HOME"])
            self.salt = salt.loader.minion_mods(opts, utils=salt.loader.utils(opts))
        self.say(start=name)
        # The loader keeps the reason under the name of the module's file, which for
        # docker is dockermod.
        self.salt._load_module(name)
        failure = None  # type: dict[str, Any] | None
        if name in self.salt.missing_modules:
            reason = self.salt.missing_modules[name]
            failure = {"type": "", "message": text(reason)}
            if isinstance(reason, BaseException):
                failure = explain(reason, getattr(reason, "__traceback__", None))
        self.say(result={"module": name, "failure": failure})

    def loaded(self):
        # type: () -> dict[str, str]
        """Return the file of each loaded module that has one."""
        files = {}
        for name, module in list(sys.modules.items()):
            try:
                # getattr would make a lazily loaded module run its import.
                file = object.__getattribute__(module, "__dict__").get("__file__")
            except AttributeError:
                continue
            if file:
                files[name] = text(file)
        return files


def main():
    # type: () -> None
    probe, tasks = Probe(), sys.argv[1:]
    probe.say(info=describe())
    sys.meta_path.insert(0, probe)
    if "faulthandler" in sys.builtin_module_names:  # It says where a crash happens.
        __import__("faulthandler").enable()
    for index in range(0, len(tasks), 2):
        verb, argument = tasks[index : index + 2]
        try:
            getattr(probe, "do_" + verb)(argument)
        except BaseException as error:
            failure = explain(error, sys.exc_info()[2])
            probe.say(result={"module": argument, "failure": failure, "unasked": True})
        probe.say(done=True)
        if probe.spoilt:
            break
    abandoned = [name for name in probe.tried if name not in sys.modules]
    probe.say(
        end={"loaded": probe.loaded(), "wanted": probe.wanted, "abandoned": abandoned}
    )
    # Let modules remove their temporary files, but wait for none of their threads.
    getattr(sys.modules.get("atexit"), "_run_exitfuncs", list)()
    os._exit(0)


main()
