"""Extracts the text of pictures that are embedded in a document. All parsers use `PictureReader`."""

import base64
import hashlib
import io
import re
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from PIL import Image, ImageOps

from citewell_knowledge.parsers import limits, ocr
from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields
from citewell_knowledge.parsers.errors import OcrRequired
from citewell_knowledge.parsers.layout.assembly import add_picture_text
from citewell_knowledge.parsers.options import ParseOptions

# Callers check `limits.PIXEL_LIMIT` instead, which reports a specific error code.
Image.MAX_IMAGE_PIXELS = None

# Pillow decodes some other formats, such as EPS, by running an external program.
_RASTER_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "DIB", "TIFF", "WEBP", "JPEG2000")
# A picture that fits in this (width, height) is an icon or a logo.
_MAX_LOGO_PIXELS = (128, 128)
_MAX_LOGO_POINTS = (150, 72)
# The length of the longer side of an image for a vision model.
VISION_IMAGE_PIXELS = 1280

Size = tuple[float, float]


def is_logo_size(size_points: Size) -> bool:
    return _fits_within(size_points, _MAX_LOGO_POINTS)


class PictureReader:
    """Adds the text of one document's pictures to `builder`, in the order of the calls."""

    def __init__(self, builder: DocumentBuilder, options: ParseOptions) -> None:
        self._builder = builder
        self._options = options
        self._digests: set[bytes] = set()

    def add_picture(
        self,
        content: bytes,
        locator: LocatorFields,
        size_points: Size | None = None,
        decode_image: Callable[[], Image.Image] | None = None,
    ) -> None:
        """Add the text of the image file `content` at `locator`, or a warning if it cannot be read.

        Logos, repeated pictures and pictures without text are skipped. `size_points` is the displayed size.
        With `decode_image`, `content` only identifies the picture. Raise `OcrRequired` if OCR is deferred.
        """
        if size_points and is_logo_size(size_points):
            return
        digest = hashlib.sha256(content).digest()
        if digest in self._digests:
            return
        self._digests.add(digest)
        locator = self._builder.complete_locator(locator)
        try:
            image = decode_image() if decode_image else _decode_file(content)
        except (OSError, ValueError, SyntaxError, EOFError):
            detail = "A picture is damaged, too large or in an unsupported format. Insert it as PNG or JPEG."
            self._builder.add_warning("PICTURE_UNREADABLE", detail, locator)
            return
        if not _fits_within(image.size, _MAX_LOGO_PIXELS):
            self._add_text(image, locator)
            self.request_description(lambda: image, locator)

    def add_data_url(self, source: str) -> None:
        """Add the picture in the `src` attribute `source`, if it is a data URL of a raster image."""
        header, _, payload = source.partition(",")
        if not header.strip().lower().startswith("data:") or "svg" in header:
            return
        content = unquote_to_bytes(payload)
        if header.endswith("base64"):
            digits = re.sub(rb"[^A-Za-z0-9+/]", b"", content)
            # Browsers accept missing padding.
            content = base64.b64decode(digits + b"A" * (-len(digits) % 4))
        self.add_picture(content, {})

    def request_description(self, load_image: Callable[[], Image.Image], locator: LocatorFields) -> None:
        """Have the import describe a picture, if the knowledge base has a vision model."""
        if not self._options.vision_instance_id:
            return
        # Model calls are as slow as OCR, so they use its queue.
        if self._options.defer_ocr:
            raise OcrRequired
        image, jpeg = load_image().convert("RGB"), io.BytesIO()
        image.thumbnail((VISION_IMAGE_PIXELS, VISION_IMAGE_PIXELS))
        image.save(jpeg, "JPEG", quality=85)
        self._builder.request_description(base64.b64encode(jpeg.getvalue()).decode(), locator)

    def _add_text(self, image: Image.Image, locator: LocatorFields) -> None:
        from citewell_knowledge.parsers.text_detection import has_text_lines

        image.thumbnail((ocr.MAX_IMAGE_PIXELS, ocr.MAX_IMAGE_PIXELS), Image.Resampling.BOX)
        if not has_text_lines(image):
            return
        if not self._options.ocr:
            detail = "The text in a picture requires OCR, which is disabled. Enable it and reparse the file."
            self._builder.add_warning("OCR_DISABLED", detail, locator)
            return
        ocr.require_ocr(self._options, "A picture")
        if spans := ocr.recognize_text(image):
            add_picture_text(self._builder, spans, locator)


def normalize_image(image: Image.Image) -> Image.Image:
    """Return `image` upright and on white. Dropping its alpha channel could leave dark text on black."""
    image = ImageOps.exif_transpose(image)
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _decode_file(content: bytes) -> Image.Image:
    with Image.open(io.BytesIO(content), formats=_RASTER_FORMATS) as image:
        if image.width * image.height > limits.PIXEL_LIMIT.maximum:
            raise ValueError("the image exceeds PIXEL_LIMIT")
        # A JPEG decodes several times faster at a reduced scale.
        image.draft("RGB", (ocr.MAX_IMAGE_PIXELS // 2, ocr.MAX_IMAGE_PIXELS // 2))
        return normalize_image(image).convert("RGB")


def _fits_within(size: Size, max_size: Size) -> bool:
    return size[0] <= max_size[0] and size[1] <= max_size[1]
