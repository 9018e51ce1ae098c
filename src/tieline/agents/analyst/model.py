"""The analyst that is a language model. It is told the task, and nothing of how to do it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_ai import Agent, ModelRetry, UsageLimits
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.exceptions import AgentRunError, UsageLimitExceeded, UserError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from tieline.agents.llm.connection import Measured, connect, explain, outside_event_loop, settings
from tieline.agents.llm.history import clip, trim_replies
from tieline.agents.llm.toolset import toolset
from tieline.agents.options import ModelOptions
from tieline.capabilities.blind.session import RunEnded, Session, blind_capabilities
from tieline.capabilities.brief import as_text, whole
from tieline.capabilities.registry import Capability
from tieline.common.errors import InputError
from tieline.study.study import ModelTurn

_TASK = (
    "Build a cost-effective operating policy for the hydrothermal case {name!r}, using the tools. "
    "Your policy is the cuts that stand when you finish. You have at most {calls} tool calls and "
    "{tokens} tokens. When you are done, say so in a reply without a tool call."
)
_NOTES = "\n\nYour notes on the work so far:\n"
_TAKE_NOTES = (
    "Condense this log of an analyst's work into notes from which it can go on. Keep the facts of "
    "the case, the cuts that stand, the costs seen and its plans, with the numbers as they are. "
    "Add no advice or ideas."
)
_TIDY_UP = (
    "Rewrite this analyst's closing statement as at most three plain sentences. Keep its numbers "
    "as they are, and add nothing."
)
_HISTORY_CHARACTERS, _COMPACT_HISTORY_CHARACTERS = 150_000, 6000
_COMPACT_REPLY_TOKENS = 400
_CLOSING_CHARACTERS = 2000


@dataclass(frozen=True)
class Assignment:
    case_name: str
    max_calls: int
    max_tokens: int
    with_batches: bool
    seed: int

    @property
    def words(self) -> str:
        return _TASK.format(name=self.case_name, calls=self.max_calls, tokens=self.max_tokens)


@dataclass(frozen=True)
class ModelAnalyst:
    """One run. `check` raises `RunEnded` if it must stop, and each request is added to `turns`."""

    options: ModelOptions
    task: Assignment
    session: Session
    check: Callable[[], None]
    turns: list[ModelTurn]

    def work(self) -> str:
        """Return its closing words. Raises `RunEnded` or `ModelFailure` if it has none."""
        chosen = settings(self.options, thinking=True)
        chosen["seed"] = self.task.seed
        if self.options.is_compact:
            chosen["max_tokens"] = _COMPACT_REPLY_TOKENS
        agent = Agent(
            Measured(connect(self.options.model, self.options), "analyst", self.turns),
            toolsets=[toolset(blind_capabilities(self.task.with_batches).values(), self._invoke)],
            model_settings=chosen,
            retries={"tools": self.task.max_calls + 1},  # a refused call costs only its budget
            capabilities=[ProcessHistory(self._before_request)],
        )
        # A request that names no existing tool makes no call, and must not be free.
        limits = UsageLimits(request_limit=self.task.max_calls + 1)
        try:
            words = outside_event_loop(lambda: agent.run_sync(self.task.words, usage_limits=limits))
        except UsageLimitExceeded:
            raise RunEnded("call_budget") from None
        except (AgentRunError, UserError) as error:
            raise explain(error, self.options.model) from None
        return clip(self._tidied(words.output), _CLOSING_CHARACTERS)

    def _invoke(self, capability: Capability, arguments: dict[str, Any]) -> str:
        try:
            return as_text(whole(self.session.call(capability.name, arguments)))
        except InputError as error:
            raise ModelRetry(str(error)) from None

    @property
    def _has_tokens(self) -> bool:
        return (
            sum(turn.input_tokens + turn.output_tokens for turn in self.turns)
            < self.task.max_tokens
        )

    async def _before_request(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        self.check()
        if not self._has_tokens:
            raise RunEnded("token_budget")
        room = _COMPACT_HISTORY_CHARACTERS if self.options.is_compact else _HISTORY_CHARACTERS
        if self.options.light_model and (start := _start_of_recent(messages, room)):
            # If the light model fails, plain trimming still lets the analyst go on.
            with suppress(AgentRunError, UserError):
                log = "\n".join(map(_as_log, messages[:start]))
                notes = (await self._light(_TAKE_NOTES).run(log)).output
                opening = ModelRequest([UserPromptPart(self.task.words + _NOTES + notes)])
                messages = [opening, *messages[start:]]
        return trim_replies(messages, room)

    def _tidied(self, words: str) -> str:
        if self.options.light_model and self._has_tokens:
            with suppress(AgentRunError, UserError):
                return outside_event_loop(lambda: self._light(_TIDY_UP).run_sync(words)).output
        return words

    def _light(self, instructions: str) -> Agent[None, str]:
        assert self.options.light_model
        model = Measured(connect(self.options.light_model, self.options), "notes", self.turns)
        return Agent(model, instructions=instructions, model_settings=settings(self.options))


def _start_of_recent(messages: list[ModelMessage], room: int) -> int:
    """Where the part of a history that is kept whole begins; 0 if all of it fits.

    It begins with a response, so that no reply loses its call, and fills up to a third of the room.
    """
    sizes = [len(_as_log(message)) for message in messages]
    responses = [k for k, each in enumerate(messages) if k > 1 and isinstance(each, ModelResponse)]
    if sum(sizes) <= room or not responses:
        return 0
    return next((k for k in responses if sum(sizes[k:]) <= room // 3), responses[-1])


def _as_log(message: ModelMessage) -> str:
    lines = []
    for part in message.parts:
        if isinstance(part, ToolCallPart):
            lines.append(f"Call: {part.tool_name} {part.args_as_json_str()}")
        elif isinstance(part, ToolReturnPart):
            lines.append(f"Reply: {part.model_response_str()}")
        elif isinstance(part, RetryPromptPart):
            lines.append(f"Refused: {part.model_response()}")
        elif isinstance(part, TextPart | UserPromptPart):
            lines.append(str(part.content))
    return "\n".join(lines)
