"""The command's flags, as `--listFlags` describes them. The wheel's build reads this file without numpy."""

import json
import keyword
import re
from typing import NamedTuple

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class Flag(NamedTuple):
    name: str
    type: str
    repeatable: bool
    value_optional: bool
    label: str
    description: str


def by_keyword(listing: str) -> dict[str, Flag]:
    return {
        _keyword(name): Flag(
            flag["name"], flag["type"], flag["repeatable"], flag["valueOptional"], flag["label"], flag["description"]
        )
        for flag in json.loads(listing)
        for name in (flag["name"], *flag["aliases"])
    }


def _keyword(name: str) -> str:
    word = _WORD_START.sub("_", name.lstrip("-").replace("NaN", "Nan")).lower()
    return word + "_" if keyword.iskeyword(word) else word
