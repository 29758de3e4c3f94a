"""A verb's messages name its options and commands. In the app they name the controls that stand for those."""

import re
from collections.abc import Mapping
from pathlib import Path

_PHRASES = {
    r"See the numbers with --overlays\. .*?`skip`\.": "Look at the photo under Outlines, and remove what is no food.",
    r"Mark every item, or give --some to have the rest found\..*": "Click the others too, or take the tick off “All"
    " outlines are right”. For marks from another tool, say under “Teach” that they mark only some items.",
    r"Use a plainer background, or give a recipe .*": "Click the items and press “Teach”, set a region, or use a"
    " plainer background.",
    r"Give --mm-per-px, or a sheet with a column mm_per_px\.": "Set one under Outlines, with “Scale”.",
    r" \(value \d\)|; 0 is unmarked": "",
    r"Names count from the sheet('|&#39;|&#x27;)s folder\.": "Add it under Photos.",
    r"Names count from the folder of the marks\.": "Add it under Photos.",
    r"A recipe's min_area_px": "“Smallest item” under Outlines",
    r", and give --teacher DIR": "",
    r"\bDIR(?=[/\\])": "the app's folder, under teacher",
    r"give(?= --(task|method) )": "choose",
    r"a \[belt\.encoder]": "an “Encoder”",
    r'give count = "all" (under \[belt]|there)': "choose “Every item of every photo” under “Count”",
    r"give --items": "choose “Each item” under “Learn from”",
    r"--task class": "“A class”",
    r"--task number": "“A number”",
    r"--method cnn": "the method “Neural network”",
    r"--shape slab, cylinder or sphere": "“Shape”",
    r"--mass, --moisture-db, --moisture-wb (and|or) --ratio": "“What was logged”",
    r"(?<=--bands) 7,9": " 7; 9",
    r"(?<=--inputs) A,B|(?<=--weights) FILE|(?<=--finder) FILE": "",
    r"`foodgauge line VIDEO --save-station FILE`": "“Find the belt”",
}
_COMMANDS = {
    "teach items": "“Teach” under Outlines",
    "teach parts": "“Teach the parts” under Outlines",
    "teach": "“Teach” under Outlines",
    "steps": "“Every step” under Outlines",
    "check": "“Try the devices”",
    "evaluate": "“Test a model” under Results",
    "measure": "“Measure” under Results",
    "predict": "“Predict” under Results",
    "shrinkage": "“Shrinkage” under Results",
    "export": "the downloads under Stations",
    "line": "a belt under Stations",
    "train": "Train",
}
_SCALE = "“Scale” under Outlines"
_CONTROLS = {
    **dict.fromkeys(("mm_per_px", "dpi"), _SCALE),
    "marker_mm": f"a marker ({_SCALE})",
    "coin_mm": f"a coin ({_SCALE})",
    "finder": "a taught finder",
    "whole_frame": "“The whole frame is one surface” under Outlines",
    "items": "“Learn from”",
    "names": "“Parts”",
    "overlays": "Outlines",
    "recipe": "the settings under Outlines",
    "sound": "“Sound items only”",
    "target": "“Column to learn”",
    "image_column": "the heading “image”",
    "weights": "“Weights of the network” under Train",
    "workers": "photos at a time",
    "spec": "“Limits”",
    "scheduler": "“Use the cluster”",
}


def worded(text: object, labels: Mapping[str, str] | None = None, folder: Path | None = None) -> str:
    """`labels` has the control of each option or key. Paths lose the project's `folder`.

    >>> worded("--time-unit: there is no unit 'd'.", {"time_unit": "Unit of time"})
    "“Unit of time”: there is no unit 'd'."
    """
    words, named = str(text), {name: f"“{label}”" for name, label in (labels or {}).items()}
    if folder:
        words = re.sub(
            rf"{re.escape(str(folder))}[/\\]((\.work|sheets|videos|models|runs|stations|limits)[/\\])?", "", words
        )
    words = re.sub(r"(?<![\w/])(\.\./(?=photos/)|\.\./(videos|logs|sheets|models)/|\.work[/\\]|sheets[/\\])", "", words)
    for pattern, phrase in _PHRASES.items():
        words = re.sub(pattern, phrase, words)
    words = re.sub(rf"`?foodgauge ({'|'.join(_COMMANDS)})\b`?", lambda match: _COMMANDS[match[1]], words)

    def control(match: re.Match[str]) -> str:
        name = match[1].replace("-", "_")
        return named.get(name) or _CONTROLS.get(name) or f"“{name.replace('_', ' ').capitalize()}”"

    words = re.sub(r"(?<![\w-])--([a-z]+(?:-[a-z]+)*)", control, words)
    words = re.sub(r"`(\w+)`", lambda match: named.get(match[1], f"“{match[1]}”"), words)
    if keys := {name: label for name, label in named.items() if "." in name}:
        keys |= {name.rpartition(".")[2]: label for name, label in keys.items() if "_" in name.rpartition(".")[2]}
        words = re.sub(r"^'\w+': | under \[\w+]", "", words)
        words = re.sub(r"'?\b([a-z_]+(?:\.[a-z_]+)*)\b'?", lambda match: keys.get(match[1], match[0]), words)
        words = re.sub(r"\[(\w+)]", r"\1", words)
    return words[:1].upper() + words[1:] if labels and not re.match(r"\S*[._/]", words) else words


def worded_page(page: str, labels: Mapping[str, str]) -> str:
    """A report, whose paragraphs and lists are worded so.

    >>> worded_page("<style>p {--by: 0}</style><li>Give --by.</li>", {"by": "Lots by"})
    '<style>p {--by: 0}</style><li>Give “Lots by”.</li>'
    """
    naming = (
        r"(<(?:p|li|td|div|figcaption)\b[^<>]{0,200}>)([^<>]*?(?:(?<![\w-])--[a-z]|foodgauge [a-z]|Names count)[^<>]*)"
    )
    return re.sub(naming, lambda match: match[1] + worded(match[2], labels), page)
