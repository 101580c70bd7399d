"""Tests of the parsers for EML, mbox, MSG and MHTML."""

import base64
from email.message import EmailMessage

import compressed_rtf
import pytest

from tests.support.documents import build_archive, render_text_image, serialize_document
from tests.support.outlook import build_compound_file, build_outlook_storage

FEES = b"Zone,Fee\nEast,140\nWest,95\n"
SENDER = "Facilities <fm@example.org>"
BODY = "Permits are renewed every March."


def build_message(subject="Parking permits", body=BODY, attachments=()):
    message = EmailMessage()
    message["Subject"], message["From"], message["Date"] = subject, SENDER, "Mon, 02 Mar 2026 09:00:00 +0000"
    message.set_content(body)
    for name, content in dict(attachments).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def build_eml(attachments):
    return build_message(attachments=attachments).as_bytes()


def build_msg(attachments):
    return build_compound_file(build_outlook_storage("Parking permits", BODY, attachments))


MESSAGE_FORMATS = pytest.mark.parametrize(
    ("file_name", "build_content"), [("a.eml", build_eml), ("a.msg", build_msg)]
)


@MESSAGE_FORMATS
def test_message_yields_body_attachments_and_header_metadata(parse_content, file_name, build_content):
    document = parse_content(file_name, build_content({"fees.csv": FEES}))
    assert document.text == (
        f"Parking permits\n\n{BODY}\n\nfees.csv\n\nZone | Fee\nZone: East | Fee: 140\nZone: West | Fee: 95"
    )
    locator = document.blocks[-1].locator
    assert (locator.headings, locator.rows) == (["Parking permits", "fees.csv"], (3, 3))
    assert document.metadata.properties == {
        "subject": "Parking permits",
        "from": SENDER,
        "date": "2026-03-02T09:00:00+00:00",
    }


@MESSAGE_FORMATS
def test_unreadable_attachments_become_warnings(parse_content, file_name, build_content):
    archive = build_archive({"map.md": "# Map\n\nGate 4.", "app.yaml": "password: k7#Qm2x9"})
    document = parse_content(
        file_name, build_content({"a.exe": b"MZ", "b.pdf": b"%PDF-1.7", "c.zip": archive})
    )
    assert {warning.locator.headings[-1]: warning.code for warning in document.warnings} == {
        "a.exe": "UNSUPPORTED_TYPE",
        "b.pdf": "FILE_DAMAGED",
        "c.zip/app.yaml": "CREDENTIAL_FILE",
    }
    assert document.blocks[-1].locator.headings == ["Parking permits", "c.zip/map.md", "Map"]
    assert "k7#Qm2x9" not in document.to_bytes().decode()


def test_forwarded_messages_are_sections_with_their_sender(parse_content):
    message = build_message()
    message.add_attachment(build_message("Old rule", "Renew in May."))
    embedded_storage = build_outlook_storage("Old rule", "Renew in May.", is_embedded=True)
    expected = f"Old rule\n\nFrom: {SENDER} | Date: 2026-03-02 09:00+00:00\n\nRenew in May."
    assert parse_content("a.eml", message.as_bytes()).text.endswith(expected)
    assert parse_content("a.msg", build_msg({"Old rule": embedded_storage})).text.endswith(expected)


def test_attachment_depth_is_limited(parse_content):
    content = build_eml({})
    for _ in range(7):
        content = build_eml({"inner.eml": content})
    assert [warning.code for warning in parse_content("a.eml", content).warnings] == ["NESTED_TOO_DEEPLY"]


def test_html_alternative_is_preferred(parse_content):
    message = build_message(body="Pay 25 32.")
    message.add_alternative("<p>Pay <s>25</s> 32.</p>", subtype="html")
    assert parse_content("a.eml", message.as_bytes()).text == "Parking permits\n\nPay 32."


@pytest.mark.parametrize(
    ("charset", "encoding"), [("gb2312", "gbk"), ("us-ascii", "utf-8"), ("unknown", "utf-8")]
)
def test_unencoded_headers_and_wrong_charsets_are_decoded(parse_content, charset, encoding):
    content = f"Subject: 停车证\r\nContent-Type: text/plain; charset={charset}\r\n\r\n朱镕基路的停车证每年三月续期。"
    assert parse_content("a.eml", content.encode(encoding)).text == "停车证\n\n朱镕基路的停车证每年三月续期。"


