"""Keeps the passwords in URLs out of what the package raises and reports."""

from __future__ import annotations

import contextlib
import os
import re
import traceback
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from ._errors import Error
from ._programs import StrPath

# People leave a / or an @ in a password as it is. Digits before a / are a port.
PASSWORD = re.compile(r":/+[^/:]*:(?!\d+/)((?:(?!::).)+)@")


class Passwords:
    """Other libraries quote a URL whole, in parts or encoded, so the password itself is sought."""

    def __init__(self, urls: Iterable[StrPath]) -> None:
        found = [secret for url in urls for secret in PASSWORD.findall(os.fspath(url))]
        spellings = {
            spelling
            for secret in found
            for spelling in (secret, unquote(secret), quote(secret), quote(secret, safe=""))
        }
        self.spellings = sorted(spellings, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for spelling in self.spellings:
            text = text.replace(spelling, "***")
        return text

    def hide_in_url(self, url: str) -> str:
        """Leaves the rest of it as it is, whatever the password."""
        for spelling in self.spellings:
            url = url.replace(f":{spelling}@", ":***@")
        return url

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Replaces an exception that shows a password, or whose cause does."""
        try:
            yield
        except Exception as error:
            shown = traceback.format_exc()
            if self.hide(shown) == shown:
                raise
            if isinstance(error, Error):
                raise type(error)(self.hide(str(error))) from None
            raise Error(self.hide(f"{type(error).__name__}: {error}")) from None
