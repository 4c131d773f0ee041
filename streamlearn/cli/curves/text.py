"""Users' values as text that any of the formats can hold."""

import json
import re
from typing import Any

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_text(value: Any) -> str | None:
    """Text as it is, and any other value as JSON."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else encoded(text).decode()


def encoded(text: str) -> bytes:
    """UTF-8. JSON can spell half of a surrogate pair, which stays spelled as JSON does."""
    return text.encode(errors="backslashreplace")


def for_xml(text: str) -> str:
    """XML has no way to write most control characters."""
    return NOT_IN_XML.sub("\ufffd", text)
