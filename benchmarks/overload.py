"""More turns than `deskhand serve` can hold, while its model hangs: `python -m benchmarks.overload`. Not on Windows."""

import argparse
import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from deskhand import Assistant, ScriptedModel, tool
from deskhand.server.tokens import Identity, Verifier

SECRET = "overload" * 4


class Answer(NamedTuple):
    status: int  # 0 if the connection was dropped
    seconds: float
    text: str


def desk() -> Assistant:
    """Its model hangs until the server's standard input is closed."""
    back = threading.Event()
    threading.Thread(target=lambda: (os.read(0, 1), back.set()), daemon=True).start()

    @tool(approval="staff", return_direct=True)
    def refund() -> str:
        """Refund."""
        return "paid"

    def model(messages: Any) -> Any:
        if messages[-1].text.endswith("Refund"):
            return ScriptedModel.call("refund")
        back.wait()
        return "Hello."

    return Assistant(model=ScriptedModel(model), tools=[refund])


async def ask(port: int, path: str, user: str, body: object = None) -> Answer:
    content, started = "" if body is None else json.dumps(body), time.monotonic()
    token = Verifier(SECRET).sign(Identity(user, staff=user == "staff"), 600)
    head = f"Host: x\r\nConnection: close\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
    request = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\n{head}\r\nContent-Length: {len(content)}"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"{request}\r\n\r\n{content}".encode())
        text = (await reader.read()).decode()
    except OSError:
        text = ""
    finally:
        writer.close()
    return Answer(int(text[9:12] or 0), time.monotonic() - started, text)


async def offer(server: "subprocess.Popen[str]", port: int, turns: int, places: int) -> dict[str, Any]:
    waiting = await ask(port, "/chat", "ada", {"thread_id": "refund", "text": "Refund"})
    [approval] = json.loads(waiting.text.partition("\r\n\r\n")[2])["approvals"]
    process = psutil.Process(server.pid)
    before = process.memory_info().rss
    sent = [
        asyncio.create_task(ask(port, "/chat", f"user-{n}", {"thread_id": f"t{n}", "text": "Hi"})) for n in range(turns)
    ]
    held, memory, files = set(sent), before, 0
    while len(held) > places:
        held = (await asyncio.wait(held, timeout=0.05))[1]
        memory, files = max(memory, process.memory_info().rss), max(files, process.num_fds())
    excess = [task.result() for task in sent if task not in held]
    health = await ask(port, "/health", "monitor")
    decision = await ask(port, f"/approvals/{approval['id']}/approve", "staff", {})
    assert server.stdin
    server.stdin.close()
    answered = 0
    for task in asyncio.as_completed(held):
        answered += '"response":"Hello."' in (await task).text
        memory, files = max(memory, process.memory_info().rss), max(files, process.num_fds())
    return {
        "admitted": len(held),
        "answered": answered,
        "excess": dict(Counter(answer.status for answer in excess)),
        "with_retry_after": sum("retry-after:" in answer.text.lower() for answer in excess),
        "refusal_median_seconds": round(statistics.median(answer.seconds for answer in excess), 2),
        "refusal_slowest_seconds": round(max(answer.seconds for answer in excess), 2),
        "health": health.status,
        "health_seconds": round(health.seconds, 2),
        "staff_decision": decision.status,
        "megabytes_before": before >> 20,
        "megabytes_at_most": memory >> 20,
        "files_at_most": files,
    }


def measure(turns: int, files: int) -> dict[str, Any]:
    """`files` is the server's hard limit too, so it cannot raise it."""
    limited = f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({files}, {files})); import runpy"
    command = [sys.executable, "-u", "-c", f"{limited}; runpy.run_module('deskhand', run_name='__main__')"]
    command += ["serve", "--port", "0", "--desk", "benchmarks.overload:desk"]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as log:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DESKHAND_")}
        environment |= {"DESKHAND_HOME": home, "DESKHAND_SECRET": SECRET}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], env=environment, text=True, **pipes) as server:
            try:
                assert server.stdout
                port = int(server.stdout.readline().strip().rstrip("/").rpartition(":")[2])
                figures = asyncio.run(asyncio.wait_for(offer(server, port, turns, min(256, files // 10)), 120))
            finally:
                server.kill()
        log.seek(0)
        return {**figures, "out_of_files": log.read().count("Too many open files")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--files", type=int, default=1024)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (options.turns + 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    print(json.dumps(measure(options.turns, options.files), indent=2))
