"""The types of the keywords. The wheel's build writes a stub beside this file, with a field for each flag."""

from typing import TypedDict


class TuneFlags(TypedDict, total=False):
    pass


class CheckFlags(TypedDict, total=False):
    pass
