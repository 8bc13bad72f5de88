"""From the marks that a model wrote to the passages that it really had."""

import re

from deskhand.knowledge.readers import READERS
from deskhand.state.replies import Source

_EXTENSION = "|".join(map(re.escape, READERS))
# A passage's number, its id, or its file's name.
_LABEL = rf"(?:\d{{1,3}}|[a-z](?=[a-z]*\d)[a-z0-9]{{9}}|[^\s\[\],;]+(?:{_EXTENSION}))"
_CODE = r"```.*?```|`[^`\n]+`"
# Not a Markdown link, and not an index such as rows[0] or rows[1].name.
_MARK = re.compile(
    rf"{_CODE}|( ?)(?!(?<=\w)\[(?:0\]|\w+\]\.?\w))\[(?:source: ?)?({_LABEL}(?: ?[,;] ?{_LABEL})*|\w{{10}})\](?!\()",
    re.IGNORECASE | re.DOTALL,
)
# The same marks as other models write them: 【1†source】, ［1］, [^1], [[1]], [Source 1], (passage 1), [doc1], [1-3].
_WORD = r"(?:sources?|passages?|doc(?:ument)?|ref|cite|fuente|quelle)[ :#]{0,2}"
_LIST = rf"{_LABEL}(?: ?[,;，、–-] ?(?:{_WORD})?{_LABEL})*"
_SPELLING = re.compile(
    rf"{_CODE}|[【［〔〖](?:{_WORD})?({_LIST})(?:(?::\d+)?†[^】\n]{{0,80}})?[】］〕〗]|\[\[({_LABEL})\]\]"
    rf"|\[(?:\^|{_WORD})({_LIST})\^?\](?!\()|\({_WORD}(\d{{1,3}})\)"
    r"|(?<!\w)\[(\d[-–]\d)\](?![(\w+*]| (?-i:[a-z]))",
    re.IGNORECASE | re.DOTALL,
)


def _respelled(mark: re.Match[str], passages: int) -> str:
    if mark.lastindex is None:  # code
        return mark[0]
    labels = re.sub(rf"(?i)[,;，、] ?(?:{_WORD}(?=\d))?", ", ", mark[mark.lastindex])
    if span := re.fullmatch(r"(\d+) ?[-–] ?(\d+)", labels):
        if not 0 < int(span[1]) < int(span[2]) <= passages:  # a range of something else
            return mark[0]
        labels = ", ".join(map(str, range(int(span[1]), int(span[2]) + 1)))
    return f"[{labels}]"


def cite(text: str, retrieved: list[Source], searched: list[Source]) -> tuple[str, list[Source]]:
    """The text with its marks numbered from 1, and the passages that they cite. Any other mark is dropped.

    The model knows `retrieved` passages by their position, and those that tools `searched` by their id.
    """
    known = {source.source: source for source in reversed([*retrieved, *searched])}
    known |= {source.id: source for source in (*retrieved, *searched)}
    known |= {str(number): source for number, source in enumerate(retrieved, 1)}
    cited: dict[str, Source] = {}

    def renumbered(mark: re.Match[str]) -> str:
        if mark[2] is None:  # code
            return mark[0]
        if mark[2] not in known and re.fullmatch(r"[^\W\d]+|[A-Z]*\d{4,}", mark[2]):  # a word or an order number
            return mark[0]
        labels = re.split(" ?[,;] ?", mark[2])
        found = [cited.setdefault(known[label].id, known[label]) for label in labels if label in known]
        numbers = dict.fromkeys(list(cited).index(source.id) + 1 for source in found)
        return mark[1] + "".join(f"[{number}]" for number in numbers) if numbers else ""

    text = _SPELLING.sub(lambda mark: _respelled(mark, len(retrieved)), text)
    return _MARK.sub(renumbered, text), list(cited.values())
