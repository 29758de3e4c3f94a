import numpy as np
import pytest

from foodgauge.simulate.sheets import judged
from foodgauge.stats.panel import consensus, panel_of

TABLE_2 = np.array(
    [
        [6.2, 6.1, 6.5, 6.3, 6.2, 6.4],
        [6.8, 7.1, 6.3, 6.5, 6.9, 6.1],
        [7.5, 7.6, 7.8, 7.8, 7.1, 7.9],
        [8.2, 8.5, 8.1, 8.6, 8.9, 8.5],
        [8.6, 9.2, 9.3, 8.9, 8.8, 9.5],
    ]
)
"""Six judges' scores of five concentrations, from the grading paper."""


def test_the_papers_panel_gives_its_printed_averages():
    assert consensus(TABLE_2).round(2).tolist() == [6.28, 6.62, 7.62, 8.47, 9.05]
    assert [judge.apart for judge in panel_of(TABLE_2, "ABCDEF").judges] == [""] * 6


def test_the_icc_is_that_of_a_two_way_anova():
    scores = TABLE_2 + np.arange(6) / 5
    (n, k), mean = scores.shape, scores.mean()
    rows, columns = k * scores.mean(1).var(ddof=1), n * scores.mean(0).var(ddof=1)
    error = ((scores - scores.mean(0) - scores.mean(1)[:, None] + mean) ** 2).sum() / (n - 1) / (k - 1)
    panel = panel_of(scores, "ABCDEF")
    assert panel.icc_single == pytest.approx((rows - error) / (rows + (k - 1) * error + k * (columns - error) / n))
    assert panel.icc_mean == pytest.approx((rows - error) / (rows + (columns - error) / n))
    others = (scores.sum(1, keepdims=True) - scores) / (k - 1)
    assert panel.judge_mae == pytest.approx(np.abs(scores - others).mean())


def test_a_missing_severe_judge_does_not_raise_a_sample():
    truth = np.array([3.0, 5, 6, 8])
    scores = truth[:, None] - np.array([2, -1, -1.0])
    scores[1, 0] = scores[2, 1] = np.nan
    assert consensus(scores) == pytest.approx(truth)


def test_missing_scores_leave_the_icc_and_show_who_stands_apart():
    rng = np.random.default_rng(0)
    scores = judged(rng.uniform(3, 7, 300), np.array([1.5, 0, 0, -0.1, 0.1, 0]), rng)
    scores[:, 5] += rng.normal(0, 0.9, 300)
    complete = panel_of(scores, "ABCDEF")
    scores[np.arange(300), rng.integers(0, 6, 300)] = np.nan
    panel = panel_of(scores, "ABCDEF")
    assert (panel.missing, panel.icc_single) == (300, pytest.approx(complete.icc_single, abs=0.02))
    assert [judge.apart for judge in panel.judges] == ["severe", "", "", "", "", "erratic"]
