"""Renders the method that calls one operation."""

import textwrap
from typing import get_args

from pydantic.alias_generators import to_snake

from citewell_contracts.operations import AnyOperation
from citewell_contracts.wire import Nothing, Page
from sdk.generator.annotations import TypeRegistry


def _render_docstring(operation: AnyOperation, descriptions: dict[str, str]) -> str:
    lines = [f"{operation.summary}.", "", f"`{operation}`", *([""] if descriptions else [])]
    for name, description in descriptions.items():
        lines += textwrap.wrap(f"{name}: {description}", 100, subsequent_indent="    ")
    return '"""' + "\n".join(lines).replace("\\", "\\\\") + '\n"""'


def render_method(
    name: str,
    operation: AnyOperation,
    constant: str,
    types: TypeRegistry,
    *,
    is_async: bool,
    is_repeatable: bool,
) -> str:
    """Return the method `name`. `constant` is the expression that refers to `operation`.

    The path's fields and other required fields are positional, and optional fields are keyword-only.
    """
    fields = dict(operation.request.model_fields)
    # Another method returns one page, because that has fields besides its items.
    is_paged = issubclass(operation.reply, Page) and name.partition("_")[0] == "list"
    leading_names = [*map(to_snake, operation.path_fields), *(["code"] if "code" in fields else [])]
    required, optional, arguments = [], [], []
    for field_name in dict.fromkeys([*leading_names, *fields]):
        if is_paged and field_name == "cursor":
            continue
        parameter = "page_size" if is_paged and field_name == "limit" else field_name
        annotation, value = types.render_input_type(fields[field_name].annotation), parameter
        if field_name == "name" and "code" in fields:
            required.append("name: str | None = None")
            value = "name or code"
        elif fields[field_name].is_required():
            required.append(f"{parameter}: {annotation}")
        else:
            optional.append(f"{parameter}: {annotation} | NotGiven = NOT_GIVEN")
        arguments.append(f"{field_name}={value}")
    parameters = ", ".join(["self", *required, *(["*", *optional] if optional else [])])
    call_arguments = f"{constant}, build_request({', '.join([constant, *arguments])})"

    keyword, iterator = "def", "AsyncIterator" if is_async else "Iterator"
    if is_paged:
        (item_type,) = get_args(operation.reply.model_fields["items"].annotation)
        result, body = (
            f"{iterator}[{types.export_class(item_type)}]",
            f"return self._client.each({call_arguments})",
        )
    elif operation.returns == "events":
        result = f"{iterator}[{types.export_class(operation.reply)}]"
        body = f"return self._client.stream({call_arguments})"
    elif operation.returns == "bytes":
        result, body = f"{iterator}[bytes]", f"return self._client.download({call_arguments})"
    else:
        keyword = "async def" if is_async else "def"
        options = ", repeatable=True" if is_repeatable else ""
        call = f"{'await ' if is_async else ''}self._client.call({call_arguments}{options})"
        is_empty = operation.reply is Nothing
        result, body = ("None", call) if is_empty else (types.export_class(operation.reply), f"return {call}")
    descriptions = {name: field.description for name, field in fields.items() if field.description}
    content = textwrap.indent(f"{_render_docstring(operation, descriptions)}\n{body}", "    ")
    return textwrap.indent(f"{keyword} {name}({parameters}) -> {result}:\n{content}", "    ")
