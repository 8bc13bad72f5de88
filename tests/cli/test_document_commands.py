import json
import math

import pytest
from click.testing import CliRunner

from deskhand.cli import main
from deskhand.knowledge.evaluate import Question, score
from tests.knowledge.support import write

PAGES = {
    "bikes/brakes.md": "# Brakes\nReplace the brake pads of your bicycle when they are thinner than 1 mm.",
    "tyres.md": "# Tyres\nInflate road tyres to a pressure of 6 bar before each ride.",
    "scan.pdf": "not a PDF",
}
BRAKES = '{"question": "When do I replace the brake pads?", "documents": ["bikes/brakes.md"]}'


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def listed(*command):
    return [each["source"] for each in json.loads(run(*command, "--json").stdout)]


@pytest.fixture(autouse=True)
def _handbook(tmp_path, monkeypatch):
    write(tmp_path / "manuel été", PAGES)
    monkeypatch.chdir(tmp_path)


def test_a_first_ingest_replaces_the_sample_pages_for_good():
    assert "en/returns.md" in listed("sources")
    refused = run("remove-source", "en/returns.md")
    assert refused.exit_code == 1
    assert "bundled" in refused.stderr
    done = run("ingest", "manuel été")
    assert done.stdout == "manuel été: 2 added, 0 updated, 0 unchanged, 0 removed, 1 skipped; 2 passages written.\n"
    assert done.stderr.startswith("Skipped scan.pdf: ")
    assert listed("sources") == sorted(listed("search", "returns")) == ["bikes/brakes.md", "tyres.md"]
    assert "  tyres.md  (1 passage)" in run("sources").stdout
    assert run("remove-source", "tyres.md").stdout == "tyres.md: 1 removed.\n"
    assert listed("search", "tyres") == ["bikes/brakes.md"]
    run("remove-source", "manuel été")
    assert listed("sources") == []


def test_an_ingest_that_indexes_nothing_fails():
    done = run("ingest", "manuel été/scan.pdf")
    assert done.exit_code == 1
    assert "No document was indexed" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_eval_scores_hits_misses_and_off_topic_questions(tmp_path, encoding):
    run("ingest", "manuel été")
    lines = [
        BRAKES,
        '{"question": "What pressure do road tyres need?", "documents": ["été.md"], "id": 2}',
        "",
        '{"question": "Who composed the Magic Flute?"}',
    ]
    write(tmp_path, {"q.jsonl": "\r\n".join(lines).encode(encoding)})
    assert json.loads(run("eval", "retrieval", "q.jsonl", "--json").stdout) == {
        "questions": 2,
        "off_topic_questions": 1,
        "recall_at_5": 0.5,
        "ndcg_at_10": 0.5,
        "no_results_on_topic": 0,
        "no_results_off_topic": 1,
        "missed": ["What pressure do road tyres need?"],
        "not_indexed": ["été.md"],
    }
    shown = run("eval", "retrieval", "q.jsonl")
    assert shown.stdout.splitlines()[2].split() == ["nDCG@10", "0.500"]
    assert "été.md" in shown.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no question"),
        (f"{BRAKES}\nWhy?", "line 2: it is not JSON"),
        ('{"documents": []}', "line 1: question"),
        ('{"question": "Why?", "documents": "a.md"}', "line 1: documents"),
        ('{"question": "Why?", "document": "a.md"}', "line 1: rename 'document'"),
        ('{"question": "Why?", "sources": ["a.md"]}', "line 1: rename 'sources'"),
    ],
)
def test_a_bad_question_is_named_by_its_line(tmp_path, text, cause):
    write(tmp_path, {"q.jsonl": text})
    done = run("eval", "retrieval", "q.jsonl")
    assert (done.exit_code, done.stdout) == (1, "")
    assert cause in done.stderr


def test_a_document_takes_the_rank_of_its_best_passage():
    scores = score([Question(question="Why?", documents=["b", "z"])], lambda query: ["a", "a", "b", "b"])
    assert scores.recall_at_5 == 0.5
    assert scores.ndcg_at_10 == pytest.approx((1 / math.log2(3)) / (1 + 1 / math.log2(3)))
