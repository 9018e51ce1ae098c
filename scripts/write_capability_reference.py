"""Writes docs/capabilities.md from the registry. A test fails when the page is out of date."""

from pathlib import Path

from tieline.capabilities.registry import all_capabilities

PAGE = Path(__file__).parents[1] / "docs" / "capabilities.md"
AREAS = {
    "opf": "Dispatch and what-ifs",
    "contingency": "Power flow and contingencies",
    "hydro": "Hydrothermal scheduling",
    "study": "The study",
    "blind": "The blind set",
    "batch": "Batches for the blind set",
}
INTRODUCTION = """# Capability reference

Generated from the registry by `scripts/write_capability_reference.py`.

Each capability is a method of `tieline.Study`, an MCP tool, and `tieline call NAME JSON`.
`tieline call --json` prints the arguments' full schemas. Every result also has a `result_id`;
`name[]` is a table or a list.
"""


def type_text(schema, definitions):
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
        if "properties" in target:
            return "{" + ", ".join(target["properties"]) + "}"
        return type_text(target, definitions)
    if "anyOf" in schema:
        options = [each for each in schema["anyOf"] if each.get("type") != "null"]
        return " or ".join(type_text(each, definitions) for each in options)
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {type_text(schema.get('items', {}), definitions)}"
    return schema.get("type", "any")


def description_of(schema):
    described = (each.get("description") for each in (schema, *schema.get("anyOf", ())))
    return next(filter(None, described), "").replace("|", "\\|")


def argument_rows(capability):
    schema = capability.arguments_type.model_json_schema()
    for name, field in schema["properties"].items():
        default = field.get("default")
        shown = "" if default in (None, []) or isinstance(default, dict) else f"`{default}`"
        cells = [
            f"`{name}`",
            type_text(field, schema.get("$defs", {})),
            "required" if name in schema.get("required", ()) else shown,
            description_of(field),
        ]
        yield f"| {' | '.join(cells)} |"


def section(capability):
    lines = [f"### {capability.name}", "", capability.description, ""]
    if capability.examples:
        lines += ["Ask: " + " ".join(f'"{text}"' for text in capability.examples), ""]
    if capability.parameters:
        lines += ["| argument | type | default | meaning |", "| --- | --- | --- | --- |"]
        lines += [*argument_rows(capability), ""]
    fields = capability.result_type.model_json_schema(mode="serialization")["properties"]
    names = [
        f"`{name}{'[]' * (field.get('type') == 'array')}`"
        for name, field in fields.items()
        if name != "result_id"
    ]
    return [*lines, f"Returns `{capability.result_type.__name__}`: {', '.join(names)}.", ""]


def reference():
    own = [c for c in all_capabilities().values() if c.function.__module__.startswith("tieline.")]
    lines = [INTRODUCTION]
    for area, title in AREAS.items():
        lines += [f"## {title}", ""]
        for capability in sorted(own, key=lambda each: each.name):
            lines += section(capability) if capability.area == area else []
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
