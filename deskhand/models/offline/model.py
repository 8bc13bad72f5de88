"""The offline chat model."""

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import Field

from deskhand.models.briefing import read_briefings
from deskhand.models.offline.dialogue import Turn
from deskhand.state.specs import ToolSpec

_SEARCH = "search_knowledge_base"  # Its passages are in the briefing.


def _spec(tool: Any) -> ToolSpec:
    if isinstance(tool, ToolSpec):
        return tool
    function = convert_to_openai_function(tool.get("function", tool) if isinstance(tool, dict) else tool)
    return ToolSpec(function["name"], function.get("description", ""), function.get("parameters", {}), False)


class OfflineModel(BaseChatModel):
    """Calls a tool, or quotes a passage."""

    tools: tuple[ToolSpec, ...] = ()
    profile: ModelProfile | None = Field(default_factory=lambda: ModelProfile(image_inputs=False))

    @property
    def _llm_type(self) -> str:
        return "deskhand-offline"

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any) -> "OfflineModel":
        specs = () if tool_choice == "none" else map(_spec, tools)
        return self.model_copy(update={"tools": tuple(spec for spec in specs if spec.name != _SEARCH)})

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        rest, briefing = read_briefings(messages)
        message = Turn(self.tools, rest, briefing).next_message()
        return ChatResult(generations=[ChatGeneration(message=message)])
