"""Stand-ins on loopback for other vendors, each with the rules that its documentation and SDK state.

They take the scripts of `OpenAIServer`. `model("own")` is the vendor's LangChain class, and `model("compatible")`
a `ChatOpenAI` on its OpenAI-compatible endpoint. A token is four characters of JSON.
"""

import base64
import contextlib
import hashlib
import json
import uuid
from dataclasses import dataclass

from tests.openai_rules import RefusedError, check_chat, require
from tests.openai_server import KEY, Call, Handler, OpenAIServer, Say, completion, completion_events


@dataclass
class Raw:
    """A response in the vendor's own words. A list in `events` is streamed."""

    status: int = 200
    body: object = None
    events: list | None = None


@dataclass
class Stopped(Say):
    """A reply that ends for one of the vendor's own reasons."""

    stop: str = ""


class _Handler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = self.server.owner.respond(self.path, body)
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            if raw.events is None:
                self._send_json(raw.status, raw.body, {})
                return
            self._start(200, {"Content-Type": "text/event-stream"})
            for event in raw.events:
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())


def _digest(value):
    return base64.b64encode(hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:18]).decode()


class VendorServer(OpenAIServer):
    handler = _Handler
    name = ""

    def __init__(self, script=()):
        super().__init__(script)
        self.issued = set()  # reasoning and signatures
        self.returned = []  # for each request, how many of those it held
        self._cached = set()

    def model(self, api="own", **options):
        options = {"model": self.name, "api_key": KEY, **options}
        return self.own_model(**options) if api == "own" else super().model("chat", **options)

    def respond(self, path, body):
        compatible = path.endswith("/chat/completions")
        self.requests.append(body)
        text = json.dumps(body).replace("-", "+").replace("_", "/")  # Google's client writes URL-safe base64
        self.returned.append(sum(secret in text for secret in self.issued))
        try:
            if compatible:
                check_chat(body)
            (self.check_compatible if compatible else self.check)(body)
            require(self.script, "The test's script has no step left.")
        except RefusedError as refusal:
            self.refusals.append(str(refusal))
            error = {"type": "invalid_request_error", "code": 400, "message": str(refusal)}
            return Raw(400, {"type": "error", "error": error})
        step = self.script.popleft()
        if isinstance(step, Raw):
            return step
        say = Say(step) if isinstance(step, str) else Say(calls=[step]) if isinstance(step, Call) else step
        return self.complete(say, body) if compatible else self.answer(say, body, path)

    def issue(self, value=None):
        secret = _digest(value or uuid.uuid4().hex)
        self.issued.add(secret)
        return secret

    def count(self, parts, ends=None):
        """The prompt's tokens, and those read from the cache. It is then cached up to each of `ends`."""
        keys, sizes = [""], [0]
        for part in parts:
            keys.append(_digest([keys[-1], part]))
            sizes.append(sizes[-1] + len(json.dumps(part)) // 4)
        ends = range(len(keys)) if ends is None else ends
        cached = max((sizes[n] for n in range(max(ends, default=0) + 1) if keys[n] in self._cached), default=0)
        self._cached |= {keys[end] for end in ends}
        return sizes[-1], cached

    def check_compatible(self, body):
        pass

    def own_fields(self, say):
        """What the vendor adds to the message, and to its first call."""
        return {}, {}

    def cache_usage(self, cached):
        return {"prompt_tokens_details": {"cached_tokens": cached}}

    def complete(self, say, body):
        whole = completion(say, body)
        choice = whole["choices"][0]
        choice["finish_reason"] = getattr(say, "stop", choice["finish_reason"])
        tokens, cached = self.count([body.get("tools"), *body["messages"]])
        whole["usage"] |= {"prompt_tokens": tokens, "total_tokens": tokens + 7, **self.cache_usage(cached)}
        of_message, of_call = self.own_fields(say)
        if not body.get("stream"):
            choice["message"] |= of_message
            for call in choice["message"].get("tool_calls", [])[:1]:
                call |= of_call
            return Raw(body=whole)
        events, ending = completion_events(say, whole, body | {"stream_options": {"include_usage": True}})
        deltas = [event["choices"][0]["delta"] for event in events]
        for name, value in of_message.items():
            deltas[0][name], deltas[1][name] = (value[:5], value[5:]) if isinstance(value, str) else (value, None)
        for delta in [delta for delta in deltas if "tool_calls" in delta][:1]:
            delta["tool_calls"][0] |= of_call
        return Raw(events=events + ending)


class AnthropicServer(VendorServer):
    """A thinking block is bound to the tools, system text and messages before it. Nothing is cached unasked."""

    name = "claude-sonnet-5-6"

    def own_model(self, **options):
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(base_url=self.url.removesuffix("/v1"), max_retries=0, max_tokens=1000, **options)

    def cache_usage(self, cached):
        return {}  # the compatible endpoint has no cache, and gives no thinking

    def _parts(self, body):
        """The prompt as (role, block), and the places where a cache mark ends."""
        parts, ends = [("tools", {"tools": body.get("tools")})], []
        for message in [{"role": "system", "content": body.get("system") or []}, *body["messages"]]:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                parts.append((message["role"], {key: block[key] for key in block.keys() - {"cache_control"}}))
                ends += [len(parts)] if block.get("cache_control") else []
        return parts, ends + ([len(parts)] if body.get("cache_control") else [])

    def check(self, body):
        parts, ends = self._parts(body)
        require(len(ends) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        require(body["messages"][-1]["role"] == "user", "This model does not support assistant message prefill.")
        require(all(message["content"] for message in body["messages"]), "Messages must have non-empty content.")
        waiting = set()
        for place, (role, block) in enumerate(parts[1:], 1):
            require(block["type"] != "text" or block["text"].strip(), "Text content blocks must be non-empty.")
            if block["type"] == "thinking":
                bound = block["signature"] == _digest(parts[:place]) and block["signature"] in self.issued
                require(bound, "Invalid `signature` in `thinking` block. It is bound to a different conversation.")
            elif block["type"] == "tool_use":
                waiting.add(block["id"])
            elif block["type"] == "tool_result":
                require(block["tool_use_id"] in waiting, "Unexpected `tool_use_id` found in `tool_result` blocks.")
                waiting.remove(block["tool_use_id"])
            elif role == "user":
                require(not waiting, "`tool_use` ids were found without `tool_result` blocks immediately after.")

    def answer(self, say, body, path):
        parts, ends = self._parts(body)
        tokens, cached = self.count(parts, ends)
        blocks = [{"type": "thinking", "thinking": "Let me see.", "signature": self.issue(parts)}]
        blocks += [{"type": "text", "text": say.text}] if say.text else []
        for call in say.calls:
            blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)})
        stop = getattr(say, "stop", "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn")
        usage = {"input_tokens": tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 7}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            return Raw(body=message | {"content": blocks, "stop_reason": stop, "usage": usage})
        events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
        for index, block in enumerate(blocks):
            empty = {key: type(block[key])() for key in ("thinking", "signature", "text", "input") if key in block}
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            for key in empty:
                delta = {"type": f"{key}_delta", key: block[key]}
                if key == "input":
                    delta = {"type": "input_json_delta", "partial_json": json.dumps(block[key])}
                events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        ending = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
        return Raw(events=[*events, ending, {"type": "message_stop"}])


