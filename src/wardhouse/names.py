"""When two names, as people type them, are the same."""

import re
import unicodedata


def folded(name: str) -> str:
    """A name without case, outer spaces or the difference between one space and a line break."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def run_together(name: str) -> str:
    """A folded name without what parts its words, so that `Patient Id` is `patient_id`.

    Other marks stay, since `neut%` is not `neut`; and so does the gap between two numbers.
    """
    parted = re.sub(r"(?<=[^\W_])[ _.-]+(?=[^\W_])", "_", folded(name))
    return re.sub(r"(?<=[^\W\d_])_|_(?=[^\W\d_])", "", parted)


def words_of(name: str) -> list[str]:
    """The words of a name such as `patient_id` or `PatientId`, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


class Words:
    """The names whose words, in lower case with a space between them, match a pattern."""

    def __init__(self, pattern: str, unless: str = "$^"):
        self.pattern, self.unless = rf"\b({pattern})\b", rf"\b({unless})\b"

    def __contains__(self, name: str) -> bool:
        words = " ".join(words_of(name))
        return bool(re.search(self.pattern, words)) and not re.search(self.unless, words)
