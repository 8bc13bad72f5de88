"""An assistant's LangChain middleware: what is refused, and what it adds to the graph. `hooks` runs it."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from langchain_core.tools import BaseTool
from typing_extensions import TypedDict

from deskhand.state.errors import InputError
from deskhand.state.graph import State

_REFUSED = {
    "HumanInTheLoopMiddleware": "its approvals would pass by the ledger. Give each tool an `approval`",
    "LLMToolEmulator": "it would report writes that never ran. Fork the thread to rehearse",
    "ProviderToolSearchMiddleware": "a provider's own tools are not offered to the model. Leave it out",
}
_OF_EVERY_AGENT = ("messages", "jump_to", "structured_response")


class Middleware:
    """False when there is none, and LangChain is then never imported."""

    def __init__(self, given: Sequence[Any], model: Any) -> None:
        self.all, self.model = tuple(given), model
        self._base: Any = _base_class() if self.all else object
        fields: dict[str, Any] = {}
        for each in self.all:
            if not issubclass(type(each), self._base):
                raise InputError(f"{each!r} is not a LangChain AgentMiddleware. Pass an instance of one.")
            for kind in type(each).__mro__:
                if kind.__name__ in _REFUSED:
                    raise InputError(f"{kind.__name__} cannot be used: {_REFUSED[kind.__name__]}.")
            own = get_type_hints(each.state_schema, include_extras=True)
            fields |= {name: hint for name, hint in own.items() if name not in _OF_EVERY_AGENT}
            if taken := fields.keys() & State.__annotations__.keys():
                raise InputError(f"{each.name}'s state has the key {min(taken)}, which is the graph's. Rename it.")
        self.reducers = {name: _reducer(hint) for name, hint in fields.items()}
        self.kept = {name for name, hint in fields.items() if "UntrackedValue" not in repr(hint)}  # between runs
        typed_dict: Callable[..., type[State]] = TypedDict  # type: ignore[assignment]
        whole = {**get_type_hints(State, include_extras=True), **fields}
        self.state_schema = typed_dict("State", whole, total=False) if fields else State
        self.tools: list[BaseTool] = [tool for each in self.all for tool in getattr(each, "tools", ())]
        self.transformers = [made for each in self.all for made in getattr(each, "transformers", ())]
        self.wraps_tools = bool(self.hooks("wrap_tool_call"))

    def __bool__(self) -> bool:
        return bool(self.all)

    def hooks(self, name: str) -> list[tuple[Any, bool]]:
        """Each middleware that has this hook, in the order given, and whether it has only the async form."""

        def has(each: Any, name: str) -> bool:
            return getattr(type(each), name) is not getattr(self._base, name)

        return [(each, not has(each, name)) for each in self.all if has(each, name) or has(each, f"a{name}")]


def _base_class() -> type:
    try:
        from langchain.agents.middleware import AgentMiddleware
    except ImportError:
        raise InputError("middleware needs deskhand's `langchain` extra: pip install '.[langchain]'.") from None
    return AgentMiddleware


def _reducer(hint: Any) -> Callable[[Any, Any], Any] | None:
    while get_origin(hint) in (Required, NotRequired):
        [hint] = get_args(hint)
    last = get_args(hint)[-1] if get_origin(hint) is Annotated else None
    return last if callable(last) and not isinstance(last, type) else None