class GeminiServer(VendorServer):
    """In the current turn, each step's first call needs its signature, or the documented stand-in for one."""

    name = "gemini-3.5-flash"
    _SKIP = "skip_thought_signature_validator"

    def own_model(self, **options):
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(base_url=self.url.removesuffix("/v1"), max_retries=1, **options)

    def _check_signatures(self, signatures):
        for signature in signatures:
            require(signature, "Function call is missing a thought_signature in functionCall parts.")
            skips = (self._SKIP, base64.b64encode(self._SKIP.encode()).decode())
            known = signature in skips or signature.replace("-", "+").replace("_", "/") in self.issued
            require(known, "Corrupted thought signature.")

    def check(self, body):
        signatures, unanswered, previous = [], 0, None
        for content in body["contents"]:
            require(content.get("parts"), "contents.parts must not be empty.")
            calls = [part for part in content["parts"] if "functionCall" in part]
            results = sum("functionResponse" in part for part in content["parts"])
            require(results == unanswered, "The number of function response parts must equal that of the calls.")
            require(not calls or previous == "user", "A function call turn must come after a user or response turn.")
            unanswered, previous = len(calls), content["role"]
            if content["role"] == "user" and not results:
                signatures = []
            signatures += [call.get("thoughtSignature") for call in calls[:1]]
        self._check_signatures(signatures)

    def check_compatible(self, body):
        turn = max(place for place, message in enumerate(body["messages"]) if message["role"] == "user")
        calls = [message["tool_calls"][0] for message in body["messages"][turn:] if message.get("tool_calls")]
        self._check_signatures(
            call.get("extra_content", {}).get("google", {}).get("thought_signature") for call in calls
        )

    def own_fields(self, say):
        signed = {"extra_content": {"google": {"thought_signature": self.issue()}}}
        return ({}, signed) if say.calls else (signed, {})

    def answer(self, say, body, path):
        tokens, cached = self.count([body.get("tools"), body.get("systemInstruction"), *body["contents"]])
        calls = [{"functionCall": {"name": call.name, "args": json.loads(call.arguments)}} for call in say.calls]
        parts = ([{"text": say.text}] if say.text else []) + calls
        for part in (calls or parts)[:1]:
            part["thoughtSignature"] = self.issue()
        stop = getattr(say, "stop", "MAX_TOKENS" if say.cut_off else "STOP")
        usage = {"promptTokenCount": tokens, "cachedContentTokenCount": cached, "candidatesTokenCount": 7}
        whole = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": stop}],
            "usageMetadata": usage | {"totalTokenCount": tokens + 7},
            "modelVersion": self.name,
        }
        return Raw(events=[whole]) if "streamGenerateContent" in path else Raw(body=whole)


class DeepSeekServer(VendorServer):
    """With tools, every assistant message needs its `reasoning_content`."""

    name = "deepseek-v4-pro"

    def own_model(self, **options):
        from langchain_deepseek import ChatDeepSeek

        return ChatDeepSeek(base_url=self.url, **options)

    def check_compatible(self, body):
        for message in body["messages"]:
            needed = body.get("tools") and message["role"] == "assistant"
            require(
                not needed or message.get("reasoning_content"),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )

    def own_fields(self, say):
        return {"reasoning_content": self.issue()}, {}

    def cache_usage(self, cached):
        return {"prompt_cache_hit_tokens": cached}


class MistralServer(VendorServer):
    """Only its compatible endpoint, which is strict about the order of roles and about unknown fields."""

    name = "mistral-large-latest"

    def check_compatible(self, body):
        roles = [message["role"] for message in body["messages"]]
        require("tool user" not in " ".join(roles), "Unexpected role 'user' after role 'tool'")
        require(roles[-1] in ("user", "tool"), "Expected last role User or Tool")
        for message in body["messages"]:
            require(not message.keys() & {"reasoning_content", "extra_content"}, "Extra inputs are not permitted")
