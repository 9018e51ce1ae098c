"""Capabilities as a model's tools."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_ai import FunctionToolset, Tool

from tieline.capabilities.registry import Capability

Invoke = Callable[[Capability, dict[str, Any]], Any]


def toolset(capabilities: Iterable[Capability], invoke: Invoke) -> FunctionToolset[Any]:
    """`invoke` gets the arguments unchecked, and raises `ModelRetry` to send a cause back.

    Calls run one at a time in the caller's thread, so they may share its transaction, and Ctrl-C
    reaches the solver.
    """
    return FunctionToolset([_tool(capability, invoke) for capability in capabilities])


def _tool(capability: Capability, invoke: Invoke) -> Tool[Any]:
    async def call(**arguments: Any) -> Any:
        return invoke(capability, arguments)

    schema = schema_of(capability)
    description = " ".join(capability.description.split())
    return Tool.from_schema(
        call, capability.name, description, schema, sequential=True, strict=False
    )


def schema_of(capability: Capability) -> JsonSchemaValue:
    schema = capability.arguments_type.model_json_schema(schema_generator=_CompactSchema)
    del schema["title"]
    return schema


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
