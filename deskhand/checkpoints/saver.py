"""One desk's view of the database's checkpointer, for sync and async runs alike."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_serializable_checkpoint_metadata,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Interrupt

from deskhand.checkpoints.database import Database
from deskhand.checkpoints.threads import thread_key
from deskhand.state.results import json_text


def plain_serializer() -> JsonPlusSerializer:
    """With no modules allowed, a checkpoint can load plain data and LangChain's messages alone."""
    return JsonPlusSerializer(allowed_msgpack_modules=None)


class DeskSaver(BaseCheckpointSaver[Any]):
    """Stores each thread under its desk's name, so that desks on one database never meet."""

    def __init__(self, database: Database, desk: str) -> None:
        super().__init__(serde=plain_serializer())
        with database.checkpointer(None) as saver:
            self._next_version = saver.get_next_version
        self._database = database
        self._prefix = thread_key(desk, "")

    def _inner(
        self, config: RunnableConfig | None, *, writing: bool = False
    ) -> AbstractContextManager[BaseCheckpointSaver[Any]]:
        thread = self._stored(config)["configurable"]["thread_id"] if config else None
        return self._database.checkpointer(thread, writing=writing)

    def _stored(self, config: RunnableConfig) -> RunnableConfig:
        return _with_thread(config, f"{self._prefix}{config['configurable']['thread_id']}")

    def _shown(self, config: RunnableConfig) -> RunnableConfig:
        return _with_thread(config, config["configurable"]["thread_id"].removeprefix(self._prefix))

    def _shown_tuple(self, saved: CheckpointTuple) -> CheckpointTuple:
        parent = self._shown(saved.parent_config) if saved.parent_config else None
        return saved._replace(config=self._shown(saved.config), parent_config=parent)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self._inner(config) as saver:
            saved = saver.get_tuple(self._stored(config))
        return self._shown_tuple(saved) if saved else None

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        with self._inner(config) as saver:
            found = [*saver.list(self._stored(config) if config else None, **options)]
        ours = (saved for saved in found if saved.config["configurable"]["thread_id"].startswith(self._prefix))
        return map(self._shown_tuple, ours)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        stored = self._stored(config)
        # The caller's settings become metadata, in JSON: PostgreSQL refuses NaN and half a surrogate pair.
        metadata = json.loads(json_text(get_serializable_checkpoint_metadata(stored, metadata)), parse_constant=str)
        with self._inner(config, writing=True) as saver:
            saved = saver.put({"configurable": stored["configurable"]}, packable(checkpoint), metadata, new_versions)
        return self._shown(saved)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        with self._inner(config, writing=True) as saver:
            saver.put_writes(self._stored(config), packable(list(writes)), task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        thread = f"{self._prefix}{thread_id}"
        with self._database.checkpointer(thread, writing=True) as saver:
            saver.delete_thread(thread)

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(self.list, config, **options):
            yield saved

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)


def _with_thread(config: RunnableConfig, thread_id: str) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], "thread_id": thread_id}}


def packable(value: Any) -> Any:
    """MessagePack refuses integers past 64 bits, so a checkpoint has them as text. The ledger has the real ones."""
    if type(value) is int:
        return value if -(2**63) <= value < 2**64 else str(value)
    if type(value) is dict:
        return {key: packable(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(packable, value))
    if isinstance(value, AIMessage) and value.tool_calls:
        return value.model_copy(update={"tool_calls": packable(value.tool_calls)})
    if isinstance(value, Interrupt):
        return replace(value, value=packable(value.value))
    return value
