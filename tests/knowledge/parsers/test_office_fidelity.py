"""Tests of formatting, captions, charts, SmartArt, properties and pictures in word processor files and slides."""

import io

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from tests.knowledge.parsers.samples import convert_content
from tests.support.documents import render_text_image, serialize_document

URL = "https://forms.example.org/expenses"
DIAGRAM_NAMESPACE = "http://schemas.openxmlformats.org/drawingml/2006/diagram"
DIAGRAM_POINTS = "".join(
    f'<pt modelId="{name}"><t><a:p><a:r><a:t>{name}</a:t></a:r></a:p></t></pt>'
    for name in ("Sales", "Board", "Legal")
)
DIAGRAM_DATA = f"""<dataModel xmlns="{DIAGRAM_NAMESPACE}" {nsdecls("a")}>
<ptLst><pt modelId="0" type="doc"/>{DIAGRAM_POINTS}</ptLst><cxnLst><cxn srcId="0" destId="Board" srcOrd="0"/>
<cxn srcId="Board" destId="Sales" srcOrd="1"/><cxn srcId="Board" destId="Legal" srcOrd="0"/></cxnLst></dataModel>"""
DIAGRAM_TEXT = "- Board\n  - Legal\n  - Sales"


def create_screenshot():
    return io.BytesIO(serialize_document(render_text_image("Gate code 4471"), "PNG"))


def build_diagram_graphic(relationship_id):
    return f"""<a:graphic {nsdecls("a", "r")}><a:graphicData uri="{DIAGRAM_NAMESPACE}">
    <relIds xmlns="{DIAGRAM_NAMESPACE}" r:dm="{relationship_id}"/></a:graphicData></a:graphic>"""


def build_formatted_word_document():
    document = docx.Document()
    document.core_properties.title, document.core_properties.subject = "Terms", "Notice periods"
    document.styles.add_style("Withdrawn", WD_STYLE_TYPE.CHARACTER).font.strike = True
    paragraph = document.add_paragraph("Notice is ")
    paragraph.add_run("30 days").font.strike = True
    paragraph.add_run(" 60 days", "Withdrawn")
    paragraph.add_run(" 90 days for 10")
    paragraph.add_run("3").font.superscript = True
    paragraph.add_run(" staff 👩\u200d💻.")
    link = document.part.relate_to(URL, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    document.add_paragraph("Use ")._p.append(
        parse_xml(
            f'<w:hyperlink {nsdecls("w", "r")} r:id="{link}"><w:r><w:t>the form</w:t></w:r></w:hyperlink>'
        )
    )
    document.add_paragraph("Sign it", "List Number")
    document.add_paragraph("Send it", "List Number")
    document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH).font.name = "Consolas"
    document.add_paragraph("if late:", "Source Code")
    document.add_paragraph("    notify()", "Source Code")
    document.add_paragraph("Table 1: Fees", "Caption")
    table = document.add_table(2, 3)
    for cell, text in zip(table._cells, ["Zone", "Day", "Fee", "East", "Monday", "32"], strict=True):
        cell.text = text
    table.cell(1, 2).paragraphs[0].add_run("25").font.double_strike = True
    document.add_paragraph()
    return document


def build_formatted_presentation():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text = "Prices"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text, attributes in [
        ("Pay ", {}),
        ("25 ", {"strike": "sngStrike"}),
        ("32", {}),
        ("1", {"baseline": "30000"}),
    ]:
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(attributes)
    run = slide.placeholders[1].text_frame.add_paragraph().add_run()
    run.text, run.hyperlink.address = "the form", URL
    add_chart_slide(presentation).shapes[-1].chart.chart_title.text_frame.text = "Parcels by region"
    return presentation


def add_chart_slide(presentation):
    chart_data = CategoryChartData()
    chart_data.categories = ["North", "South"]
    chart_data.add_series("Returns", [12, 31])
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, Inches(6), Inches(4), chart_data)
    return slide


def mark_conversions(source_format, *target_formats):
    return [source_format, *(pytest.param(name, marks=pytest.mark.slow) for name in target_formats)]


@pytest.fixture
def parse_as(parse_content):
    def parse_converted(document, source_format, target_format, **options):
        content = serialize_document(document)
        if target_format != source_format:
            content = convert_content(content, source_format, target_format)
        return parse_content(f"a.{target_format}", content, **options)

    return parse_converted


@pytest.mark.parametrize("target_format", mark_conversions("docx", "odt", "rtf"))
def test_word_processor_files_keep_formatting_captions_and_properties(parse_as, target_format):
    document = parse_as(build_formatted_word_document(), "docx", target_format)
    assert document.text.startswith(
        f"Notice is 90 days for 10^3 staff 👩\u200d💻.\n\nUse [the form]({URL})\n\n1. Sign it\n2. Send it\n\n"
        "```\nif late:\n    notify()\n```\n\nTable 1: Fees\n\n"
    )
    row = document.blocks[-1]
    assert (row.text, row.header) == ("Zone: East | Day: Monday | Fee: 32", "Table 1: Fees")
    assert (document.metadata.title, document.metadata.properties) == ("Terms", {"subject": "Notice periods"})


def test_parse_docx_keeps_url_of_hyperlink_field(parse_as):
    document = docx.Document()
    parts = [
        '<w:fldChar w:fldCharType="begin"/>',
        f'<w:instrText>HYPERLINK "{URL}" \\l "top"</w:instrText>',
        '<w:fldChar w:fldCharType="separate"/>',
        "<w:t>Form</w:t>",
        '<w:fldChar w:fldCharType="end"/>',
        "<w:t>.</w:t>",
    ]
    document.add_paragraph()._p.extend(parse_xml(f"<w:r {nsdecls('w')}>{part}</w:r>") for part in parts)
    assert parse_as(document, "docx", "docx").text == f"[Form]({URL}#top)."


