"""The gettext catalogues: for each language, the core's sentences and the words that code reads."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Formatter

from babel.messages.pofile import PoFileError, read_po

_BUILT_IN = Path(__file__).with_name("catalogues")


@dataclass
class Catalogue:
    sentences: dict[str, str] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    _patterns: dict[tuple[str, ...], re.Pattern[str]] = field(default_factory=dict)

    def phrases(self, *keys: str) -> list[str]:
        return [phrase for key in keys for phrase in self.words.get(key, ())]

    def pattern(self, *keys: str) -> re.Pattern[str]:
        """Finds any phrase of these lists in `plain` text, the longest first."""
        if keys not in self._patterns:
            phrases = sorted(self.phrases(*keys), key=len, reverse=True)
            either = "|".join(re.escape(phrase) for phrase in phrases) or "(?!)"
            either = either.replace(r"\*", r"\w*").replace(r"\ …", r"(?: \S+){0,12}?")
            self._patterns[keys] = re.compile(rf"(?<!\S)(?:{either})(?!\S)")
        return self._patterns[keys]


def plain(text: str) -> str:
    """The words in lower case, with one space between them."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower()))


def catalogues() -> Mapping[str, Catalogue]:
    """By language. The files in the folder `DESKHAND_CATALOGUES` add to ours."""
    return _load(os.environ.get("DESKHAND_CATALOGUES", ""))


@cache
def _load(folder: str) -> dict[str, Catalogue]:
    if folder and not Path(folder).is_dir():
        raise ValueError(f"DESKHAND_CATALOGUES is {folder!r}, which is no folder. Name the folder of your .po files.")
    loaded = {"en": Catalogue()}
    for path in [*sorted(_BUILT_IN.glob("*.po")), *(sorted(Path(folder).glob("*.po")) if folder else ())]:
        if not re.fullmatch("[a-z]{2,3}", path.stem):
            raise ValueError(f"{path} is not named after a language. Use its ISO 639 code, as in it.po.")
        read = _read(path)
        if path.parent != _BUILT_IN:
            _check(path, read, loaded["en"])
        catalogue = loaded.setdefault(path.stem, Catalogue())
        catalogue.sentences |= read.sentences
        catalogue.words |= read.words
    return loaded


def _read(path: Path) -> Catalogue:
    try:
        with path.open("rb") as file:
            messages = read_po(file, abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise ValueError(f"{path} is not a gettext catalogue in UTF-8: {error}") from error
    catalogue = Catalogue()
    for message in messages:
        if not (message.id and message.string) or message.fuzzy:
            continue
        if message.context == "words":
            phrases = (re.findall(r"[^\W_]+\*?|…", phrase) for phrase in str(message.string).lower().split(","))
            catalogue.words[str(message.id)] = [" ".join(phrase) for phrase in phrases if phrase]
        else:
            catalogue.sentences[str(message.id)] = str(message.string)
    return catalogue


def _check(path: Path, catalogue: Catalogue, english: Catalogue) -> None:
    """A confirmation that lost its {what} would have the customer agree to something unseen."""
    for key, sentence in catalogue.sentences.items():
        if key in english.sentences and _places(sentence) != _places(english.sentences[key]):
            raise ValueError(f"{path}: give {key!r} the same names in braces as {english.sentences[key]!r}.")


def _places(sentence: str) -> set[str] | None:
    try:
        return {name for _, name, _, _ in Formatter().parse(sentence) if name is not None}
    except ValueError:
        return None
