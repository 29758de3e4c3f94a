from collections import Counter

import pytest

from foodgauge.batch.table import _tell_flags


@pytest.mark.parametrize(("doubtful", "is_advised"), [(5, False), (6, True)])
def test_the_whole_frame_is_suggested_where_most_rows_are_doubtful(doubtful, is_advised, caplog):
    _tell_flags(Counter({"doubtful;edge": doubtful, "": 5}))
    assert ("--whole-frame" in caplog.text) == is_advised
