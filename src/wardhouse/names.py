"""When two names, as people type them, are the same."""

import re
import unicodedata


def folded(name: str) -> str:
    """A name without case, outer spaces or the difference between one space and a line break."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def words_of(name: str) -> list[str]:
    """The words of a name such as `patient_id` or `PatientId`, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())
