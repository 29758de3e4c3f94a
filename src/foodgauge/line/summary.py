"""The totals of a line's run."""

from dataclasses import asdict, dataclass, field
from typing import Any

from foodgauge.core.errors import counted
from foodgauge.devices.cameras.base import kind_of
from foodgauge.line.inspection import UNMEASURED
from foodgauge.line.tally import Tally
from foodgauge.runs.store import Run


@dataclass(frozen=True)
class LineSummary:
    run: str
    stop_reason: str | None
    """`end` of the source, `stopped` or `error`. None while it runs, and after it was killed."""
    items: int
    rejected: int
    unmeasured: int
    classes: dict[str, int]
    mass_kg: float | None
    """Of the measured items."""
    seconds: float
    """In which frames were judged."""
    kg_per_h: float | None
    frames: int
    dropped_frames: int
    latency_ms: dict[str, float | None]
    gates: dict[str, int]
    alarms: dict[str, int]
    unsent: dict[str, int]
    simulated: dict[str, Any] | None
    """The truth of a simulated belt."""
    unjudged_frames: int = 0
    uncertain: int = 0
    """Items that were counted though the finder was unsure of them, or were lost before the line."""
    more_in_clumps: int = 0
    """A clump counts as one item. This estimates how many more pieces the clumps held."""
    assumptions: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def sentence(self) -> str:
        mass = "" if self.mass_kg is None else f" of {self.mass_kg:,.2f} kg"
        rate = f", at {self.kg_per_h:,.0f} kg/h" if self.kg_per_h else ""
        text = "Simulated: " if self.simulated else ""
        text += f"{counted(self.items, 'item')}{mass} in {duration(self.seconds)}{rate}. Rejected: {self.rejected:,}."
        if self.unmeasured:
            text += f" Of all items, {self.unmeasured:,} could not be measured{', and add no mass' if mass else ''}."
        if self.uncertain:
            text += f" The count is in doubt by {self.uncertain:,}, found unsurely or lost before the line."
        if self.more_in_clumps:
            text += f" Each clump counts as one, and they seem to hold about {self.more_in_clumps:,} more."
        if self.unjudged_frames:
            text += f" {counted(self.unjudged_frames, 'frame')} could not be judged, so the count may be short."
        if self.dropped_frames:
            text += f" Lost: {counted(self.dropped_frames, 'frame')}."
        return f"{text} Alarms: {', '.join(self.alarms)}." if self.alarms else text


def duration(seconds: float) -> str:
    """
    >>> duration(42.3), duration(4000)
    ('42 s', '1 h 7 min')
    """
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f} s" if seconds < 120 else f"{hours} h {minutes} min".removeprefix("0 h ")


def summary_of(run: Run) -> LineSummary:
    tally, seconds = Tally(**run.facts.get("tally", {})), sum(last - first for first, last in run.spans)
    mass_kg = round(tally.mass_kg, 4) if run.facts.get("mass") else None
    acknowledged, gates = run.facts.get("acknowledged", {}), dict(tally.gates)
    if not run.facts.get("stop_reason"):
        due = run.value("SELECT count(*) FROM records WHERE json_extract(data, '$.gate') = 'due'")
        gates |= {"due": due} if due else {}
    sources = [start["station"]["camera"]["source"] for start in run.facts.get("starts", [])]
    is_simulated = "simulated" in map(kind_of, sources)
    return LineSummary(
        run=str(run.path),
        stop_reason=run.facts.get("stop_reason"),
        items=tally.items,
        rejected=tally.rejected,
        unmeasured=tally.classes.get(UNMEASURED, 0),
        classes={name: count for name in run.facts.get("classes", []) if (count := tally.classes.get(name))},
        mass_kg=mass_kg,
        seconds=round(seconds, 3),
        kg_per_h=round(3600 * mass_kg / seconds, 1) if mass_kg is not None and seconds else None,
        frames=tally.frames,
        dropped_frames=tally.dropped,
        latency_ms={"median": tally.latency_ms(0.5), "p99": tally.latency_ms(0.99)},
        gates=gates,
        alarms=dict(run.rows("SELECT name, count(*) FROM events WHERE kind IN ('alarm', 'fault') GROUP BY name")),
        unsent={name: tally.items - taken for name, taken in acknowledged.items() if taken < tally.items},
        simulated=run.facts.get("simulated", {"items": None}) if is_simulated else None,
        unjudged_frames=tally.unjudged,
        uncertain=tally.uncertain,
        more_in_clumps=tally.in_clumps,
        assumptions=run.facts.get("assumptions", []),
    )
