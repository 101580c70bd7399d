"""Renders the annotations of contract models as source code, and collects the types that they need."""

import datetime
import enum
from collections.abc import Set
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel

_SIMPLE_TYPES = {
    Any: "Any",
    NoneType: "None",
    AwareDatetime: "datetime.datetime",
    datetime.datetime: "datetime.datetime",
    datetime.date: "datetime.date",
    **{simple_type: simple_type.__name__ for simple_type in (str, int, float, bool)},
}
# Unused ones are removed by ruff.
STANDARD_IMPORTS = """from __future__ import annotations
import datetime
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict
"""


class TypeRegistry:
    """The contents of `citewell.types`: contract classes, and a TypedDict for each nested request model."""

    def __init__(self) -> None:
        self._classes: dict[str, type] = {}
        self._typed_dicts: dict[str, str] = {}

    def export_class(self, exported_class: type) -> str:
        """Export `exported_class` and the classes in its fields, and return its qualified name."""
        name = exported_class.__name__
        if name not in self._classes:
            self._classes[name] = exported_class
            if issubclass(exported_class, BaseModel):
                for field in exported_class.model_fields.values():
                    self._export_nested_classes(field.annotation)
        elif self._classes[name] is not exported_class:
            raise ValueError(f"Two contract classes are named {name}. Rename one of them.")
        return f"types.{name}"

    def _export_nested_classes(self, annotation: Any) -> None:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel | enum.Enum):
            self.export_class(annotation)
        for argument in get_args(annotation):
            self._export_nested_classes(argument)

    def render_input_type(self, annotation: Any) -> str:
        """Return the type of an argument. A model may also be given as a dict, and an enum as its value."""
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self.render_input_type(arguments[0])
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(map(self.render_input_type, arguments)))
        if origin is Literal:
            return f"Literal{list(arguments)}"
        if origin is list:
            return f"Sequence[{self.render_input_type(arguments[0])}]"
        if origin is tuple:
            return f"tuple[{', '.join(map(self.render_input_type, arguments))}]"
        if origin is dict:
            return f"Mapping[str, {self.render_input_type(arguments[1])}]"
        if annotation in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[annotation]
        if issubclass(annotation, enum.Enum):
            return f"{self.export_class(annotation)} | Literal{[member.value for member in annotation]}"
        dict_name = self.define_typed_dict(annotation, f"{annotation.__name__}Dict")
        return f"{self.export_class(annotation)} | types.{dict_name}"

    def define_typed_dict(
        self, model: type[BaseModel], name: str, excluded_fields: Set[str] = frozenset()
    ) -> str:
        lines = [f"class {name}(TypedDict, total=False):"]
        for field_name, field in model.model_fields.items():
            if field_name in excluded_fields:
                continue
            field_type = self.render_input_type(field.annotation).replace("types.", "")
            lines.append(
                f"    {field_name}: {f'Required[{field_type}]' if field.is_required() else field_type}"
            )
        self._typed_dicts[name] = "\n".join(lines)
        return name

    def render_module(self) -> str:
        imports = [f"from {value.__module__} import {name}" for name, value in self._classes.items()]
        exports = f"__all__ = {sorted([*self._classes, *self._typed_dicts])}"
        return "\n".join([STANDARD_IMPORTS, *imports, exports, *self._typed_dicts.values()])
