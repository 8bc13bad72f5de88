"""What the core says to a customer."""

from deskhand.state.catalogue import catalogues
from deskhand.state.language import Language


def say(key: str, language: Language, **values: object) -> str:
    """The sentence in `language`, or in English where its catalogue has none."""
    known = catalogues()
    sentence = known.get(language, known["en"]).sentences.get(key) or known["en"].sentences[key]
    return sentence.format(**values)


def translations(key: str) -> list[str]:
    """The sentence in every language that has it, with its braces unfilled."""
    return [catalogue.sentences[key] for catalogue in catalogues().values() if key in catalogue.sentences]
