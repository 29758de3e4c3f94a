"""Cut a recipe's region out of a picture."""

from foodgauge.core.errors import PhotoError
from foodgauge.core.types import Array


def cropped(picture: Array, region: tuple[int, int, int, int] | None, key: str) -> tuple[Array, tuple[int, int]]:
    """The region of a picture, and its left and top. `key` names the setting in an error."""
    if region is None:
        return picture, (0, 0)
    left, top, width, height = region
    if left + width > picture.shape[1] or top + height > picture.shape[0] or min(width, height) < 2:
        raise PhotoError(
            f"the recipe's {key} {list(region)} does not lie within its {picture.shape[1]}x{picture.shape[0]}"
            " pixels. Give it as [left, top, width, height].",
            "wrong_size",
        )
    return picture[top : top + height, left : left + width], (left, top)
