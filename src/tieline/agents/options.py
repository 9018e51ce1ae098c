"""Which language models to use, and how. Without a model, nothing leaves the machine."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tieline.common.errors import InputError

if TYPE_CHECKING:
    from pydantic_ai.models import Model

BUILT_IN = "built-in"
MODEL_VARIABLE = "TIELINE_MODEL"
TIMEOUT_SECONDS = 300.0

type ModelChoice = str | Model  # such as "anthropic:claude-sonnet-5-5"


class ModelFailure(InputError):
    """A model could not be used, or did not finish."""


@dataclass(frozen=True)
class ModelOptions:
    model: ModelChoice
    light_model: ModelChoice | None = None  # takes the planning and the writing
    url: str | None = None  # of the server, if it is not the provider's own
    thinking: bool = False  # for `model` only
    compact: bool | None = None  # few tools and short replies; by default, for Ollama's models
    timeout_seconds: float = TIMEOUT_SECONDS  # for each reply, retries included

    @property
    def name(self) -> str:
        return name_of(self.model)

    @property
    def is_compact(self) -> bool:
        """Ollama's context is 4,096 tokens by default, and it cuts a longer prompt in silence."""
        return self.name.startswith("ollama:") if self.compact is None else self.compact


def choose_model(model: ModelChoice | None, **options: Any) -> ModelOptions | None:
    """The model that is named here or in `TIELINE_MODEL`; `None` for the built-in planner."""
    model = model or os.environ.get(MODEL_VARIABLE, "").strip()
    if model and model != BUILT_IN:
        return ModelOptions(model, **options)
    if not model and any(options.get(name) for name in ("light_model", "url", "thinking")):
        raise InputError(f"Those options need a model. Name one with --model or {MODEL_VARIABLE}.")
    return None


def name_of(model: ModelChoice) -> str:
    return model if isinstance(model, str) else model.model_name
