"""Which language models to use, and how. Without a model, nothing leaves the machine."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from pydantic_ai.models import Model

BUILT_IN = "built-in"
MODEL_VARIABLE = "TIELINE_MODEL"
TIMEOUT_SECONDS = 300.0

ModelChoice: TypeAlias = "str | Model"  # such as "anthropic:claude-sonnet-4-5"


@dataclass(frozen=True)
class ModelOptions:
    model: ModelChoice
    light_model: "ModelChoice | None" = None  # takes the planning and the writing
    url: str | None = None  # of the server, if it is not the provider's own
    thinking: bool = False  # for `model` only
    timeout_seconds: float = TIMEOUT_SECONDS  # for each reply, retries included

    @property
    def name(self) -> str:
        return name_of(self.model)


def name_of(model: ModelChoice) -> str:
    return model if isinstance(model, str) else model.model_name
