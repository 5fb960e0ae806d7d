"""The Word file and the figures, from documents that are made by hand."""

import ast
import io
import shutil
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import radloom
from radloom.report.document import Document, Figure, Paragraph, Section, Table
from radloom.report.figures import fonts
from radloom.report.figures.style import picture, short, single_axes, styled
from radloom.report.references import REFERENCES, citations
from radloom.report.word import word_document
from radloom.report.word_tables import fitted_parts

ODD = '</w:t> & "{0}" \x01\x0b $a$ 骨'
ODD_AS_SHOWN = '</w:t> & "{0}" \ufffd\ufffd $a$ 骨'


@styled
def bars(name):
    figure, axes = single_axes()
    axes.bar([name], [1])
    return picture(figure)


@pytest.fixture(scope="module")
def document():
    long = Table("Long.", pd.DataFrame({"Row": [f"row {number}" for number in range(150)], "Heading": "1"}))
    return Document(
        title=ODD + 300 * "x",
        summary=[Paragraph(ODD, style="warning")],
        results=[Section(ODD, [Table(ODD, pd.DataFrame({ODD: [ODD]}), ODD), Figure("bars", bars(ODD), ODD)])],
        methods=[Section("Statistics", [Paragraph("As in DeLong et al. (1988), for the data (Hospital 2020).")])],
        supplement=[Section("More", [long])],
    )


def test_text_stays_text_in_its_style(document):
    file = docx.Document(io.BytesIO(word_document(document)))
    assert [(each.style.name, each.text) for each in file.paragraphs if each.text][1:] == [
        ("Warning", f"Warning. {ODD_AS_SHOWN}"),
        ("Heading 1", "Methods"),
        ("Heading 2", "Statistics"),
        ("Normal", document.methods[0].blocks[0].text),
        ("Heading 1", "Results"),
        ("Heading 2", ODD_AS_SHOWN),
        ("Caption", f"Table 1. {ODD_AS_SHOWN}"),
        ("Note", ODD_AS_SHOWN),
        ("Caption", f"Figure 1. {ODD_AS_SHOWN}"),
        ("Heading 1", "References"),
        ("Bibliography", REFERENCES["DeLong 1988"]),
        ("Heading 1", "Supplement"),
        ("Heading 2", "More"),
        ("Caption", "Table S1. Long."),
    ]
    assert [cell.text for cell in file.tables[0].columns[0].cells] == 2 * [ODD_AS_SHOWN]
    assert file.element.xpath("//wp:docPr/@descr") == [ODD_AS_SHOWN]
    (image,) = (part.image for part in file.part.package.image_parts)
    assert image.px_width / file.inline_shapes[0].width.inches >= image.horz_dpi == 300
    svg = ElementTree.fromstring(document.figures[0].picture.svg)
    assert ODD_AS_SHOWN in "".join(svg.itertext())


def test_a_later_day_gives_the_same_bytes(document, monkeypatch):
    first, tomorrow = word_document(document), time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert word_document(document) == first


@pytest.mark.skipif(not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice and Poppler")
def test_libreoffice_numbers_the_captions_and_repeats_the_header(document, tmp_path):
    Path("a.docx").write_bytes(word_document(document))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", "a.docx"], check=True)
    text = subprocess.run(["pdftotext", "a.pdf", "-"], check=True, capture_output=True, text=True).stdout
    assert all(label in text for label in ("Table 1.", "Figure 1.", "Table S1. Long."))
    pages = [page for page in text.split("\f") if "row " in page]
    assert len(pages) > 2
    assert all("Heading" in page for page in pages)


@given(
    st.integers(1, 25),
    st.integers(0, 4),
    st.lists(st.text("aW1骨 \n", max_size=90), min_size=1, max_size=9),
    st.booleans(),
)
def test_every_table_fits_the_page_and_loses_no_column(columns, rows, texts, is_prose):
    cells = np.resize(np.array(texts, object), (rows + 1, columns))
    parts = fitted_parts(cells, 480, is_prose=is_prose)
    assert all(part.widths.sum() == pytest.approx(480) and part.widths.min() > 0 for part in parts)
    assert all(part.cells[0, 0] == cells[0, 0] for part in parts)
    assert [cell for part in parts for cell in part.cells.T[1:].flat if cell] == list(filter(None, cells.T[1:].flat))


def test_every_paper_that_the_source_cites_has_a_reference():
    source, cited = Path(radloom.__file__).parent, set()
    for path in {*source.glob("report/**/*.py"), source / "models/kinds.py"} - {source / "report/references.py"}:
        tree = ast.parse(path.read_text("utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
        cited |= citations("\n".join(map(str, texts)))
    cited |= citations((source / "report/templates/checklists.yaml").read_text("utf-8"))
    assert {"DeLong 1988", "Collins 2024"} <= cited <= REFERENCES.keys()


def test_a_figure_has_300_dpi_and_its_copy_for_the_page_half_of_that():
    drawn = bars("a")
    full, preview = (Image.open(io.BytesIO(png)) for png in (drawn.png, drawn.preview))
    assert (full.size, preview.size) == ((1260, 1260), (630, 630))
    assert full.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_a_long_name_is_shortened_by_the_room_that_it_takes():
    assert short(32 * "a") == 32 * "a"
    assert short(20 * "a" + 20 * "b") == 18 * "a" + "\u2026" + 13 * "b"
    assert short(20 * "骨") == 9 * "骨" + "\u2026" + 6 * "骨"


def test_chinese_and_japanese_are_drawn_in_a_font_of_the_system(caplog):
    if not shutil.which("fc-list") or not subprocess.run(["fc-list", ":lang=ja"], capture_output=True).stdout:
        pytest.skip("needs a Japanese font")
    first, second = bars("良性 がん"), bars("悪性 がん")
    assert first.png != second.png  # boxes would be alike
    assert fonts._families_for(frozenset("良性がん"))[0].encode() in first.svg
    assert not caplog.text


def test_characters_that_no_font_has_get_one_warning(caplog, monkeypatch):
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    fonts._warn_once.cache_clear()
    assert bars("甲乙").png == bars("丙丁").png
    assert caplog.text.count("no installed font") == 1
