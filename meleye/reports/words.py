"""A recording's summary in a few lines, for a terminal."""

from collections.abc import Mapping
from typing import Any

_PERSONS_TOLD, _BLINKS_TOLD = 10, 20


def in_words(summary: Mapping[str, Any]) -> str:
    """From `BlinkCounter.summary`, with a `warning` or `None` added."""
    persons = sorted(summary["persons"], key=lambda person: -person["seconds"])
    lines = [f"meleye: {summary['warning']}"] if summary["warning"] else []
    if summary["frames"] == 1:
        return "\n".join([*lines, "1 frame. For single pictures, use `meleye detect`."])
    lines.append(f"{summary['frames']} frames, {summary['seconds']:.1f} s{'' if persons else ': no eyes were found'}")
    for person in persons[:_PERSONS_TOLD]:
        blinks = [f"{blink['start']:.2f} s ({blink['length'] * 1000:.0f} ms)" for blink in person["blinks"]]
        line = f"person {person['person']}: {person['seconds']:.1f} s seen, {person['unseen_seconds']:.1f} s not seen, "
        line += f"{len(blinks)} blink{'' if len(blinks) == 1 else 's'}"
        if person["perclos"] is not None:
            line += f", {person['blink_rate']:.1f} a minute, PERCLOS {person['perclos']:.1%}"
        if person.get("perclos_p80") is not None:
            line += f" ({person['perclos_p80']:.1%} at 80% closed)"
        lines.append(line)
        if blinks:
            lines.append(f"  at {', '.join(blinks[:_BLINKS_TOLD])}{', ...' if len(blinks) > _BLINKS_TOLD else ''}")
        if closures := [f"{closure['start']:.2f} s ({closure['length']:.1f} s)" for closure in person["long_closures"]]:
            lines.append(f"  long closure{'' if len(closures) == 1 else 's'} at {', '.join(closures)}")
    if len(persons) > _PERSONS_TOLD:
        lines.append(f"and {len(persons) - _PERSONS_TOLD} more persons; the summary file lists them all")
    return "\n".join(lines)
