"""What cannot be translated, all in one message."""

from collections.abc import Sequence
from dataclasses import dataclass

from wafersim.errors import Error, error_of
from wafersim.native import core
from wafersim.tf.tracing.origins import Origin

_MOST_SHOWN = 20
_USUAL_FIX = "compute it with the ops that docs/scripts.md lists, or in the input pipeline"


class Untranslatable(Exception):
    """Its text follows the op's name, as in "with three spatial axes"."""


@dataclass(frozen=True)
class Refusal:
    what: str
    origin: Origin
    fix: str = _USUAL_FIX

    def __str__(self) -> str:
        place = self.origin.place
        where = f"{place}, in {place.module}" if place and place.module else place
        return f"{self.what} ({where or self.origin.name})"


def refused(refusals: Sequence[Refusal]) -> Error:
    """An InputError, to be raised."""
    distinct = list({(each.what, str(each.origin.place)): each for each in refusals}.values())
    listed = list(map(str, distinct[:_MOST_SHOWN]))
    if len(distinct) > _MOST_SHOWN:
        listed.append(f"and {len(distinct) - _MOST_SHOWN:,} more")
    finding: dict[str, object] = {
        "rule": "bad-input",
        "severity": "error",
        "message": f"wafersim cannot translate {'; '.join(listed)}",
        "fix": "; ".join(dict.fromkeys(each.fix for each in distinct)),
    }
    if place := distinct[0].origin.place:
        finding |= {"file": place.file, "line": place.line}
    failure = core.Result()
    failure.set_status("bad_input")
    failure.set_findings([finding])
    return error_of(failure)
