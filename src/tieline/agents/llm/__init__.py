"""The agents that use a language model. Only these modules import PydanticAI."""
