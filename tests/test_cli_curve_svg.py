"""The SVG paths that `streamlearn curve` writes."""

import re
from itertools import pairwise

import numpy as np
import pytest
from cli_support import curve
from lxml import etree
from pyproj import Geod, Proj

ANGLES = np.linspace(0, 5, 300)
ARC = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def picture(folder, header, points, *arguments):
    text = header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in points)
    return etree.fromstring(curve(folder, text, "--format", "svg", *arguments).out.encode())


def path_data(root):
    return [path.get("d") for path in root.iter("{*}path")]


def distances(points, data):
    """From each point to a path, which is sampled as a renderer would."""
    samples, here, u = [], None, np.linspace(0, 1, 2000)[:, None]
    for letter, numbers in re.findall("([MLC])([^MLC]*)", data):
        given = list(np.array(re.split("[ ,]", numbers.strip()), float).reshape(-1, 2))
        controls, here = given if letter == "M" else [here, *given], given[-1]
        while len(controls) > 1:
            controls = [a + u * (b - a) for a, b in pairwise(controls)]
        samples.append(controls[0].reshape(-1, 2))
    path = np.concatenate(samples)
    starts, sides = path[:-1], np.diff(path, axis=0)
    lengths = np.maximum((sides**2).sum(1), 1e-30)
    for point in points:
        along = (((point - starts) * sides).sum(1) / lengths).clip(0, 1)
        yield np.hypot(*(starts + along[:, None] * sides - point).T).min()


def test_each_curve_is_a_path_in_its_own_coordinates_and_its_key_is_text(tmp_path):
    rows = [("<b>&", t, x, y) for t, x, y in [(0, 0, 0), (1, 1, 0), (2, 2, 0), (9, 5, 5.5)]]
    root = picture(tmp_path, "id,t,x,y", [*rows, ("b", 0, 3, 4)], "--by", "id", "--max-gap", 2)
    assert path_data(root) == ["M0,0 L2,0 M5,5.5 L5,5.5", "M3,4 L3,4"]
    assert [title.text for title in root.iter("{*}title")] == ["<b>&", "b"]
    left, top, width, height = map(float, root.get("viewBox").split())
    assert left < 0 < 5 < left + width
    assert top < -5.5 < 0 < top + height


def test_cubics_keep_the_bound(tmp_path):
    [data] = path_data(picture(tmp_path, "x,y", 100 * ARC, "--bezier"))
    assert 0 < data.count("C") < 6
    assert max(distances(100 * ARC, data)) <= 0.5


@pytest.mark.parametrize("options", [[], ["--bezier"]])
def test_a_map_is_in_metres_and_unbroken_at_the_180th_meridian(tmp_path, options):
    degrees = (ARC * 0.01 + (0, 60)) % (360, 360) - (180, 0)
    root = picture(tmp_path, "lon,lat", degrees, "--tolerance", 5, *options)
    metres = np.column_stack(Proj(root.findtext("{*}desc"))(*degrees.T))
    assert max(distances(metres, *path_data(root))) <= 5.05
    assert float(root.get("viewBox").split()[2]) < 1500


def test_a_long_line_bends_with_the_map(tmp_path):
    flight = Geod(ellps="WGS84").npts(-70, 40, 20, 60, 50)
    degrees = np.array([*flight, (20, 0)])
    root = picture(tmp_path, "lon,lat", degrees, "--tolerance", 5000)
    metres = np.column_stack(Proj(root.findtext("{*}desc"))(*degrees.T))
    assert max(distances(metres, *path_data(root))) <= 5500
