"""Capabilities as a model's tools."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_ai import FunctionToolset, Tool

from tieline.capabilities.registry import Capability

Invoke = Callable[[Capability, dict[str, Any]], Any]


def toolset(
    capabilities: Iterable[Capability], invoke: Invoke, is_compact: bool = False
) -> FunctionToolset[Any]:
    """`invoke` gets the arguments unchecked, and raises `ModelRetry` to send a cause back.

    Calls run one at a time in the caller's thread, so they may share its transaction, and Ctrl-C
    reaches the solver.
    """
    return FunctionToolset([_tool(capability, invoke, is_compact) for capability in capabilities])


def _tool(capability: Capability, invoke: Invoke, is_compact: bool) -> Tool[Any]:
    async def call(**arguments: Any) -> Any:
        return invoke(capability, arguments)

    schema = _schema(capability)
    description = " ".join(capability.description.split())
    if is_compact:
        description, schema = capability.headline, _shortened(schema)
    return Tool.from_schema(
        call, capability.name, description, schema, sequential=True, strict=False
    )


def _schema(capability: Capability) -> JsonSchemaValue:
    schema = capability.arguments_type.model_json_schema(schema_generator=_CompactSchema)
    del schema["title"]
    return schema


def _shortened(schema: JsonSchemaValue) -> JsonSchemaValue:
    """Without optional groups of settings, such as criteria, and with one sentence on the rest."""
    kept = {
        name: argument
        for name, argument in schema["properties"].items()
        if "$ref" not in argument or name in schema.get("required", ())
    }
    for name, argument in kept.items():
        # The instructions say once what `case` is.
        if (about := argument.pop("description", "")) and name != "case":
            argument["description"] = about.partition(". ")[0]
    definitions = schema.pop("$defs", {})
    used: dict[str, Any] = {}
    while more := set(re.findall(r"#/\$defs/(\w+)", str([kept, used]))) - used.keys():
        used |= {name: definitions[name] for name in sorted(more)}
    return schema | {"properties": kept} | ({"$defs": used} if used else {})


def compact_size(capability: Capability) -> int:
    """In characters."""
    return len(str(_shortened(_schema(capability)))) + len(capability.headline)


class _CompactSchema(GenerateJsonSchema):
    """Without titles and nulls, which cost tokens and tell a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().default_schema(schema)
        if described.get("default", 0) is None:
            del described["default"]
        return described
