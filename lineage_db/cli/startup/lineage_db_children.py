"""Carries recording from a Python process to the Python processes that it starts.

A child finds this folder on PYTHONPATH and runs its `sitecustomize`, which calls `record_this_process`.
Every child pays for this module, so it imports only what Python has loaded anyway.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
#: Set in every process of a run. It lists the variables that children must get, itself among them.
RUN_VARIABLE = "LINEAGE_DB_RUN"


def record_children(option_variables: Iterable[str]) -> None:
    """Make the Python processes that this one starts record, with the options in these variables."""
    os.environ[RUN_VARIABLE] = ",".join([RUN_VARIABLE, *option_variables])
    os.environ["PYTHONPATH"] = _with_folder(os.environ.get("PYTHONPATH", ""))
    _guard_environment()


def record_this_process() -> None:
    """Call `lineage_db.install()` as soon as DuckDB has been imported, and not before."""
    _guard_environment()
    sys.meta_path.insert(0, _AfterImport(("duckdb", "lineage_db"), _install))


def _install() -> bool:
    if "duckdb" not in sys.modules:
        return False
    if "lineage_db.cli" in sys.modules:  # our own commands choose what they record
        return True
    try:
        from lineage_db import install

        install()
    except Exception as error:
        is_absent = isinstance(error, ImportError) and "lineage_db.api" not in sys.modules
        if not is_absent and sys.stderr:
            print(f"lineage_db: this process records no lineage ({error})", file=sys.stderr)
    return True


class _AfterImport:
    """An import hook that calls `action` after each import from `packages`, until it returns True.

    It waits for the outermost such import, because `action` cannot use a module that is half loaded.
    """

    def __init__(self, packages: tuple[str, ...], action: Callable[[], bool]) -> None:
        self._packages = packages
        self._action = action
        self._depth = 0
        self._is_done = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._is_done or name.partition(".")[0] not in self._packages:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        # Only a loader that serves this one module can be changed: that of a file.
        if spec and getattr(spec.loader, "name", None) == name:
            self._watch(spec.loader)
        return spec

    def _watch(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            vars(loader).pop("exec_module", None)
            self._depth += 1
            try:
                execute(module)
                if self._depth == 1 and not self._is_done:
                    self._is_done = self._action()
            finally:
                self._depth -= 1

        loader.exec_module = exec_module


def _guard_environment() -> None:
    """Keep our variables in a child's environment when the program changes that, or makes its own."""
    names = os.environ[RUN_VARIABLE].split(",")
    ours = {name: os.environ[name] for name in names if name in os.environ}
    putenv, unsetenv = os.putenv, os.unsetenv

    # `os.environ` calls these two. It keeps what the program gave it, and children inherit what is put here.
    def put(name: Any, value: Any, /) -> None:
        putenv(name, _with_folder(os.fsdecode(value)) if os.fsdecode(name) == "PYTHONPATH" else value)

    def unset(name: Any, /) -> None:
        if os.fsdecode(name) == "PYTHONPATH":
            putenv(name, FOLDER)
        elif os.fsdecode(name) != RUN_VARIABLE:
            unsetenv(name)

    def patch_subprocess() -> bool:
        _pass_variables(sys.modules["subprocess"].Popen, "_execute_child", 1, 7, ours)
        return True

    vars(os).update(putenv=put, unsetenv=unset)
    for function in ("execve", "posix_spawn", "posix_spawnp"):
        _pass_variables(os, function, 1, 2, ours)
    if "subprocess" in sys.modules:
        patch_subprocess()
    else:
        sys.meta_path.insert(0, _AfterImport(("subprocess",), patch_subprocess))


def _pass_variables(owner: Any, name: str, command_at: int, env_at: int, ours: Mapping[str, str]) -> None:
    """Patch a function that starts a process, given the positions of its command and its environment."""
    original = getattr(owner, name, None)
    if original is None:
        return

    def start(*args: Any, **kwargs: Any) -> Any:
        try:
            if args[env_at] is not None:
                args = (*args[:env_at], _completed(args[env_at], args[command_at], ours), *args[env_at + 1 :])
        except (LookupError, TypeError, ValueError, AttributeError):
            pass  # the function itself says what is wrong with its arguments
        return original(*args, **kwargs)

    vars(start).update(__wrapped__=original)
    setattr(owner, name, start)


def _completed(env: Mapping[Any, Any], command: Any, ours: Mapping[str, str]) -> Mapping[Any, Any]:
    """An environment that the program made, with our variables if it is meant for a Python."""
    given = {os.fsdecode(name): value for name, value in env.items()}
    if "PYTHONPATH" not in given and not _starts_python(command, given):
        return env
    return {**ours, **given, "PYTHONPATH": _with_folder(os.fsdecode(given.get("PYTHONPATH", "")))}


def _starts_python(command: Any, env: Mapping[str, Any]) -> bool:
    """Whether a word of the command names Python, or its program is a script whose first line does."""
    import shutil

    parts = command if isinstance(command, list | tuple) else [command]
    words = [word for part in parts for word in os.fsdecode(part).split()]
    if any(os.path.basename(word).lower().startswith("python") for word in words):
        return True
    try:
        with open(shutil.which(words[0], path=os.pathsep.join(os.get_exec_path(env))) or "", "rb") as file:
            head = file.readline(500)
    except OSError:
        return False
    return head.startswith(b"#!") and b"python" in head


def _with_folder(path: str) -> str:
    others = [entry for entry in path.split(os.pathsep) if entry != FOLDER] if path else []
    return os.pathsep.join([FOLDER, *others])
