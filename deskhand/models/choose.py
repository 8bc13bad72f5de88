"""From a model's name, or the environment, to a chat model."""

import logging
import os
import re

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from pydantic import SecretStr

from deskhand.models.call import ChatModel
from deskhand.state.errors import InputError

DEFAULT_MODEL = "gpt-5.6-terra"
_RESPONSES = "responses:"
# The prefixes that `init_chat_model` knows. Any other colon is part of a name, as in "llama3.1:8b".
_PROVIDER = re.compile(
    r"(anthropic|anthropic_bedrock|azure_ai|azure_openai|baseten|bedrock|bedrock_\w+|cohere|deepseek|fireworks"
    r"|google_\w+|groq|huggingface|ibm|langsmith|litellm|meta|mistralai|nvidia|ollama|openai|openrouter"
    r"|perplexity|together|upstage|xai):(?!latest$|[0-9.]+b\b)"  # a size or "latest" is a local model's tag
)


def environment_names_a_model() -> bool:
    return any(map(_setting, ("DESKHAND_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL")))


def choose_model(model: ChatModel | str | None) -> ChatModel:
    """`model` itself, the model of that name, or for `None` the one that the environment names.

    `responses:` before a name picks a compatible server's Responses API, and `provider:` one of LangChain's providers.
    """
    if isinstance(model, Runnable):
        return model
    if model is None:
        if not environment_names_a_model():
            raise InputError(
                'No model is chosen: set OPENAI_API_KEY or OPENAI_BASE_URL, or pass model="offline" '
                "or a LangChain chat model."
            )
        if not _setting("DESKHAND_MODEL") and not _setting("OPENAI_API_KEY"):  # a local server, with its one model
            return _openai_model(DEFAULT_MODEL, responses=False)
        model = _setting("DESKHAND_MODEL") or DEFAULT_MODEL
    if not isinstance(model, str):
        raise InputError(
            f'model must be a LangChain chat model, a model\'s name or "offline", not {type(model).__name__}.'
        )
    name = model.strip()
    if name.lower() == "offline":
        from deskhand.models.offline import OfflineModel

        return OfflineModel()
    if _PROVIDER.match(name):
        return _provider_model(name)
    return _openai_model(name.removeprefix(_RESPONSES).strip(), responses=name.startswith(_RESPONSES) or None)


def _provider_model(name: str) -> BaseChatModel:
    if name.endswith(":"):
        raise InputError(f"The model's name is empty: give one after {name!r}.")
    try:
        from langchain.chat_models import init_chat_model
    except ImportError:
        raise InputError(f"The model {name!r} needs LangChain: pip install 'deskhand[langchain]'.") from None
    try:
        return init_chat_model(name)
    except ImportError as error:  # it names the package
        raise InputError(f"The model {name!r} needs its provider's package. {error}") from None
    except Exception as error:  # its text may hold a key
        logging.getLogger("deskhand").debug("The model %r could not be set up", name, exc_info=True)
        raise InputError(
            f"The model {name!r} could not be set up ({type(error).__name__}): check its provider's API key "
            "and settings; the 'deskhand' logger has the details at DEBUG level."
        ) from None


def _openai_model(name: str, *, responses: bool | None) -> BaseChatModel:
    key, base_url = _setting("OPENAI_API_KEY"), _setting("OPENAI_BASE_URL")
    if not name:
        raise InputError(f'The model\'s name is empty: give one such as "{DEFAULT_MODEL}", or "offline".')
    if not key and not base_url:
        raise InputError(
            f"The model {name!r} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a compatible server: "
            'set one, or choose the model "offline".'
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError("OPENAI_API_KEY holds a space or a character that no key has: copy it again.")
    if base_url and not re.fullmatch(r"(?i)https?://(\S+@)?([\w.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?(/\S*)?", base_url):
        raise InputError("OPENAI_BASE_URL is not an HTTP address: write it as http://localhost:11434/v1.")

    from langchain_openai import ChatOpenAI  # slow to import, and the offline model has no use for it

    return ChatOpenAI(
        model=name,
        api_key=SecretStr(key or "no-key"),  # the client wants one even where the server does not
        base_url=base_url or None,
        use_responses_api=responses,
        stream_usage=True,
    )


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
