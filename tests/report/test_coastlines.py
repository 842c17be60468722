import numpy as np

from baypass_core.report.coastlines import MOST_POINTS, coastlines


def nearest(points, longitude, latitude):
    return np.nanmin(np.hypot(*(points - [longitude, latitude]).T))


def test_the_shores_around_the_sites_and_no_others():
    points = coastlines(np.array([64.1, 65.7, np.nan]), np.array([-21.9, -18.1, np.nan]))
    # Iceland's westernmost cape, Bjargtangar, is on them. The middle of the island and Land's End are not.
    assert nearest(points, -24.53, 65.50) < 0.05
    assert nearest(points, -18.0, 65.0) > 0.2
    assert nearest(points, -5.72, 50.07) > 5
    assert np.nanmax(np.abs(np.diff(points, axis=0))) < 1


def test_sites_all_over_the_world_get_coarser_shores_without_the_date_line():
    points = coastlines(np.array([-40.0, 60, 10]), np.array([175.0, -150, 20]))
    assert 5_000 < np.isfinite(points[:, 0]).sum() <= MOST_POINTS
    assert nearest(points, 18.47, -34.36) < 0.5  # the Cape of Good Hope
    assert np.nanmax(np.abs(points[:, 0])) < 180
