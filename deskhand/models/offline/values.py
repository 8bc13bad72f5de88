"""Find dates, numbers and currencies in folded text."""

import re
from datetime import date, timedelta

from deskhand.models.offline.fields import Field
from deskhand.models.offline.words import any_of, fold

_MONTHS = """jan(?:uary|vier)? feb(?:ruary)?|fevrier mar(?:ch|s)? apr(?:il)?|avril may|mai june?|juin july?|juillet
    aug(?:ust)?|aout sept?(?:ember|embre)? oct(?:ober|obre)? nov(?:ember|embre)? dec(?:ember|embre)?"""
_WEEK = "monday|lundi tuesday|mardi wednesday|mercredi thursday|jeudi friday|vendredi saturday|samedi sunday|dimanche"
_SPELLED = "one two|deux three|trois four|quatre five|cinq six seven|sept eight|huit nine ten|dix onze twelve|douze"
_COUNTS = {word: count for count, words in enumerate(_SPELLED.split(), 1) for word in words.split("|")}
_MONTH, _WEEKDAY, _COUNT = "|".join(_MONTHS.split()), "|".join(_WEEK.split()), "|".join(_COUNTS)
_DAY = r"\d\d?(?:st|nd|rd|th|er)?"
_NEAR = {"day before yesterday": -2, "avant-hier": -2, "yesterday": -1, "hier": -1, "today": 0, "aujourd'hui": 0}
_NEAR |= {"day after tomorrow": 2, "apres-demain": 2, "tomorrow": 1, "demain": 1, "this morning": 0, "ce matin": 0}
_TO = r" ?(?:to|until|till|through|au|a|jusqu'(?:au|a)|-|–) ?(?:the )?"
_DAYS = rf"{_DAY}(?:{_TO}{_DAY})?"
DATE = re.compile(
    rf"(?<![\w-])(?:(?P<iso>\d{{4}}-\d\d-\d\d)|(?P<slashed>\d\d?/\d\d?/\d{{4}})|(?P<near>{'|'.join(_NEAR)})"
    rf"|(?:(?:{_WEEKDAY}),? (?:the )?)?(?P<named>{_DAYS} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAYS}(?! (?:{_MONTH})\b))"
    rf"(?:,? (?P<year>20\d\d))?|(?P<weekday>(?:last |next |this |ce )?(?:{_WEEKDAY})(?: dernier| prochain)?)"
    rf"|(?P<away>(?:il y a|in|dans) (?:\d\d?|{_COUNT}) (?:days|jours)|(?:\d\d?|{_COUNT}) days ago))\b"
)
_TIME = any_of(
    rf"{_MONTH.replace('may|', '')}|week\w*|months?|semaines?|mois|last|next|ago|before|after|back|other day|derni\w+"
    r"|prochaine?|avant|apres|veille|retour|il y a|christmas|noel|except|sauf|half|demi|\d+/\d+|(?:the|le|au) \d\d?\w*"
)
_NUMBER = re.compile(
    r"(?<![\w.,/#@:-])(?P<sign>[€$£]\s?|eur\s?|x)?"
    rf"(?P<digits>-?\d{{1,3}}(?:[\s,.]\d{{3}})+(?:[.,]\d\d?)?|-?\d{{1,6}}(?:[.,]\d+)?|{_COUNT})"
    r"(?P<unit>\s?(?:[€$£]|(?:euros?|eur|dollars?|usd|pounds?)\b)(?P<cents>\s?\d\d\b(?! (?:jour|day)))?|x\b)?"
    r"(?(unit)|(?![\w/@%-]|[.,:]\d))(?! (?:day|week|month|year|hour|jour|semaine|mois|an|heure)s?\b)"
)
_CURRENCIES = {"EUR": r"€|\beur(?:os?)?\b", "USD": r"\$|dollar|usd|bucks", "GBP": r"£|pound|gbp|quid|\d livres"}
_CURRENCIES["?"] = r"[¥₹]|(?<![a-z])(?:yen|yuan|franc|chf|cad|aud|jpy|peso|dirham|rupee|kron[ae]r?)s?\b"


