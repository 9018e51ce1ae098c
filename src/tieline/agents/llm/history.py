"""Keeping what a model is sent short, however long the work goes on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelRequest, ToolReturnPart

from tieline.study.study import Turn

_RECENT_TURNS, _COMPACT_TURNS = 6, 2
_REQUEST_CHARACTERS = 400
_LONG_ANSWER_CHARACTERS, _SHORT_ANSWER_CHARACTERS = 1500, 200
_KEPT_CHARACTERS = 160


def trim_replies(messages: list[ModelMessage], most_characters: int) -> list[ModelMessage]:
    """Keep the latest tool replies whole, up to a size, and only the start of older ones.

    No message is dropped, so every call keeps its reply. Use it with `ProcessHistory`.
    """
    trimmed, room = list(messages), most_characters
    for position, message in reversed(list(enumerate(messages))):
        if not isinstance(message, ModelRequest):
            continue
        parts = list(message.parts)
        for place, part in enumerate(parts):
            if isinstance(part, ToolReturnPart):
                text = part.model_response_str()
                room -= len(text)
                if room < 0 and position < len(messages) - 1:
                    start: Any = clip(text, _KEPT_CHARACTERS)
                    parts[place] = replace(part, content=start)
        trimmed[position] = replace(message, parts=parts)
    return trimmed


def recent_conversation(turns: Sequence[Turn], is_compact: bool = False) -> str:
    """The last few exchanges, the latest at most length: "that line" is most often in it."""
    lines = []
    for turn in turns[-(_COMPACT_TURNS if is_compact else _RECENT_TURNS) :]:
        is_whole = turn is turns[-1] and not is_compact
        length = _LONG_ANSWER_CHARACTERS if is_whole else _SHORT_ANSWER_CHARACTERS
        lines.append(f"User: {clip(turn.request, _REQUEST_CHARACTERS)}")
        lines.append(f"Answer: {clip(turn.answer, length)}")
    return "\n".join(lines)


def clip(text: str, characters: int) -> str:
    """On one line, and cut after a whole word so that no number is left half written."""
    text = " ".join(text.split())
    if len(text) <= characters:
        return text
    return f"{text[:characters].rpartition(' ')[0] or text[:characters]} …"
