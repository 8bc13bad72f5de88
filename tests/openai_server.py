"""A stand-in for OpenAI on loopback: Chat Completions and Responses, streamed or not.

    with OpenAIServer([Call("check_stock", {"sku": "A1"}), "Twelve are left."]) as server:
        model = server.model("responses", streaming=True)

Each accepted request takes the next step of the script: a text, a `Call`, a list of calls, a `Say`,
an `HttpError`, a `Drop`, a `Hang`, or a function from the request's body to one of those. A request
that OpenAI would refuse gets a 400 and is listed in `refusals`.
"""

import contextlib
import json
import threading
import uuid
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.openai_rules import RefusedError, check_chat, check_responses

APIS = ("chat", "responses")
KEY = "sk-test-4fJq9ZxW7bLm2RtY8cVd"


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


@dataclass
class Call:
    name: str
    arguments: Any = "{}"  # a text is sent as it is, anything else as JSON
    id: str | None = field(default_factory=lambda: _new_id("call"))

    def __post_init__(self):
        if not isinstance(self.arguments, str):
            self.arguments = json.dumps(self.arguments)


@dataclass
class Say:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    refusal: str = ""
    reasoning: bool = False  # Responses only
    phase: str | None = None  # Responses only
    cut_off: bool = False  # the token limit was reached
    stream_fault: str | None = None  # in place of the last events: "end", "drop" or "error"
    same_index: bool = False  # Chat Completions, as some compatible servers stream parallel calls


@dataclass
class HttpError:
    status: int
    code: str | None = None
    message: str = "Something went wrong."
    headers: dict[str, str] = field(default_factory=dict)


class Drop:
    """Close the connection with no answer."""


class Hang:
    """Say nothing until the server stops."""


class OpenAIServer:
    handler = None  # another vendor's

    def __init__(self, script=(), *, key=KEY, keep_alive=False):
        self.keep_alive = keep_alive
        self.script = deque(script)
        self.key = key  # None takes any
        self.requests = []  # the body of each, refused or not
        self.paths = []
        self.refusals = []
        self.shutdown_date = None  # of every model
        self._follower_of = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self.handler or Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._stopped.set()
        self._http.shutdown()
        self._http.server_close()

    def play(self, *steps):
        self.script.extend(steps)

    def model(self, api="chat", **options):
        from langchain_openai import ChatOpenAI

        defaults = {"model": "gpt-4o", "api_key": self.key or KEY, "stream_usage": True}
        return ChatOpenAI(base_url=self.url, use_responses_api=api == "responses", **defaults | options)

    def _next_step(self, path, key, body):
        with self._lock:
            self.requests.append(body)
            self.paths.append(path)
            if self.key and key != self.key:
                return HttpError(401, "invalid_api_key", f"Incorrect API key: {key[:8]}****{key[-4:]}.")
            try:
                if path.endswith("/responses"):
                    check_responses(body, self._follower_of)
                elif path.endswith("/chat/completions"):
                    check_chat(body)
                else:
                    return HttpError(404, message="Unknown path.")
                if not self.script:
                    raise RefusedError("The test's script has no step left.")
            except RefusedError as refusal:
                self.refusals.append(str(refusal))
                return HttpError(400, message=str(refusal))
            step = self.script.popleft()
        step = step(body) if callable(step) else step
        if isinstance(step, str):
            return Say(step)
        if isinstance(step, Call | list):
            return Say(calls=step if isinstance(step, list) else [step])
        return step


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.close_connection = True
        model = {"id": self.path.rpartition("/")[2], "object": "model", "created": 1, "owned_by": "openai"}
        self._send_json(200, model | {"shutdown_date": self.server.owner.shutdown_date}, {})

    def do_POST(self):
        owner = self.server.owner
        path = self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers.get("api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        step = owner._next_step(path, key, body)
        self.close_connection = not (owner.keep_alive and isinstance(step, Say))
        with contextlib.suppress(ConnectionError):
            if isinstance(step, Hang):
                owner._stopped.wait()
            elif isinstance(step, HttpError):
                kind = "server_error" if step.status >= 500 else "invalid_request_error"
                error = {"message": step.message, "type": kind, "param": None, "code": step.code}
                self._send_json(step.status, {"error": error}, step.headers)
            elif isinstance(step, Say):
                self._say(step, body, responses=path.endswith("/responses"))

    def _say(self, say, body, responses):
        whole = response(say, body) if responses else completion(say, body)
        ids = [item["id"] for item in whole.get("output", ())]
        if responses and say.reasoning:
            with self.server.owner._lock:
                self.server.owner._follower_of[ids[0]] = ids[1] if ids[1:] else None
        if not body.get("stream"):
            self._send_json(200, whole, {})
            return
        events, ending = response_events(whole) if responses else completion_events(say, whole, body)
        failure = {"code": "server_error", "message": "The server had an error.", "param": None}
        if say.stream_fault == "error":
            events.append({"type": "error", **failure} if responses else {"error": failure})
        elif not say.stream_fault:
            events += ending
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for number, event in enumerate(events):
            if responses:
                text = f"event: {event['type']}\ndata: {json.dumps(event | {'sequence_number': number})}\n\n"
            else:
                text = f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
            self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())
        if say.stream_fault != "drop":
            self.wfile.write(b"0\r\n\r\n")

    def _send_json(self, status, value, headers):
        data = json.dumps(value).encode()
        self._start(status, {"Content-Type": "application/json", "Content-Length": len(data), **headers})
        self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close" if self.close_connection else "keep-alive"}.items():
            self.send_header(name, str(value))
        self.end_headers()


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def completion(say, body):
    message = {"role": "assistant", "content": say.text or None, "refusal": say.refusal or None}
    if say.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in say.calls
        ]
    reason = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
    }