@pytest.mark.parametrize("target_format", mark_conversions("pptx", "odp"))
def test_presentations_keep_formatting_and_chart_titles(parse_as, target_format):
    document = parse_as(build_formatted_presentation(), "pptx", target_format)
    assert document.text.startswith(f"Prices\n\n- Pay 32^1\n- [the form]({URL})\n\n")
    assert [block.text for block in document.blocks if block.locator.slides == (2, 2)] == [
        "Parcels by region | Returns",
        "Parcels by region: North | Returns: 12",
        "Parcels by region: South | Returns: 31",
    ]


@pytest.mark.parametrize(("slide_title", "label"), [("Parcels", "Parcels"), ("", "Category")])
def test_untitled_chart_keeps_series_name_in_records(parse_as, slide_title, label):
    presentation = pptx.Presentation()
    add_chart_slide(presentation).shapes.title.text = slide_title
    assert parse_as(presentation, "pptx", "pptx").blocks[-1].text == f"{label}: South | Returns: 31"


def test_parse_pptx_fences_monospace_text_box(parse_as):
    presentation = pptx.Presentation()
    frame = (
        presentation.slides.add_slide(presentation.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text_frame
    )
    frame.text = "if late:\n    notify()"
    for paragraph in frame.paragraphs:
        paragraph.runs[0].font.name = "Consolas"
    assert parse_as(presentation, "pptx", "pptx").text == "```\nif late:\n    notify()\n```"


def test_parse_docx_extracts_smartart_as_list(parse_as):
    document = docx.Document()
    part = Part(
        PackURI("/word/diagrams/data1.xml"), "application/xml", DIAGRAM_DATA.encode(), document.part.package
    )
    graphic = build_diagram_graphic(document.part.relate_to(part, RELATIONSHIP_TYPE.DIAGRAM_DATA))
    drawing = f"<w:drawing {nsdecls('w', 'wp')}><wp:inline>{graphic}</wp:inline></w:drawing>"
    document.add_paragraph("Teams:").add_run()._r.append(parse_xml(drawing))
    assert parse_as(document, "docx", "docx").text == f"Teams:\n\n{DIAGRAM_TEXT}"


def test_parse_pptx_extracts_smartart_as_list(parse_as):
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[6])
    part_name = pptx.opc.packuri.PackURI("/ppt/diagrams/data1.xml")
    part = pptx.opc.package.Part(part_name, "application/xml", slide.part.package, DIAGRAM_DATA.encode())
    frame = slide.shapes.add_table(1, 1, 0, 0, Inches(4), Inches(4))._element
    graphic = build_diagram_graphic(slide.part.relate_to(part, RELATIONSHIP_TYPE.DIAGRAM_DATA))
    frame.replace(frame[-1], pptx.oxml.parse_xml(graphic))
    assert parse_as(presentation, "pptx", "pptx").text == DIAGRAM_TEXT


@pytest.mark.slow
@pytest.mark.parametrize("target_format", ["docx", "odt"])
def test_picture_text_is_read_once_at_its_position(parse_as, target_format):
    document = docx.Document()
    document.add_heading("Access")
    for text in ("See below.", "The end."):
        document.add_paragraph(text)
        document.add_picture(create_screenshot(), width=Inches(5))
    blocks = parse_as(document, "docx", target_format).blocks
    assert [block.text for block in blocks] == ["Access", "See below.", "Gate code 4471", "The end."]
    assert blocks[2].locator.headings == ["Access"]


@pytest.mark.slow
@pytest.mark.parametrize("target_format", ["pptx", "odp"])
def test_picture_text_is_read_with_its_slide_number(parse_as, target_format):
    presentation = build_formatted_presentation()
    presentation.slides[0].shapes.add_picture(create_screenshot(), 0, Inches(5), Inches(5))
    blocks = parse_as(presentation, "pptx", target_format).blocks
    assert [block.locator.slides for block in blocks if block.text == "Gate code 4471"] == [(1, 1)]


def test_picture_in_table_cell_is_reported_if_ocr_is_disabled(parse_as):
    document = docx.Document()
    table = document.add_table(1, 2)
    table.cell(0, 0).text = "Screenshot"
    table.cell(0, 1).paragraphs[0].add_run().add_picture(create_screenshot(), width=Inches(5))
    parsed = parse_as(document, "docx", "docx", ocr=False)
    assert (parsed.text, [warning.code for warning in parsed.warnings]) == ("Screenshot", ["OCR_DISABLED"])


@pytest.mark.parametrize(
    "template",
    [
        '<w:sdt {namespaces}><w:sdtPr><w14:checkbox><w14:checked w14:val="{state}"/></w14:checkbox></w:sdtPr>'
        "<w:sdtContent><w:r><w:t>☐</w:t></w:r></w:sdtContent></w:sdt>",
        '<w:r {namespaces}><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="0"/>'
        '<w:checked w:val="{state}"/></w:checkBox></w:ffData></w:fldChar><w:instrText>FORMCHECKBOX</w:instrText>'
        '<w:fldChar w:fldCharType="end"/></w:r>',
    ],
    ids=["content control", "form field"],
)
def test_each_check_box_in_a_paragraph_has_its_own_state(parse_as, template):
    document = docx.Document()
    paragraph = document.add_paragraph("Cover: ")
    for state, label in ((0, " Dental "), (1, "Vision")):
        paragraph._p.append(parse_xml(template.format(namespaces=nsdecls("w", "w14"), state=state)))
        paragraph.add_run(label).bold = bool(state)
    assert parse_as(document, "docx", "docx").text == "Cover: ☐ Dental ☒ Vision"