def _place(names: str, text: str) -> int:
    return next(n for n, name in enumerate(names.split()) if re.search(name, text))


def _days(match: re.Match[str], today: date, start: date | None, year: str | None, language: str) -> list[date]:
    if match["iso"]:
        return [date.fromisoformat(match["iso"])]
    if match["near"]:
        return [today + timedelta(_NEAR[match["near"]])]
    if words := match["away"]:
        count = next(_COUNTS.get(word) or int(word) for word in words.split() if word in _COUNTS or word.isdigit())
        return [today + timedelta(-count if re.search("ago|il y a", words) else count)]
    if match["slashed"]:
        day, month, in_year = map(int, match["slashed"].split("/"))
        clear = language == "fr" or day == month or max(day, month) > 12  # 3/4 is ambiguous in English.
        return [date(in_year, *((day, month) if month > 12 else (month, day)))] if clear else []
    if words := match["weekday"]:
        weekday = _place(_WEEK, words)
        if re.search("last|dernier", words):
            return [today - timedelta((today.weekday() - weekday - 1) % 7 + 1)]
        first = max(today + timedelta(1), start or today) if re.search("next|prochain", words) else start
        first = first or (today if re.match("this|ce", words) and weekday >= today.weekday() else None)
        return [first + timedelta((weekday - first.weekday()) % 7)] if first else []
    month, years = _place(_MONTHS, match["named"]) + 1, [int(year)] if year else range(today.year - 1, today.year + 2)
    days = [date(each, month, int(day)) for day in re.findall(r"\d+", match["named"]) for each in years]
    return days if year else [day for day in days if -92 <= (day - today).days < 273]


def dates(text: str, today: date, language: str, start: date | None) -> list[date] | None:
    """One day, or the two ends of a period. None where the text speaks of time in any other way."""
    if start:  # "until the 8th"
        text = re.sub(r"\b(?:the|le|au) (\d\d?)(?:st|nd|rd|th)?\W*$", lambda m: f"{start:%Y-%m}-{m[1]:0>2}", text)
    matches, found = list(DATE.finditer(text)), list[date]()
    if _TIME.search(DATE.sub(" ", text)) or len(matches) > 2:
        return None
    if matches[1:] and not re.fullmatch(_TO, text[matches[0].end() : matches[1].start()]):
        return None
    for match in matches:
        try:
            days = _days(match, today, found[0] if found else start, match["year"] or matches[-1]["year"], language)
        except ValueError:  # no such day
            return None
        if not days or (re.match(_WEEKDAY, match[0]) and days[0].weekday() != _place(_WEEK, match[0])):
            return None
        found += days
    return found if found == sorted(found) and not found[2:] and not (start and found and found[-1] < start) else None


def numbers(text: str) -> list[tuple[float, bool, str, str]]:
    """Each value, whether it is money, and the text on either side."""
    text, found = DATE.sub(" ", text), []
    for match in _NUMBER.finditer(text):
        digits = re.sub(r"(?<!\b0)[\s,.](?=\d{3}\b)", "", match["digits"]).replace(",", ".")
        if digits.count(".") < 2:
            value = round((_COUNTS.get(digits) or float(digits)) + int(match["cents"] or 0) / 100, 6)
            money = bool(f"{match['sign'] or ''}{match['unit'] or ''}".strip("x"))
            found.append((value if value % 1 else int(value), money, text[: match.start()], text[match.end() :]))
    return found


def wrong_currency(field: Field, text: str) -> str:
    """The field's own, if the text has another."""
    texts = field.schema.get("description", ""), text
    own, typed = ({c for c, words in _CURRENCIES.items() if re.search(words, fold(each))} for each in texts)
    return min(own) if own and typed - own else ""
