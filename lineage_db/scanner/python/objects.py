"""The scanned code's own modules, functions and classes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lineage_db.scanner.python.values import DECLINED, Arguments, Native, Symbol, SymbolicObject, text
from lineage_db.scanner.weave.document import Location

if TYPE_CHECKING:
    from lineage_db.scanner.python.machine import Machine

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(slots=True)
class VariableScope:
    """The variables of a module, a function call or a comprehension."""

    file: str
    parent: VariableScope | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    #: The variables of the scopes that `global` and `nonlocal` names belong to.
    borrowed: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The libraries from which all names were imported.
    starred: list[Symbol] = field(default_factory=list)
    #: What has been returned, and under which assumptions.
    returned: list[tuple[dict[Any, bool], Any]] = field(default_factory=list)
    yielded: list[Any] | None = None

    def outwards(self) -> Iterator[VariableScope]:
        scope: VariableScope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent


class Function(SymbolicObject):
    """A function or a lambda of the scanned code."""

    def __init__(
        self, machine: Machine, node: FunctionNode, scope: VariableScope, defaults: dict[str, Any]
    ) -> None:
        self.machine = machine
        self.node = node
        self.scope = scope
        self.defaults = defaults
        self.label = getattr(node, "name", "lambda")
        self.at = Location(scope.file, node.lineno)
        #: "staticmethod", "classmethod" or "property".
        self.binding: str | None = None
        self.owner: Class | None = None
        #: What decorators have attached to it.
        self.notes: list[Any] = []

    @cached_property
    def parameters(self) -> list[str]:
        arguments = self.node.args
        return [each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]

    def attribute(self, name: str) -> Any:
        return self.label if name == "__name__" else super().attribute(name)

    def call(self, call: Arguments) -> Any:
        return self.machine.run_function(self, call)

    def truth(self) -> bool:
        return True

    def bind(self, call: Arguments) -> dict[str, Any]:
        """The variables with which the body starts. A missing argument is an unknown of its name."""
        arguments, names = self.node.args, self.parameters
        positional = names[: len(names) - len(arguments.kwonlyargs)]
        given = {**self.defaults, **call.kwargs, **dict(zip(positional, call.args, strict=False))}
        variables = {name: given[name] if name in given else Symbol(name) for name in names}
        if arguments.vararg:
            variables[arguments.vararg.arg] = tuple(call.args[len(positional) :])
        if arguments.kwarg:
            variables[arguments.kwarg.arg] = {k: v for k, v in call.kwargs.items() if k not in names}
        if self.owner and call.args:
            variables["super"] = Native(lambda _: _Super(call.args[0], self.owner))
        return variables


class Class(SymbolicObject):
    """A class of the scanned code."""

    def __init__(self, machine: Machine, name: str, bases: list[Any], members: dict[str, Any]) -> None:
        self.machine = machine
        self.label = name
        self.members = members
        self.lineage: list[Class] = [self]
        #: The bases from libraries.
        self.foreign = [base for base in bases if isinstance(base, Symbol)]
        #: The annotated names, which a dataclass takes as arguments.
        self.fields: list[str] = []
        for base in bases:
            if isinstance(base, Class):
                self.lineage += [each for each in base.lineage if each not in self.lineage]
                self.foreign += base.foreign
        for member in members.values():
            if isinstance(member, Function) and member.owner is None:
                member.owner = self
        if any(base.name.endswith("Enum") for base in self.foreign):
            self.members = {key: _Member(key, value) for key, value in members.items() if key[0] != "_"}

    def member(self, name: str, instance: Instance | None, after: Class | None = None) -> Any:
        start = self.lineage.index(after) + 1 if after in self.lineage and after else 0
        found = next((each.members[name] for each in self.lineage[start:] if name in each.members), DECLINED)
        if not isinstance(found, Function) or found.binding == "staticmethod":
            return found
        receiver = self if found.binding == "classmethod" else instance
        if receiver is None:
            return found
        if found.binding == "property":
            return found.call(Arguments([receiver]))
        return Native(
            lambda call: found.call(Arguments([receiver, *call.args], call.kwargs, call.incomplete))
        )

    def attribute(self, name: str) -> Any:
        found = self.member(name, None)
        if name == "__name__":
            return self.label
        return super().attribute(name) if found is DECLINED else found

    def elements(self) -> list[Any]:
        return list(self.members.values())

    def call(self, call: Arguments) -> Any:
        instance = Instance(self)
        instance.initialise(call, None)
        return instance


class Instance(SymbolicObject):
    """An instance of a class of the scanned code."""

    def __init__(self, kind: Class) -> None:
        self.kind = kind
        self.label = kind.label
        self.members: dict[str, Any] = {}
        #: What the constructor of its library base gave.
        self.base: Any = None

    def initialise(self, call: Arguments, after: Class | None) -> None:
        kind = self.kind
        if (constructor := kind.member("__init__", self, after)) is not DECLINED:
            kind.machine.call(constructor, call)
            return
        fields = [name for each in reversed(kind.lineage) for name in each.fields]
        self.members = dict(zip(fields, call.args, strict=False)) | call.kwargs | self.members
        if kind.foreign:
            self.base = kind.machine.dispatcher.extend(kind.foreign[0], self, call)
        if (finish := kind.member("__post_init__", self)) is not DECLINED:
            kind.machine.call(finish, Arguments())

    def attribute(self, name: str) -> Any:
        if name == "__class__":
            return self.kind
        found = self.members[name] if name in self.members else self.kind.member(name, self)
        return self.inherited(name) if found is DECLINED else found

    def inherited(self, name: str) -> Any:
        return self.base.attribute(name) if isinstance(self.base, SymbolicObject) else Symbol(name)

    def set_attribute(self, name: str, value: Any) -> None:
        self.kind.machine.branches.store(self.members, name, value)

    def call(self, call: Arguments) -> Any:
        return self.kind.machine.call(self.attribute("__call__"), call)

    def operate(self, operator: type[ast.AST], other: Any, reflected: bool) -> Any:
        return (
            self.base.operate(operator, other, reflected)
            if isinstance(self.base, SymbolicObject)
            else DECLINED
        )

    def enter(self) -> Any:
        method = self.kind.member("__enter__", self)
        return self if method is DECLINED else self.kind.machine.call(method, Arguments())

    def truth(self) -> bool:
        return True


class _Super(SymbolicObject):
    """The result of `super()`."""

    def __init__(self, instance: Any, after: Class | None) -> None:
        self._instance = instance
        self._after = after

    def attribute(self, name: str) -> Any:
        instance = self._instance
        if not isinstance(instance, Instance):
            return Symbol(name)
        if name == "__init__":
            return Native(lambda call: instance.initialise(call, self._after))
        found = instance.kind.member(name, instance, self._after)
        return instance.inherited(name) if found is DECLINED else found


class _Member(SymbolicObject):
    """A member of an Enum."""

    def __init__(self, name: str, value: Any) -> None:
        self.label = name
        self._value = value

    def attribute(self, name: str) -> Any:
        return {"name": self.label, "value": self._value}.get(name, Symbol(name))

    def text(self) -> str:
        return text(self._value)
