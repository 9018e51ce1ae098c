"""From a model's name to a model whose turns are measured and whose failures are explained."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import DEFAULT_HTTP_TIMEOUT, Model, ModelRequestParameters, infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from tieline.agents.options import ModelChoice, ModelFailure, ModelOptions, name_of
from tieline.study.study import ModelTurn

# The library would otherwise print to standard output, and ask a server for its latest version.
os.environ["PYDANTIC_AI_NO_BANNER"] = os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"


_OLLAMA_URL = "http://127.0.0.1:11434/v1"
_OWN_SERVER = "openai-chat"  # the protocol of a server that is named by its URL alone
_SERVER_KEY_VARIABLE = "TIELINE_API_KEY"
_LONGEST_DETAIL_CHARACTERS = 300

# The first kind that fits decides.
_FAILURES: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (exceptions.ModelRequestTimeout, exceptions.ModelTimeoutError): (
        "did not answer in time. Try again, or allow it longer with --model-timeout."
    ),
    exceptions.ModelConnectionError: (
        "cannot be reached. Check that its server is running, and --model-url."
    ),
    exceptions.ModelQuotaExceededError: "has no credit left. Check the account with its provider.",
    exceptions.ModelRateLimitError: "is over its rate limit. Wait a minute and try again.",
    exceptions.ModelAuthenticationError: "refused the key. Check the key in the environment.",
    exceptions.ModelNotFoundError: "is not known to its server. Check the name.",
    exceptions.ModelContextWindowExceededError: (
        "has too short a context for this. Ask in parts, or choose a larger model."
    ),
    (exceptions.ModelUnavailableError, exceptions.ModelServerError): (
        "is not available at the moment. Try again later."
    ),
    exceptions.UsageLimitExceeded: (
        "kept working without reaching an answer, and was stopped. Ask in smaller parts."
    ),
}


def connect(choice: ModelChoice, options: ModelOptions) -> Model:
    """Sends nothing yet. Raises `ModelFailure` for an unknown name or a missing key."""
    if not isinstance(choice, str):
        return choice
    if options.url and urlsplit(options.url).scheme not in ("http", "https"):
        raise ModelFailure(f"{options.url} is not a server's URL, such as {_OLLAMA_URL}.")
    try:
        check_one_server([options])
        name = choice if _has_provider(choice) or not options.url else f"{_OWN_SERVER}:{choice}"
        if not _has_provider(name):
            raise ModelFailure(
                f"{choice} does not say whose model it is. Write it as anthropic:NAME, "
                "openai:NAME or ollama:NAME, or give its server with --model-url."
            )
        is_own = name != choice
        return infer_model(name, lambda provider: _provider(provider, options.url, is_own))
    except (exceptions.UserError, ImportError) as error:
        # The library's advice goes on to its own Python arguments, which users here cannot pass.
        advice = str(error).partition(" or pass it")[0].replace("`", "").rstrip(".")
        raise ModelFailure(f"The model {choice} cannot be used. {advice}.") from None


def check_one_server(all_options: Sequence[ModelOptions]) -> None:
    """One URL is one server: it must not get the key of a model that lives elsewhere."""
    names = [name for each in all_options if each.url for name in (each.model, each.light_model)]
    providers = {
        name.partition(":")[0] if _has_provider(name) else ""
        for name in names
        if isinstance(name, str)
    }
    if len(providers) > 1:
        raise ModelFailure(
            "--model-url names one server, and the models are of several providers. Leave it out, "
            "and set OLLAMA_BASE_URL, OPENAI_BASE_URL or ANTHROPIC_BASE_URL."
        )


def _has_provider(name: str) -> bool:
    """The colon in "llama3.2:3b" parts no provider from a name."""
    provider, colon, _ = name.partition(":")
    try:
        return bool(colon and infer_provider_class(provider))
    except ValueError:
        return False


def _provider(name: str, url: str | None, is_own_server: bool) -> Provider[Any]:
    kind: Any = infer_provider_class(name)
    if is_own_server:
        # Never the key of a provider that the user did not name.
        arguments = {"base_url": url, "api_key": os.environ.get(_SERVER_KEY_VARIABLE, "none")}
    elif name == "ollama":
        root = (url or os.environ.get("OLLAMA_BASE_URL") or _OLLAMA_URL).rstrip("/")
        arguments = {"base_url": root.removesuffix("/v1") + "/v1"}
    elif url:
        arguments = {"base_url": url}
    else:
        return infer_provider(name)
    try:
        provider: Provider[Any] = kind(**arguments)
    except TypeError:
        raise ModelFailure(f"{name} takes no --model-url. Name the model without it.") from None
    return provider


def settings(options: ModelOptions, *, thinking: bool = False) -> ModelSettings:
    chosen = ModelSettings(request_timeout=options.timeout_seconds)
    if options.timeout_seconds > DEFAULT_HTTP_TIMEOUT:
        chosen["timeout"] = options.timeout_seconds  # or the client would hang up first
    if thinking:
        chosen["thinking"] = True
    return chosen


def explain(error: Exception, model: ModelChoice) -> ModelFailure:
    """For what a run raises: an `AgentRunError`, or a `UserError` about the model's features."""
    for kinds, message in _FAILURES.items():
        if isinstance(error, kinds):
            return ModelFailure(f"The model {name_of(model)} {message}")
    detail = str(getattr(error, "message", error))[:_LONGEST_DETAIL_CHARACTERS].rstrip(".")
    return ModelFailure(f"The model {name_of(model)} failed: {detail}. Try again, or another one.")


class Measured(WrapperModel):
    """Appends the latency and tokens of each request to `turns`, also of one that fails."""

    def __init__(self, wrapped: Model, agent: str, turns: list[ModelTurn]) -> None:
        super().__init__(wrapped)
        self._agent, self._turns = agent, turns

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        usage, failure, start = RequestUsage(), "", time.perf_counter()
        try:
            response = await super().request(messages, model_settings, model_request_parameters)
            usage = response.usage
            return response
        except BaseException as error:
            failure = type(error).__name__.lstrip("_")
            raise
        finally:
            tokens, seconds = (usage.input_tokens, usage.output_tokens), time.perf_counter() - start
            self._turns.append(ModelTurn(self._agent, self.model_name, *tokens, seconds, failure))


def outside_event_loop[T](work: Callable[[], T]) -> T:
    """`Agent.run_sync` needs a thread whose loop is not running, as a notebook's always is."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    return work()
