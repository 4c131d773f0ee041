"""`streamlearn curve` reading and writing GeoJSON."""

import json

import numpy as np
import pytest
from cli_support import assert_refused, curve

LINE = [[0, 0], [1, 0.01], [2, 0], [2, 2]]
THIN = [[0, 0], [2, 0], [2, 2]]
RING = [[0, 0], [2, 0], [4, 0], [4, 4], [0, 4], [0, 0]]
SQUARE = [RING[0], *RING[2:]]


def shape(kind, coordinates):
    return {"type": kind, "coordinates": coordinates}


def feature(geometry, **properties):
    return {"type": "Feature", "id": 2**70, "properties": properties, "geometry": geometry}


def run(folder, document, *arguments):
    text = document if isinstance(document, str | bytes) else json.dumps(document)
    return curve(folder, text, *arguments, name="shapes.geojson")


def rewritten(folder, document, *arguments):
    return json.loads(run(folder, document, "--planar", "--format", "geojson", *arguments).out)


def everything(line, ring):
    members = [shape("Point", [1, 2]), shape("LineString", line), shape("LineString", [])]
    features = [
        feature(shape("LineString", line), name="é\ud83d", nested={"a": [1, None]}, flag=True),
        feature(shape("MultiLineString", [line, [[1, 1]], line])),
        feature(shape("Polygon", [ring, ring])),
        feature(shape("MultiPolygon", [[ring], [ring, ring]])),
        feature({"type": "GeometryCollection", "geometries": members}),
        feature(None, note="nowhere"),
    ]
    return {"type": "FeatureCollection", "foreign": "member", "features": features}


def test_geojson_loses_nothing_but_the_dropped_points(tmp_path):
    assert rewritten(tmp_path, everything(LINE, RING)) == everything(THIN, SQUARE)
    assert rewritten(tmp_path, shape("LineString", LINE)) == shape("LineString", THIN)


@pytest.mark.parametrize("form", ["jsonl", "csv", "gpx", "svg"])
def test_every_kind_of_geometry_can_be_written_in_every_format(tmp_path, form):
    outcome = run(tmp_path, everything(LINE, RING), "--format", form)
    assert "10 curves" in outcome.err
    assert "é" in outcome.out


def test_arrays_of_times_and_fields_are_thinned_with_their_points(tmp_path):
    def timed(line, times, heart):
        return feature(
            shape("LineString", line), coordTimes=times, coordinateProperties={"heart": heart}
        )

    times = [f"2025-01-01T00:0{minute}:00Z" for minute in range(4)]
    document = timed(LINE, times, [90, 91, None, 93])
    assert rewritten(tmp_path, document) == timed(THIN, [times[0], *times[2:]], [90, None, 93])
    assert run(tmp_path, document, "--planar").fields("end") == [(times[2],), (times[3],)]


def test_a_gap_makes_a_line_into_several(tmp_path):
    document = feature(shape("LineString", LINE), coordinateProperties={"times": [0, 1, 2, 60]})
    assert rewritten(tmp_path, document, "--max-gap", 5) == feature(
        shape("MultiLineString", [THIN[:2], [[2, 2], [2, 2]]]),
        coordinateProperties={"times": [[0, 2], [60, 60]]},
    )


@pytest.mark.parametrize("tolerance", [0.01, 1.1, 50])
def test_a_ring_stays_a_closed_ring_within_the_bound(tmp_path, tolerance):
    angles = np.linspace(0, 2 * np.pi, 200)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]).round(9)
    document = shape("Polygon", [ring.tolist()])
    [kept] = np.array(rewritten(tmp_path, document, "--tolerance", tolerance)["coordinates"])
    assert (kept[0] == kept[-1]).all()
    assert 3 <= len(np.unique(kept, axis=0)) < 40
    sides, offsets = np.diff(kept, axis=0), ring[:, None] - kept[:-1]
    u = ((offsets * sides).sum(2) / (sides**2).sum(1)).clip(0, 1)
    assert np.linalg.norm(offsets - u[..., None] * sides, axis=2).min(1).max() <= tolerance


def test_a_table_becomes_a_feature_for_each_key(tmp_path):
    text = "van,time,lon,lat,ele,load\n007,0,0,0,1,a\n007,1,1,0,,b\n"
    outcome = curve(tmp_path, text, "--by", "van", "--format", "geojson")
    [van] = json.loads(outcome.out)["features"]
    assert van["geometry"] == shape("LineString", [[0, 0, 1], [1, 0]])
    arrays = {"times": [0, 1], "load": ["a", "b"]}
    assert van["properties"] == {"van": "007", "coordinateProperties": arrays}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"type": ', "is not JSON"),
        (b'{"type": "\xff"}', "not UTF-8"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        ([1, 2], "is not GeoJSON"),
        ({"type": "FeatureCollection", "features": 3}, "must be an array"),
        (shape("Circle", []), "not a GeoJSON geometry"),
        (shape("Polygon", [1]), "must be an array"),
        (shape("LineString", [[0, 0], [1, "2"]]), "feature 0, part 0, point 1"),
        (shape("LineString", [[0, 0], [1, float("nan")]]), "is not a number"),
        (shape("LineString", [[0, 0], [1, 10**400]]), "out of range"),
        (shape("Point", ["a", 1]), "is not a position"),
        ({**shape("LineString", LINE), "crs": {"name": "EPSG:27700"}}, "--planar"),
        (feature(shape("LineString", LINE), coordTimes=[1, 2, 3]), "does not match"),
    ],
)
def test_a_bad_document_is_one_line(tmp_path, document, message):
    assert_refused(run(tmp_path, document), 1, message)
