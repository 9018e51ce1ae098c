"""Models that follow a script."""

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def call(name, /, **arguments):
    return ToolCallPart(name, arguments)


def plan(*specialists, question=""):
    steps = [{"specialist": name, "task": f"the {name} part"} for name in specialists]
    return call("plan", steps=steps, question=question)


class Scripted(FunctionModel):
    """Each move is a text, a tool call or an exception. The last one is repeated for ever."""

    def __init__(self, *moves, name="scripted"):
        self.seen = []

        async def respond(messages, info):
            move = moves[min(len(self.seen), len(moves) - 1)]
            self.seen.append((messages, info))
            if callable(move):
                move = move(len(self.seen))
            if isinstance(move, BaseException):
                raise move
            if isinstance(move, str):
                return ModelResponse([TextPart(move)])
            return ModelResponse([ToolCallPart(move.tool_name, move.args)])

        super().__init__(respond, model_name=name)

    def told(self, turn):
        """The last message before a turn."""
        return " ".join(str(part.content) for part in self.seen[turn][0][-1].parts)

    def tools(self, turn):
        return {tool.name for tool in self.seen[turn][1].function_tools}

    def schema(self, turn, name):
        tools = {tool.name: tool for tool in self.seen[turn][1].function_tools}
        return tools[name].parameters_json_schema

    def arguments(self, turn, name):
        return set(self.schema(turn, name)["properties"])
