"""GPX in and out. A document is pruned where it stands, so nothing else in it can be lost."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from lxml import etree
from lxml.etree import _Element as Element

from streamlearn.cli.curves.document import Document, Fields, Line, Place, Refit, Runs
from streamlearn.cli.curves.kept import Trail
from streamlearn.cli.curves.table import Reading
from streamlearn.cli.curves.text import as_text, for_xml
from streamlearn.cli.errors import CommandError
from streamlearn.cli.options import CurveFormat
from streamlearn.cli.source import Source

GPX = "http://www.topografix.com/GPX/1/1"
# A field that GPX has no element for is an extension, <field name="...">, in this namespace.
OURS = "urn:streamlearn:gpx"
FIELD = f"{{{OURS}}}field"
# The elements that take any text, in the order that the schema requires.
TRACK_TEXTS = ("name", "cmt", "desc", "src", "type")
POINT_TEXTS = ("name", "cmt", "desc", "src", "sym", "type")
XML_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?")


class GpxDocument(Document):
    """Each segment of a track is a line, and so is each route."""

    form = CurveFormat.GPX
    key_names = ("track", "segment")

    def __init__(self, source: Source, reading: Reading) -> None:
        super().__init__(reading)
        self._root = _parse(source)
        self._points: list[Element] = []
        for number, track in enumerate(self._root.iterchildren("{*}trk", "{*}rte")):
            properties = _fields(each for each in track if _name(each) not in ("trkseg", "rtept"))
            segments = [track] if _name(track) == "rte" else track.iterchildren("{*}trkseg")
            for part, segment in enumerate(segments):
                points = list(segment.iterchildren("{*}trkpt", "{*}rtept"))
                key = str(number), str(part)
                self.lines.append(Line(key, properties, len(self._points), len(points)))
                self._points += points
        self.places = [_place(each) for each in self._root.iterchildren("{*}wpt")]
        self.rows = len(self._points)
        fields = Fields()
        for row, point in enumerate(self._points):
            fields.add_row(row, _fields(point))
        columns = fields.columns(self.rows)
        position = [
            pl.Series(
                [point.get(axis) for point in self._points], dtype=pl.String
            ).str.strip_chars()
            for axis in ("lon", "lat")
        ]
        elevation = columns.pop("ele", pl.repeat(None, self.rows, dtype=pl.String, eager=True))
        self._tabulate([*position, elevation], columns)

    def _where(self, row: int) -> str:
        return f"line {self._points[row].sourceline}"

    def pruned(self, kept: Mapping[int, Runs], refit: Refit) -> bytes:
        for number, runs in kept.items():
            line = self.lines[number]
            points = self._points[line.start : line.start + line.size]
            segment = points[0].getparent()
            assert segment is not None
            indent = points[-1].tail
            for position in np.setdiff1d(np.arange(line.size), np.concatenate(runs)):
                segment.remove(points[position])
            if _name(segment) == "trkseg":
                for run in reversed(runs[1:]):
                    later = segment.makeelement(segment.tag)
                    later.text, later.tail, segment.tail = segment.text, segment.tail, indent
                    segment.addnext(later)
                    later.extend(points[position] for position in run)
        return _serialised(self._root)


def _parse(source: Source) -> Element:
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, strip_cdata=False)
    try:
        root = etree.fromstring(source.whole(), parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(error.msg.split())
        raise CommandError(f"{source.name} is not well-formed XML: {cause}") from None
    if _name(root) != "gpx":
        raise CommandError(f"{source.name} is not GPX: it holds <{_name(root)}>, not <gpx>")
    return root


def _name(element: Element) -> str:
    """The tag without its namespace. A comment has none."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def _fields(elements: Iterable[Element]) -> dict[str, str]:
    """The text and attributes in these elements at any depth, each by its innermost name."""
    fields: dict[str, str] = {}

    def add(name: str, text: str | None) -> None:
        if text and (text := text.strip()):
            fields[f"{name}_{len(fields) + 1}" if name in fields else name] = text

    for outer in elements:
        for element in outer.iter() if len(outer) else (outer,):
            if element.tag == FIELD:
                add(element.get("name", ""), element.text)
            elif name := _name(element):
                add(name, element.text)
                for attribute, text in element.items():
                    add(f"{name}_{attribute.rpartition('}')[2]}", text)
    return fields


def _place(waypoint: Element) -> Place:
    fields = _fields(waypoint)
    texts = [waypoint.get("lon", ""), waypoint.get("lat", "")]
    texts += [fields.pop("ele")] if "ele" in fields else []
    try:
        return Place([float(text) for text in texts], fields)
    except ValueError:
        raise CommandError(
            f"line {waypoint.sourceline}: the waypoint's lat, lon or ele is not a number"
        ) from None


def new_gpx(trails: Iterable[Trail], places: Iterable[Place]) -> bytes:
    """A document with a track for each curve, and a segment for each of its runs."""
    root = etree.Element(
        f"{{{GPX}}}gpx", version="1.1", creator="streamlearn", nsmap={None: GPX, "sl": OURS}
    )
    for place in places:
        _add_point(root, "wpt", place.position, place.properties)
    for trail in trails:
        track = _add(root, "trk")
        name = {"name": trail.label} if trail.label else {}
        _add_fields(track, TRACK_TEXTS, {**name, **trail.properties})
        for run in trail.runs:
            segment = _add(track, "trkseg")
            for at in run:
                fields = {name: texts[at] for name, texts in trail.fields.items()}
                if trail.times:
                    fields = _timed(fields, trail.times[at])
                _add_point(segment, "trkpt", trail.points[at], fields)
    etree.indent(root)
    return _serialised(root)


def _add(parent: Element, name: str, text: str | None = None) -> Element:
    element = etree.SubElement(parent, f"{{{GPX}}}{name}")
    element.text = text and for_xml(text)
    return element


def _timed(fields: Mapping[str, Any], time: Any) -> dict[str, Any]:
    return {"time": time} | {"time_2" if name == "time" else name: x for name, x in fields.items()}


def _add_point(parent: Element, name: str, position: Any, fields: Mapping[str, Any]) -> None:
    lon, lat, *more = position
    point = _add(parent, name)
    point.set("lat", _decimal(lat))
    point.set("lon", _decimal(lon if -180 <= lon < 180 else (lon + 180) % 360 - 180))
    if more and not np.isnan(more[0]):
        _add(point, "ele", _decimal(more[0]))
    fields = dict(fields)
    if XML_TIME.fullmatch(as_text(fields.get("time")) or ""):  # Any other stays an extension.
        _add(point, "time", fields.pop("time"))
    _add_fields(point, POINT_TEXTS, fields)


def _add_fields(parent: Element, native: Iterable[str], fields: Mapping[str, Any]) -> None:
    texts = {name: text for name, value in fields.items() if (text := as_text(value))}
    for name in native:
        if name in texts:
            _add(parent, name, texts.pop(name))
    if texts:
        extensions = _add(parent, "extensions")
        for name, text in texts.items():
            etree.SubElement(extensions, FIELD, name=for_xml(name)).text = for_xml(text)


def _decimal(number: float) -> str:
    """The schema's numbers have no exponent."""
    return np.format_float_positional(float(number), trim="-")


def _serialised(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True) + b"\n"
