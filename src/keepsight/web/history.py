"""Undo and redo."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import count

from keepsight.web.edits import Edit, Keyframes

UNDO_STEPS = 200


@dataclass(frozen=True)
class Step:
    """An edit that was made, and the keyframes from before it. No two steps have one `number`."""

    number: int
    before: Keyframes
    edit: Edit


class History:
    """The steps that can be undone, in `past`, and redone, in `undone`. The next is the last of each."""

    def __init__(self) -> None:
        self.past: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.undone: deque[Step] = deque()
        self._numbers = count(1)

    def add(self, before: Keyframes, edit: Edit) -> Step:
        """Record `edit`, which was made to `before`. Nothing can be redone afterwards."""
        step = Step(next(self._numbers), before, edit)
        latest = self.past[-1].edit if self.past and not self.undone else None
        if edit.merges and latest and latest.merges and latest.target == edit.target:
            step = replace(step, before=self.past.pop().before)
        if step.before != edit.keyframes:
            self.past.append(step)
        self.undone.clear()
        return step

    def find(self, number: int) -> Step:
        """The step of that number; a ValueError if it has been undone."""
        for step in self.past:
            if step.number == number:
                return step
        raise ValueError("that edit has been undone")
