"""When two names, as people type them, are the same."""

import unicodedata


def folded(name: str) -> str:
    """A name without case, outer spaces or the difference between one space and a line break."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()
