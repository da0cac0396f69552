"""Keeps what a DAG file reads as it loads out of the documents and the report."""

from __future__ import annotations

import os
import re
from typing import Any

from .channel import Channel
from .installed import version

URI_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
SHORTEST = 5  # Airflow warns of a shorter secret, and does not mask it

variables: set[str] = set()  # the values that are secret to Freshet, whatever Airflow makes of their names


def learn_environment(channel: Channel) -> None:
    """Airflow masks the variables and connections that it hands out, but not what a file takes from os.environ."""
    global variables
    variables, masker = channel.secrets, version.masker()
    for name, value in os.environ.items():
        if "proxy" not in name.lower() and len(value) >= SHORTEST:  # to Airflow a sensitive name, but NO_PROXY lists plain words such as localhost
            masker.add_mask(value, name)
        for password in URI_WITH_PASSWORD.findall(value):
            masker.add_mask(password)


def hide(text: str | None, name: str | None = None) -> str | None:
    while variables:
        version.masker().add_mask(variables.pop())
    return text and version.redact(str(text), name)


def holds_secret(name: str, value: Any) -> bool:
    """Reports whether any text in value is a known secret, has a password in a URI, or stands under a sensitive name."""
    if isinstance(value, dict):
        return any(holds_secret(f"{name}.{key}", item) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return any(holds_secret(name, item) for item in value)
    if not isinstance(value, str) or not value or re.fullmatch(r"\{\{[^'\"{}]*\}\}", value):
        return False  # a template with no literal only says where the value comes from
    return hide(value, name) != value or bool(URI_WITH_PASSWORD.search(value))
