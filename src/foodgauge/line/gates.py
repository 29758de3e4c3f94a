"""Fire each gate when the belt has carried its item there."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from foodgauge.core.types import Row
from foodgauge.devices.switch import Pulse, Pulser
from foodgauge.line.settings import Gate

_SPEED_OVER_S = 0.1


@dataclass(frozen=True)
class _Due:
    item: int
    travel_mm: float
    slack_mm: float


@dataclass
class Post:
    """One gate. Without a pulser it is not driven."""

    settings: Gate
    classes: frozenset[str]
    pulser: Pulser | None = None
    waiting: list[_Due] = field(default_factory=list)
    unjudged_until_mm: float = -float("inf")

    def takes(self, row: Row, across: float) -> bool:
        is_wanted = row["class"] in self.classes if self.classes else bool(row["reject"])
        return is_wanted and self.settings.lane[0] <= across <= self.settings.lane[1]


class Gates:
    def __init__(self, posts: Sequence[Post]) -> None:
        self.posts, self.time, self.travel_mm = posts, 0.0, 0.0
        self._recent, self._outcomes = deque[tuple[float, float]](), list[tuple[int, str]]()

    def post_for(self, row: Row, across: float) -> Post | None:
        """A reject goes to a gate for rejects before one for its class."""
        return min(
            (post for post in self.posts if post.takes(row, across)), key=lambda post: bool(post.classes), default=None
        )

    def expect(self, post: Post, item: int, line_mm: float, length_mm: float) -> None:
        """`line_mm` is the belt's travel when the item's middle was on the line."""
        post.waiting.append(_Due(item, line_mm + post.settings.distance_mm, max(length_mm / 2, 5)))

    @property
    def is_waiting(self) -> bool:
        return any(post.waiting for post in self.posts)

    def advance(self, time: float, travel_mm: float, horizon_s: float) -> None:
        """Send the pulses that fall due within `horizon_s`, by when the travel will be known again."""
        self._recent.append((time, travel_mm))
        while len(self._recent) > 2 and time - self._recent[1][0] >= _SPEED_OVER_S:
            self._recent.popleft()
        then, before = self._recent[0]
        self.time, self.travel_mm, speed = time, travel_mm, (travel_mm - before) / (time - then) if time > then else 0.0
        for post in self.posts:
            lead_s, waiting = post.settings.lead_ms / 1000, []
            for due in post.waiting:
                left_mm = due.travel_mm - travel_mm - max(speed, 0) * lead_s
                if left_mm < -due.slack_mm:
                    self._outcomes.append((due.item, "expired"))
                elif left_mm > max(speed, 0) * horizon_s:
                    waiting.append(due)
                elif post.pulser:
                    at, expires = (
                        time + min(max(mm, 0) / max(speed, 1e-9), 1.0) for mm in (left_mm, left_mm + due.slack_mm)
                    )
                    post.pulser.send(Pulse(due.item, at, expires, post.settings.pulse_ms / 1000))
                else:
                    self._outcomes.append((due.item, "not_driven"))
            post.waiting = waiting

    def abandon(self, outcome: str = "expired") -> None:
        """The travel is no longer known, so no waiting command can be trusted."""
        self._recent.clear()
        for post in self.posts:
            self._outcomes += [(due.item, outcome) for due in post.waiting]
            post.waiting = []

    def note_unjudged(self, beyond_mm: float) -> None:
        """Whatever lies between the gates and so far before the line has had no verdict."""
        for post in self.posts:
            post.unjudged_until_mm = self.travel_mm + post.settings.distance_mm + beyond_mm

    def outcomes(self) -> Iterator[tuple[int, str]]:
        """Of the commands that are over, each once."""
        while self._outcomes:
            yield self._outcomes.pop()
        for pulser in filter(None, (post.pulser for post in self.posts)):
            while pulser.outcomes:
                yield pulser.outcomes.popleft()
