"""Latitude and longitude are found by their headings, and never stop a run."""

import numpy as np
import pytest

from baypass_core.inputs.tables.populations import coordinates, read_table


def degrees(folder, text):
    (folder / "sites.csv").write_text(text, "utf-8")
    return coordinates(read_table(folder / "sites.csv", ["a", "b"]), ["b", "a"])


@pytest.mark.parametrize(
    "text",
    [
        "population,Longitude,LAT\na,-3.25,48.5\nb,NA,50\n",
        "population;Latitude (°N);Long (°E)\na;48,5;−3,25\nb;50;\n",
        "population,decimalLatitude,decimalLongitude\na,48.5,-3.25\nb,50,\n",
        "population,lat_dd,lon_dd\na,48.5,-3.25\nb,50,\n",
    ],
)
def test_degrees_come_in_the_order_of_the_populations(tmp_path, text):
    np.testing.assert_array_equal(degrees(tmp_path, text), [[50, 48.5], [np.nan, -3.25]])


@pytest.mark.parametrize(
    "text",
    [
        "population,latitude\na,48\nb,50\n",
        "population,lat,lon\na,48°12′N,3°W\nb,50°N,4°W\n",
        "population,lat,lon\na,5340000,480000\nb,5350000,490000\n",
        "population,Latitude (°S),Longitude (°W)\na,48,3\nb,50,4\n",
    ],
)
def test_other_units_give_no_map(tmp_path, text):
    assert degrees(tmp_path, text) is None
