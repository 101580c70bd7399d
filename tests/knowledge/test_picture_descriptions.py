"""Descriptions of charts by the knowledge base's vision model."""

from reportlab.lib.utils import ImageReader

from tests.support.documents import build_pdf, draw_lines, render_text_image
from tests.support.knowledge_base import KnowledgeBaseClient
from tests.support.provider import Fault, ScriptedProvider


def draw_chart_page(canvas):
    draw_lines(canvas, ["Sales by quarter are shown below."])
    for index, height in enumerate((40, 70, 110)):
        canvas.rect(80 + 50 * index, 500, 30, height, fill=1)


def draw_picture_page(canvas):
    draw_lines(canvas, ["The guest network has these settings."])
    canvas.drawImage(ImageReader(render_text_image("Proxy port: 8471")), 72, 500, 450, 150)


def list_warnings(file):
    return [(warning["code"], warning["locator"]) for warning in file["warnings"]]


def test_vision_model_describes_charts_and_its_failure_is_a_warning(stack, admin):
    knowledge_base = KnowledgeBaseClient(stack, admin)
    content = build_pdf(["The cover page."], draw_chart_page, draw_picture_page)
    with ScriptedProvider() as provider:
        changes = {"visionInstanceId": provider.register_instance(admin, "CHAT", maxRetries=0), "ocr": False}
        revision = knowledge_base.get_json("settings-context")["revision"]
        knowledge_base.request_json("PUT", "settings-if-unchanged", baseRevision=revision, changes=changes)
        provider.replies += ["Sales rise in every quarter. The third is the highest.", "NONE"]
        file = knowledge_base.import_file("a.pdf", content)
        assert knowledge_base.get_json(f"files/{file['id']}/text")["text"].split("\n\n")[1:] == [
            "Sales by quarter are shown below.",
            "Model-written description: Sales rise in every quarter.",
            "Model-written description: The third is the highest.",
            "The guest network has these settings.",
        ]
        assert list_warnings(file) == [("OCR_DISABLED", {"pages": [3, 3]})]
        image_part = provider.calls[-1].body["messages"][0]["content"][1]
        assert image_part["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")

        provider.fault = lambda request: Fault(400)
        file = knowledge_base.import_file("b.pdf", build_pdf(draw_chart_page))
        assert list_warnings(file) == [("PICTURE_NOT_DESCRIBED", {"pages": [1, 1]})]
