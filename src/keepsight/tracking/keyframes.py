"""Checking the boxes that a user gives."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

from keepsight.geometry import checked_box
from keepsight.result import MOST_KEYFRAMES, Keyframe
from keepsight.video.source import Source, Video

MOST_TARGETS = 1000
LONGEST_LABEL = 200  # characters
LARGEST_NUMBER = 2**31 - 1  # of a frame or an id: what other tools' readers hold


def checked_keyframes(keyframes: Iterable[Keyframe], source: Source) -> list[Keyframe]:
    """The keyframes by frame and id, each with its target's label; or a ValueError that names the bad one."""
    checked: dict[tuple[int, int], Keyframe] = {}
    labels: dict[int, str] = {}
    for keyframe in keyframes:
        frame, target = _whole(keyframe.frame, "frame"), _whole(keyframe.id, "id")
        try:
            box = None if keyframe.box is None else checked_box(keyframe.box, source.size)
            if checked.setdefault((frame, target), Keyframe(frame, box, target)).box != box:
                raise ValueError("two different boxes are given; keep one, or give each target its own id")
            labels[target] = _one_label(labels.get(target, ""), keyframe.label)
        except ValueError as error:
            raise ValueError(f"target {target} on frame {frame}: {error}") from None
        if len(labels) > MOST_TARGETS or len(checked) > MOST_KEYFRAMES:
            raise ValueError(
                f"the limits are {MOST_TARGETS} targets and {MOST_KEYFRAMES} keyframes; split the job"
            )
    if checked and isinstance(source, Video):
        source.check_index(max(checked)[0])
    return [replace(keyframe, label=labels[keyframe.id]) for _, keyframe in sorted(checked.items())]


def _whole(value: int, name: str) -> int:
    if not isinstance(value, Integral) or not 0 <= value <= LARGEST_NUMBER:
        raise ValueError(f"{name} is {value!r}; expected a whole number from 0 to {LARGEST_NUMBER}")
    return int(value)


def checked_label(label: str) -> str:
    """The label without spaces around it, or a ValueError if some format could not hold it."""
    if not isinstance(label, str) or len(label) > LONGEST_LABEL or any(map(_is_control, label)):
        raise ValueError(f"label {str(label)[:40]!r} is not one line of up to {LONGEST_LABEL} characters")
    return label.strip()


def _one_label(known: str, label: str) -> str:
    if checked_label(label) not in ("", known) and known:
        raise ValueError(f"it is labelled both {known!r} and {label!r}; give each target its own id")
    return known or label.strip()


def _is_control(character: str) -> bool:
    """One that XML cannot hold, or that would break a line."""
    return character < " " or "\ud800" <= character <= "\udfff" or character in "\ufffe\uffff"
