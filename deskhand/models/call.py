"""Ask a chat model for its next message: one shape of reply, and one kind of error, whatever the model."""

import logging
import random
import sys
import time
from collections.abc import Sequence
from typing import Protocol

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from deskhand.models.failures import diagnose
from deskhand.models.other_chat import OtherChat
from deskhand.models.strict import function_tool
from deskhand.state.errors import ModelError
from deskhand.state.specs import ToolSpec

TRIES = 3
FIRST_WAIT = 0.5  # seconds, doubled after each try
RETRY_WINDOW = 60.0  # no try starts later than this many seconds after the first

logger = logging.getLogger("deskhand")


class _Chat(Protocol):
    def send(self, messages: list[BaseMessage], config: RunnableConfig | None) -> AIMessage: ...

    def secrets(self) -> Sequence[str] | None: ...


class ModelCaller:
    """A model with its tools bound. Threads may share one."""

    def __init__(self, model: BaseChatModel, tools: Sequence[ToolSpec]) -> None:
        described = model._get_ls_params()
        self.model_name: str = described.get("ls_model_name") or model._llm_type
        self.provider: str = described.get("ls_provider") or model._llm_type
        self._chat = _bind(model, tools)

    def ask(self, messages: list[BaseMessage], config: RunnableConfig | None = None) -> AIMessage:
        """The model's reply, or `ModelError`.

        Every call that the model attempted is in `tool_calls`, in order, with an id that no other call
        in `messages` has. Those that must not run have no arguments, and
        `response_metadata["broken_calls"]` gives the reason for each by id.
        """
        deadline = time.monotonic() + RETRY_WINDOW
        tries = 0
        while True:
            try:
                return self._chat.send(messages, config)
            except Exception as error:
                logger.debug("The model %r failed", self.model_name, exc_info=True)
                failure = diagnose(error, self.model_name, self._chat.secrets())
            # Raised out here, the error does not carry the provider's, whose text may hold a key.
            wait = failure.retry_after
            if wait is None:
                wait = FIRST_WAIT * 2**tries * random.uniform(0.75, 1.25)
            tries += 1
            if not failure.transient or tries == TRIES or time.monotonic() + wait > deadline:
                raise ModelError(failure.code, failure.message)
            logger.info("%s Trying again in %.1f s.", failure.message, wait)
            time.sleep(wait)


def _bind(model: BaseChatModel, tools: Sequence[ToolSpec]) -> _Chat:
    if _is_a(model, "deskhand.models.offline", "OfflineModel"):
        return OtherChat(model, tools)
    is_openai = any(_is_a(model, "langchain_openai", name) for name in ("ChatOpenAI", "AzureChatOpenAI"))
    if is_openai and getattr(model, "root_client", None):
        from deskhand.models.openai_chat import OpenAIChat

        return OpenAIChat(model, tools)  # type: ignore[arg-type]
    return OtherChat(model, [function_tool(spec) for spec in tools])


def _is_a(model: BaseChatModel, module: str, name: str) -> bool:
    """`isinstance` without a slow import: a module that is not loaded has made no model."""
    return isinstance(model, getattr(sys.modules.get(module), name, ()))