@pytest.mark.slow
def test_inline_picture_is_read_once_at_its_position(parse_content):
    message = build_message()
    message.set_content('<p>Before.</p><img src="cid:shot"><p>After.</p>', subtype="html")
    message.add_related(
        serialize_document(render_text_image("Gate code 4471"), "PNG"), "image", "png", cid="<shot>"
    )
    assert parse_content("a.eml", message.as_bytes()).text.endswith("Before.\n\nGate code 4471\n\nAfter.")


@pytest.mark.parametrize("line_ending", [b"\n", b"\r\n", b"\r"])
def test_mailbox_yields_one_section_per_message(parse_content, line_ending):
    messages = [build_message("First", ">From now on, pay.\n\nFrom here, walk."), build_message("Second")]
    content = b"".join(
        b"From - Mon Mar  2 09:00:00 2026\n" + message.as_bytes() + b"\n" for message in messages
    )
    blocks = parse_content("a.mbox", content.replace(b"\n", line_ending)).blocks
    assert [(block.locator.headings, block.text) for block in blocks if block.text.endswith(".")] == [
        (["First"], "From now on, pay."),
        (["First"], "From here, walk."),
        (["Second"], BODY),
    ]


@pytest.mark.parametrize("file_name", ["a.mhtml", "a.doc", "a.xls"])
def test_mhtml_yields_only_page_text(parse_content, file_name):
    text = "The secondary engineer is paged after 12 minutes. " * 3 + "Café."
    message = build_message()
    message.set_content(
        f"<html><title>Rota</title><p>{text}</p></html>", subtype="html", cte="quoted-printable"
    )
    message.add_related("<p>Advertisement</p>", subtype="html")
    document = parse_content(file_name, message.as_bytes())
    assert (document.text, document.metadata.title) == (text, "Rota")


def test_mhtml_workbook_yields_its_frames(parse_content):
    message = build_message()
    message.set_content('<html><frameset><frame src="sheet001.htm"></frameset></html>', subtype="html")
    message.add_related("<table><tr><th>Zone<th>Fee<tr><td>East<td>140</table>", subtype="html")
    assert parse_content("a.xls", message.as_bytes()).blocks[-1].text == "Zone: East | Fee: 140"


@pytest.mark.parametrize(("file_name", "headers"), [("a.html", ""), ("a.eml", "Content-Type: text/html\n\n")])
def test_data_url_picture_is_passed_to_the_picture_reader(parse_content, file_name, headers):
    picture = base64.b64encode(serialize_document(render_text_image("Gate code 4471"), "PNG")).decode()
    images = "".join(f'<img src="data:image/png;base64,{data}">' for data in (picture, "damaged"))
    warnings = parse_content(file_name, f"{headers}<p>See below.</p>{images}", ocr=False).warnings
    assert [warning.code for warning in warnings] == ["OCR_DISABLED", "PICTURE_UNREADABLE"]


def test_html_inside_compressed_rtf_is_the_body(parse_content):
    rtf = compressed_rtf.compress(
        rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset134 SimSun;}}"
        rb"{\*\htmltag64 <p>}\htmlrtf {\b hidden\htmlrtf0 Pay {\*\htmltag84 <s>}25{\*\htmltag92 </s>} \'a332 "
        rb"\u8364?{\f1 \'d4\'aa}\htmlrtf }\htmlrtf0 {\*\mhtmltag84 <b>old}{\*\htmltag72 </p>}}"
    )
    storage = build_outlook_storage("Fees", "Pay 25 32")
    document = parse_content("a.msg", build_compound_file(storage | {"__substg1.0_10090102": rtf}))
    assert (document.text, document.warnings) == ("Fees\n\nPay £32 €元", [])
    document = parse_content("a.msg", build_compound_file(storage | {"__substg1.0_10090102": rtf[:-9]}))
    assert (document.text, len(document.warnings)) == ("Fees\n\nPay 25 32", 1)
