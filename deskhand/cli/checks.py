"""The checks of `deskhand doctor`. Each gives a finding, or raises an error that names cause and remedy."""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.assistant import Assistant
from deskhand.checkpoints.database import Database, ThreadBusy, insert
from deskhand.checkpoints.migrations import stored_version
from deskhand.connectors.desk import sample_warning
from deskhand.knowledge import Knowledge, Searchable
from deskhand.models.call import ChatModel, ModelCaller
from deskhand.models.offline import OfflineModel
from deskhand.state.errors import ModelError, StorageError
from deskhand.state.specs import ToolSpec

_PING = ToolSpec(
    name="ping",
    description="Send a word, to test the connection.",
    parameters={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
    read_only=True,
)
_CALL_PING = 'Call the tool ping with the word "hello". Write nothing else.'


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str


def check_model(model: ChatModel) -> Finding:
    if isinstance(model, OfflineModel):
        return Finding(
            "warn", "The offline model is not a language model. For one, set OPENAI_API_KEY or OPENAI_BASE_URL."
        )
    caller = ModelCaller(model, [_PING])
    messages: list[BaseMessage] = [HumanMessage(_CALL_PING)]
    reply = caller.ask(messages)
    if any(call["name"] == _PING.name and "word" in call["args"] for call in reply.tool_calls):
        results = [ToolMessage('{"word": "hello"}', tool_call_id=call["id"]) for call in reply.tool_calls]
        try:
            caller.ask([*messages, reply, *results])
        except ModelError as error:
            return Finding("fail", f"{caller.model_name} called a tool, but failed when given its result. {error}")
        works = f"{caller.model_name} answered, called a tool and took its result."
        if day := _shutdown_date(model):
            return Finding("warn", f"{works} It shuts down on {day}: choose another before then (DESKHAND_MODEL).")
        return Finding("ok", works)
    cause = "Its call was wrong. Choose a stronger model." if reply.tool_calls else _why_no_call(model, reply)
    return Finding("fail", f"{caller.model_name} answered, but did not call the tool as it was asked to. {cause}")


def _shutdown_date(model: Any) -> str | None:
    """OpenAI announces it in a model's description. Other servers may have none, and other models no such client."""
    with suppress(Exception):
        client = model.root_client.with_options(max_retries=0, timeout=5)
        return str(date.fromisoformat(client.models.retrieve(model.model_name).shutdown_date))
    return None


def _why_no_call(model: ChatModel, reply: AIMessage) -> str:
    """A tool that reaches the model makes its prompt longer, so the same request is sent without one."""
    with_tool = _prompt_tokens(reply)
    without = with_tool and _prompt_tokens(ModelCaller(model, []).ask([HumanMessage(_CALL_PING)]))
    if not without or with_tool < without:  # no counts, or counts that leave out a cached prefix
        return (
            "Its server's token counts do not show whether the tool reached it. "
            "Choose a model that calls tools, or turn tool calling on in its server."
        )
    if with_tool == without:
        return (
            f"Its server drops tools: the prompt has {without} tokens with the tool and without it. "
            "Give the server a chat template that includes tools (llama.cpp: --jinja --chat-template-file)."
        )
    return (
        f"The tool reached it: the prompt has {with_tool} tokens with the tool and {without} without. "
        "Choose a stronger model, or check that its server parses this model's calls."
    )


def _prompt_tokens(reply: AIMessage) -> int:
    return reply.usage_metadata["input_tokens"] if reply.usage_metadata else 0


def check_database(assistant: Assistant) -> Finding:
    database = assistant.setup.database
    _lock_and_write(database)
    sound = f"{database}, schema version {stored_version(database)}. It locks and writes."
    unknown = len(assistant.approvals(status="unknown"))
    notices = database.rows("SELECT COUNT(*) AS number FROM notices WHERE desk = ?", assistant.name)[0]["number"]
    waiting = []
    if unknown:
        waiting.append(
            f"Actions with an unknown outcome: {unknown}. "
            "List them with `deskhand approvals --status unknown`, and `deskhand settle` each."
        )
    if notices:
        waiting.append(f"Undelivered notices: {notices}. `deskhand recover` sends them again.")
    return Finding("warn" if waiting else "ok", " ".join([sound, *waiting]))


def _lock_and_write(database: Database) -> None:
    name = f"doctor-{uuid.uuid4().hex}"
    with database.hold(name) as session:
        with suppress(ThreadBusy), database.hold(name, timeout=0.05):
            raise StorageError(f"{database} gave one lock to two holders. Move it to a local disk.")
        with session.transaction(durable=True):
            insert(session, "rate_hits", {"desk": name, "user_id": name, "function": name, "at": time.time()})
            session.execute("DELETE FROM rate_hits WHERE desk = ?", name)


def check_index(knowledge: Searchable | None) -> Finding:
    if knowledge is None:
        return Finding("skip", "The desk has no index.")
    found = knowledge.search("help", top_k=1)  # embeds the query, so the model and its dimensions are compared
    if not isinstance(knowledge, Knowledge):
        if found:
            return Finding("ok", "An outside store. A search runs.")
        return Finding("warn", "An outside store, in which a search found nothing. Check that it has documents.")
    if not (documents := knowledge.sources()):
        return Finding("warn", f"{knowledge.path} has no documents to answer from. Run `deskhand ingest PATH`.")
    if (model := knowledge.built_with()) is None:
        return Finding("warn", f"The {len(documents)} sample pages. For your own, run `deskhand ingest PATH`.")
    return Finding("ok", f"{knowledge.path}, built with {model}. Documents: {len(documents)}. A search runs.")


def check_backend(role: str, backend: object, currency: str | None) -> Finding:
    """`currency` is the desk's, or None if its settings cannot be read."""
    if warning := sample_warning(role, backend):
        return Finding("warn", warning)
    if not hasattr(backend, "check"):
        return Finding("skip", f"{type(backend).__name__} has no check() method.")
    summary = str(backend.check()).rstrip(".") + "."
    if role == "orders" and currency and hasattr(backend, "currency") and (theirs := backend.currency()) != currency:
        return Finding(
            "fail",
            f"{summary} The store counts in {theirs} and the desk in {currency}, so every refund goes to staff. "
            f"Set DESKHAND_CURRENCY, or the desk's currency, to {theirs}.",
        )
    return Finding("ok", summary)
