"""Imported once by the process that workers are forked from, so that none of them pays for a cold start."""

import gc
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults.backends import Books
from benchmarks.faults.desk import Setup, open_assistant
from benchmarks.faults.log import Refund
from benchmarks.faults.worker import TILL

with TemporaryDirectory() as folder, closing(Books(Path(folder, "books.db"))) as books:
    books.create({})
    TILL.books, TILL.announce = books, lambda moment: None
    with open_assistant(Setup(f"{folder}/desk.db", "warm", Path(folder)), TILL, replays=False) as assistant:
        for order in range(3):
            asked = assistant.chat(Refund(order, 1, "keyed", ()).request(), thread_id=str(order), user_id="warm")
            assistant.approve(asked.approvals[0].id, by="staff", staff=True)
gc.collect()
gc.freeze()  # or each worker's collector would copy every page that it shares
gc.set_threshold(50_000)
