"""`tieline call`."""

import json
from typing import Annotated

import typer

from tieline.common.errors import InputError
from tieline.interfaces import terminal
from tieline.interfaces.cli.frame import Common, command, print_json


@command()
def call(
    common: Common,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    arguments: Annotated[str, typer.Argument(metavar="[JSON]")] = "{}",
) -> int:
    """Call one capability with a JSON object of arguments. Without NAME, list them."""
    if name is None:
        return _list_capabilities(common)
    example = """as in '{"case": "ieee118"}'"""
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The arguments are not JSON: {error}. Write them {example}.") from None
    if not isinstance(given, dict):
        raise InputError(f"The arguments must be a JSON object, {example}.")
    with common.runner() as runner:
        outcome = runner.call(name, given)
    return common.print_outcome(outcome)


def _list_capabilities(common: Common) -> int:
    from tieline.capabilities.registry import all_capabilities
    from tieline.report.answer import Answer, ShownTable

    listed = sorted(all_capabilities().values(), key=lambda each: (each.area, each.name))
    if common.json:
        described = [
            {
                "name": each.name,
                "area": each.area,
                "description": each.description,
                "arguments": each.arguments_type.model_json_schema(),
            }
            for each in listed
        ]
        print_json({"status": "answered", "capabilities": described})
    else:
        rows = [[each.name, each.headline] for each in listed]
        terminal.show(Answer([ShownTable("", ["Capability", "Does"], [False, False], rows)]))
    return 0