def completion_events(say, whole, body):
    """The stream's events, and apart from them those that end it."""
    head = whole | {"object": "chat.completion.chunk", "usage": None}

    def chunk(delta, reason=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": piece} for piece in _pieces(say.text)]
    deltas += [{"refusal": piece} for piece in _pieces(say.refusal)]
    for number, call in enumerate(say.calls):
        index = 0 if say.same_index else number
        pieces = [{"id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}]
        pieces += [{"function": {"arguments": piece}} for piece in _pieces(call.arguments)]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    ending = [chunk({}, whole["choices"][0]["finish_reason"])]
    if body.get("stream_options", {}).get("include_usage"):
        ending.append(head | {"choices": [], "usage": whole["usage"]})
    return [chunk(delta) for delta in deltas], [*ending, "[DONE]"]


def response(say, body):
    output = []
    if say.reasoning:
        output.append({"type": "reasoning", "id": _new_id("rs"), "summary": [], "encrypted_content": _new_id("x")})
    if say.text or say.refusal:
        text = {"type": "output_text", "text": say.text, "annotations": []}
        part = {"type": "refusal", "refusal": say.refusal} if say.refusal else text
        message = {"type": "message", "id": _new_id("msg"), "role": "assistant", "phase": say.phase}
        output.append(message | {"status": "completed", "content": [part]})
    for call in say.calls:
        item = {"type": "function_call", "id": _new_id("fc"), "status": "completed"}
        output.append(item | {"call_id": call.id, "name": call.name, "arguments": call.arguments})
    if say.cut_off and output:
        output[-1]["status"] = "incomplete"
    return {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 11,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 7,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 18,
        },
    }


def response_events(whole):
    """The stream's events, and apart from them those that end its last item and itself."""
    begun = whole | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    events, ending = [{"type": "response.created", "response": begun}], []
    for index, item in enumerate(whole["output"]):
        events += ending
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        added = item | empty | {"status": "in_progress"}
        events.append({"type": "response.output_item.added", "output_index": index, "item": added})
        ending = []
        if item["type"] != "reasoning":
            where = {"item_id": item["id"], "output_index": index}
            if item["type"] == "function_call":
                kind, key, source = "function_call_arguments", "arguments", item
                where["name"] = item["name"]
            else:
                source = item["content"][0]
                kind, key = source["type"], "text" if "text" in source else "refusal"
                where |= {"content_index": 0, "logprobs": []}
            events += [{"type": f"response.{kind}.delta", "delta": piece, **where} for piece in _pieces(source[key])]
            ending.append({"type": f"response.{kind}.done", key: source[key], **where})
        ending.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return events, [*ending, {"type": f"response.{whole['status']}", "response": whole}]
