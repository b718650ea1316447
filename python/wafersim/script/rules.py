"""A conversion rule that only a script can break. Each flow has a table of its own."""

from dataclasses import dataclass
from typing import Any

from wafersim.places import Place


@dataclass(frozen=True)
class Rule:
    id: str
    cause: str  # These two may have `{fields}`.
    fix: str
    severity: str = "error"

    def finding(self, place: Place | None, **fields: object) -> dict[str, Any]:
        return placed(
            {
                "rule": self.id,
                "severity": self.severity,
                "message": self.cause.format(**fields),
                "fix": self.fix.format(**fields),
            },
            place,
        )


def placed(finding: dict[str, Any], place: Place | None) -> dict[str, Any]:
    if place is None:
        return finding
    message = f"{place}: {finding['message']}"
    return {**finding, "message": message, "file": place.file, "line": place.line}
