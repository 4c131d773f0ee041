"""`streamlearn curve` reading and writing GPX."""

import csv
import gzip
import io
import json
from unittest import mock

import pytest
from cli_support import assert_refused, curve
from lxml import etree

from streamlearn.cli import source


def point(lon, lat, minute, more=""):
    return (
        f'<trkpt lat="{lat}" lon="{lon}"><ele>5.0</ele><time>2025-01-01T00:{minute:02}:00Z</time>'
        f"{more}<extensions><g:Data><g:hr>{100 + minute}</g:hr></g:Data></extensions></trkpt>"
    )


DROPPED = point(0.001, 0, 1)
DROPPED_ON_ROUTE = '<rtept lat="1.001" lon="1"/>'
RIDE = (
    '<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:g="urn:watch" version="1.1">\n'
    "<metadata><name>Zoë</name></metadata><!-- a note -->\n"
    '<wpt lat="1" lon="2"><name>Café</name></wpt>\n'
    f'<rte><name>Plan</name><rtept lat="1" lon="1"/>{DROPPED_ON_ROUTE}<rtept lat="1.002" lon="1"/>'
    "</rte>\n<trk><name>=Ride &amp; rest</name><trkseg>\n"
    f"{point(0, 0, 0)}{DROPPED}{point(0.002, 0, 2, '<name>Turn</name>')}{point(0.002, 0.01, 30)}\n"
    f"</trkseg><trkseg/><trkseg>{point(5, 5, 40)}</trkseg></trk></gpx>"
)


def ride(folder, *arguments, text=RIDE):
    return curve(folder, text, *arguments, name="ride.gpx")


def canonical(text):
    return etree.tostring(etree.fromstring(text.encode()), method="c14n")


def test_gpx_loses_nothing_but_the_dropped_points(tmp_path):
    ride(tmp_path, "-o", tmp_path / "out.gpx")
    expected = RIDE.replace(DROPPED, "").replace(DROPPED_ON_ROUTE, "")
    assert canonical((tmp_path / "out.gpx").read_text("utf-8")) == canonical(expected)


def test_a_gap_starts_a_new_segment(tmp_path):
    root = etree.fromstring(ride(tmp_path, "--max-gap", "5min", "--format", "gpx").out.encode())
    assert [len(segment) for segment in root.iter("{*}trkseg")] == [2, 1, 0, 1]
    assert len(root.findall("{*}rte/{*}rtept")) == 2


def test_pieces_have_times_fields_and_the_name_of_their_track(tmp_path):
    outcome = curve(tmp_path, gzip.compress(RIDE.encode()), name="ride.GPX.gz")
    route, first, second, lone = outcome.pieces
    assert (route["start"], route["properties"]) == (None, {"name": "Plan"})
    assert (first["first"], first["last"], first["end"]) == (0, 2, "2025-01-01T00:02:00Z")
    assert first["end_fields"] == {"hr": "102", "name": "Turn"}
    assert (second["properties"], lone["key"]) == (None, {"track": "1", "segment": "2"})
    assert "1 waypoint left out" in outcome.err


def test_csv_has_a_column_for_every_field(tmp_path):
    rows = list(csv.DictReader(io.StringIO(ride(tmp_path, "--format", "csv").out)))
    assert rows[3] == {
        **{"track": "1", "segment": "0", "lon": "0.002", "lat": "0", "ele": "5.0"},
        **{"time": "2025-01-01T00:02:00Z", "hr": "102", "name": "Turn"},
        "line_name": "'=Ride & rest",
    }


@pytest.mark.parametrize("options", [[], ["--flat", "--no-time"]])
def test_a_trip_through_geojson_keeps_waypoints_names_times_and_extensions(tmp_path, options):
    there = ride(tmp_path, "--format", "geojson", *options).out
    assert json.loads(there)["features"][0]["geometry"] == {"type": "Point", "coordinates": [2, 1]}
    back = curve(tmp_path, there, "--format", "gpx", *options, name="ride.geojson").out
    assert "<name>Café</name>" in back
    piece = ride(tmp_path, text=back).pieces[1]
    assert (piece["end"], piece["controls"][1]) == ("2025-01-01T00:02:00Z", [0.002, 0, 5])
    assert piece["end_fields"] == {"hr": "102", "name": "Turn"}
    assert piece["properties"] == {"name": "=Ride & rest"}


def test_a_table_becomes_valid_gpx_whatever_its_text(tmp_path):
    text = "van,t,lon,lat,a <b>\n<v&>,7,190,1e-7,]]></x>\x01\n"
    root = etree.fromstring(curve(tmp_path, text, "--by", "van", "--format", "gpx").out.encode())
    assert root.findtext("{*}trk/{*}name") == "<v&>"
    [fix] = root.iter("{*}trkpt")
    assert dict(fix.attrib) == {"lat": "0.0000001", "lon": "-170"}
    fields = {each.get("name"): each.text for each in fix.iter("{*}field")}
    assert fields == {"time": "7", "a <b>": "]]></x>\ufffd"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not well-formed XML"),
        (RIDE[:-20], "line 7"),
        ("<kml/>", "is not GPX"),
        (RIDE.replace('lat="5"', 'lat="95"'), 'line 7: lat "95" is out of range'),
        (RIDE.replace('lat="5"', ""), 'line 7: lat "" is not a number'),
        (RIDE.replace('lon="2"', 'lon="e"'), "line 3: the waypoint"),
        (RIDE.replace("<time>2025-01-01T00:01:00Z</time>", ""), "line 6: this point has no time"),
        (RIDE.replace("00:01:00Z", "noon"), "--no-time"),
    ],
)
def test_a_bad_document_is_one_line_and_no_output(tmp_path, text, message):
    assert_refused(ride(tmp_path, "-o", tmp_path / "out.gpx", text=text), 1, message)
    assert not (tmp_path / "out.gpx").exists()


def test_an_entity_cannot_bring_in_another_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    text = f'<!DOCTYPE gpx [<!ENTITY e SYSTEM "{other.as_uri()}">]>' + RIDE.replace("Plan", "&e;")
    outcome = ride(tmp_path, "--format", "gpx", text=text)
    assert_refused(outcome, 1, "not well-formed")
    assert "private" not in outcome.out + outcome.err


def test_a_document_past_the_limit_is_refused_even_when_gzipped(tmp_path):
    with mock.patch.object(source, "DOCUMENT_LIMIT_BYTES", len(RIDE) - 1):
        assert_refused(ride(tmp_path), 1, "the limit for GPX and GeoJSON")
        packed = gzip.compress(RIDE.encode())
        assert_refused(curve(tmp_path, packed, name="a.gpx.gz"), 1, "the limit")


@pytest.mark.parametrize("options", [["--follow"], ["--by", "name"], ["--time", "time"]])
def test_options_for_tables_are_refused(tmp_path, options):
    assert_refused(ride(tmp_path, *options), 2, "is for CSV input")
