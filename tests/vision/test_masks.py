import cv2
import numpy as np
from scipy import ndimage

from foodgauge.vision import masks


def test_items_are_the_connected_parts_of_a_mask_with_their_holes():
    rng = np.random.default_rng(0)
    for sigma in np.linspace(0.1, 2, 40):
        mask = (cv2.GaussianBlur(rng.random((40, 50)), (0, 0), sigma) > rng.uniform(0.4, 0.55)) * np.uint8(255)
        labels, count = ndimage.label(mask, np.ones((3, 3)))
        items = masks.items_in(mask)
        assert len(items) == count
        for item in items:
            x, y = item.outline[0]
            np.testing.assert_array_equal(item.mask > 0, labels[item.box] == labels[y, x])
