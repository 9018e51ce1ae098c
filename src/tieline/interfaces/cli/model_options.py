"""The options of the commands that can use a language model."""

from dataclasses import dataclass
from typing import Annotated

import typer

from tieline.agents.options import MODEL_VARIABLE, TIMEOUT_SECONDS, ModelOptions, choose_model


@dataclass(frozen=True)
class ModelFlags:
    """All but the model's name."""

    light_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A cheaper model for planning and wording.")
    ] = None
    model_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The server of the model: Ollama, or any that speaks as OpenAI's."
        ),
    ] = None
    thinking: Annotated[bool, typer.Option("--thinking", help="Use extended thinking.")] = False
    compact: Annotated[
        bool | None,
        typer.Option(help="Few tools and short replies, for small models. Default: with Ollama."),
    ] = None
    model_timeout: Annotated[
        float,
        typer.Option(min=0.01, max=86_400, metavar="SECONDS", help="The wait for each reply."),
    ] = TIMEOUT_SECONDS

    def options_for(self, model: str | None) -> ModelOptions | None:
        return choose_model(
            model,
            light_model=self.light_model,
            url=self.model_url,
            thinking=self.thinking,
            compact=self.compact,
            timeout_seconds=self.model_timeout,
        )


@dataclass(frozen=True)
class OneModel(ModelFlags):
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A language model: anthropic:NAME, openai:NAME or ollama:NAME. "
            f"Default: {MODEL_VARIABLE}, or else none.",
        ),
    ] = None

    @property
    def options(self) -> ModelOptions | None:
        return self.options_for(self.model)
