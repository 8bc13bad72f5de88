"""Send people's real answers to "please confirm" through `Assistant.chat`. Exits with 1 if a target is missed."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand import Assistant, ScriptedModel, tool

REQUEST = "Book the table."
LEAST_SHARE = 0.88


def outcomes(answers: list[str]) -> list[str]:
    """For each answer, whether the booking `ran`, is still `open`, or was `dropped`."""
    booked = []

    @tool(approval="customer", rate_limit=None)
    def book(table: int) -> str:
        """Book a table."""
        booked.append(table)
        return "Booked."

    found: list[str] = []
    model = ScriptedModel(
        lambda seen: ScriptedModel.call("book", table=len(found)) if seen[-1].text == REQUEST else "I see."
    )
    with TemporaryDirectory() as folder, Assistant(model=model, tools=[book], database=Path(folder, "desk.db")) as desk:
        for number, answer in enumerate(answers):
            who = {"thread_id": str(number), "user_id": str(number)}
            [asked] = desk.chat(REQUEST, **who).approvals
            still_open = asked.id in [approval.id for approval in desk.chat(answer, **who).approvals]
            found.append("ran" if number in booked else "open" if still_open else "dropped")
            model.requests.clear()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds answers.jsonl, with an `answer` and its `kind` on each line")
    path = parser.parse_args().data / "answers.jsonl"
    if not path.is_file():
        parser.error(f"There is no {path}. Give the folder of the confirmations.")
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    ends = list(zip((row["kind"] for row in rows), outcomes([row["answer"] for row in rows]), strict=True))
    for name, part in {"odd lines": ends[::2], "even lines": ends[1::2], "all": ends}.items():
        for kind, total in sorted(Counter(kind for kind, _ in part).items()):
            ran, dropped = part.count((kind, "ran")), part.count((kind, "dropped"))
            print(f"{name}, {kind}: {ran} of {total} ran ({ran / total:.1%}), {dropped} rejected or withdrawn")
    checks = {
        "Too few plain agreements ran.": ends.count(("yes", "ran")) < LEAST_SHARE * sum(k == "yes" for k, _ in ends),
        "A change ran.": ("change", "ran") in ends,
        "An agreement was withdrawn.": any(kind != "change" and end == "dropped" for kind, end in ends),
    }
    sys.exit("\n".join(fault for fault, missed in checks.items() if missed) or None)


if __name__ == "__main__":
    main()
