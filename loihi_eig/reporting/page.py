"""A model's report and pictures as one web page that needs no other file."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import jinja2
from matplotlib import pyplot

from loihi_eig import plot

DOTS_AN_INCH, PIXELS_AN_INCH = 160, 96  # drawn, and shown

TEMPLATE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ report.title }} · loihi-eig</title>
<style>
  body { max-width: 60rem; margin: 0 auto; padding: 1rem 1rem 3rem; color: #1c2530;
    background: #fff; font: 1rem/1.5 system-ui, sans-serif; }
  h1 { margin-bottom: 0; font-size: 1.7rem; }
  h2 { margin: 2rem 0 .6rem; border-bottom: 1px solid #c8d0d8; font-size: 1.15rem; }
  p, figcaption { margin: .4rem 0; color: #46525f; overflow-wrap: anywhere; }
  .wide { overflow-x: auto; }
  table { border-collapse: collapse; font-size: .93rem; font-variant-numeric: tabular-nums; }
  th, td { padding: .2rem .6rem; text-align: left; white-space: nowrap; }
  tbody tr:nth-child(odd) { background: #f1f4f7; }
  .number { text-align: right; }
  figure { margin: 1.2rem 0; }
  img { max-width: 100%; }
</style>
</head>
<body>
<h1>{{ report.title }}</h1>
<p>{{ report.backend }}</p>
{% for section in report.sections %}
<section>
<h2>{{ section.title }}</h2>
{% macro row(cells, tag) %}
<tr>
{% for cell in cells %}
<{{ tag }}{% if section.align[loop.index0] == ">" %} class="number"{% endif %}>\
{{ cell }}</{{ tag }}>
{% endfor %}
</tr>
{% endmacro %}
{% if section.rows %}
<div class="wide" tabindex="0"><table>
{% if section.header %}<thead>{{ row(section.header, "th") }}</thead>{% endif %}
<tbody>{% for cells in section.rows %}{{ row(cells, "td") }}{% endfor %}</tbody>
</table></div>
{% endif %}
{% for note in section.notes %}
<p>{{ note }}</p>
{% endfor %}
{% for picture in pictures if picture.section == section.title %}
<figure>
<img src="data:image/png;base64,{{ picture.png }}" width="{{ picture.width }}" \
alt="{{ picture.caption }}">
<figcaption>{{ picture.caption }}</figcaption>
</figure>
{% endfor %}
</section>
{% endfor %}
</body>
</html>
"""


class Picture(NamedTuple):
    section: str  # the title of the one that it ends
    caption: str
    png: str  # in base 64
    width: int  # in pixels


def html(model: Any) -> str:
    """The page's text. It has a learning curve if the model was given ``record_every``."""
    report = model.report()
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    shown = list(pictures(model, report.to_dict()))
    return environment.from_string(TEMPLATE).render(report=report, pictures=shown)


def pictures(model: Any, facts: dict[str, Any]) -> Iterator[Picture]:
    if facts["learned"]["n_components"]:
        yield picture("Learned", "The filters.", plot.filters(model))
        if len(model.history_):
            yield picture("Run", "The way to the final filters.", plot.learning_curve(model))
    if "projections" in facts:
        yield picture("Populations", "The circuit.", plot.circuit(model))
        yield picture("Projections", "The weights, as they are now.", plot.weights(model))


def picture(section: str, caption: str, drawing: Any) -> Picture:
    figure, png = drawing.figure, io.BytesIO()
    try:
        figure.savefig(png, format="png", dpi=DOTS_AN_INCH)
    finally:
        pyplot.close(figure)
    width = round(figure.get_figwidth() * PIXELS_AN_INCH)
    return Picture(section, caption, base64.b64encode(png.getvalue()).decode(), width)
