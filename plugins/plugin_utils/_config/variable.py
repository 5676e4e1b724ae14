# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Declares variables and options. Role defaults, argument specs and their documentation are generated from these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

PREFIX = "nsight_"


class Settings:
    """A group of variables, read from a mapping of their public names to what the user gave."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given

    @classmethod
    def declare(cls, attribute: str, variable: Variable[Any]) -> None:
        variable.__set_name__(cls, attribute)
        setattr(cls, attribute, variable)

    @classmethod
    def variables(cls) -> list[Variable[Any]]:
        members = (member for group in cls.__mro__ for member in vars(group).values())
        return [member for member in members if isinstance(member, Variable)]


class Variable(Generic[Value]):
    """The attribute `prefix` is the roles' variable nsight_prefix and the modules' option prefix.

    It is coerced when it is read. `option` is for one that the modules call otherwise.
    """

    def __init__(
        self, coerce: Callable[[object, str], Value], default: object, description: str, option: str = ""
    ) -> None:
        self.coerce = coerce
        self.default = default
        self.description = description
        self.option = option

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = PREFIX + attribute
        self.option = self.option or attribute
        self.group = owner
        self.topic = owner.__module__.rpartition(".")[2]

    def __get__(self, settings: Settings, owner: type) -> Value:
        return self.read(settings.given.get(self.name), self.name)

    def read(self, value: object, blamed: str) -> Value:
        return self.coerce(self.default if value is None else value, blamed)
