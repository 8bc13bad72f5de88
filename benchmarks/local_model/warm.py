"""Have the server at OPENAI_BASE_URL read the support desk's tools once, into its prompt cache.

On a small CPU that takes longer than the 120 seconds that deskhand waits for a model.
"""

import os
import tempfile
import time

from langchain_openai import ChatOpenAI

from deskhand.desks.support import support_desk

if __name__ == "__main__":
    model = ChatOpenAI(
        model=os.environ["DESKHAND_MODEL"],
        base_url=os.environ["OPENAI_BASE_URL"],
        api_key="no-key",
        timeout=900,
        max_tokens=1,
    )
    with tempfile.TemporaryDirectory() as home:
        os.environ["DESKHAND_HOME"] = home
        with support_desk(model=model, database=f"{home}/warm.db") as desk:
            started = time.monotonic()
            reply = desk.chat("Hello", thread_id="warm", user_id="warm")
    if reply.error:
        raise SystemExit(f"{reply.error}: {reply.error_detail}")
    print(f"Warm after {time.monotonic() - started:.0f} s.")
