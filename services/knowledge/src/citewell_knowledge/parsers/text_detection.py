"""A test for text in a picture that takes milliseconds, so that photos and logos do not need OCR."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

_MIN_EDGE_CONTRAST = 48
_MIN_LINE_PIXELS = 6
# The total length of text, in line heights, below which a picture is a logo. It is about ten Latin letters.
_MIN_TEXT_LENGTH = 6
_MIN_SCALED_WIDTH = 200
# A picture with no longer side is usually a logo or a sticker, so it needs more text: a few words.
_MAX_SMALL_PICTURE_PIXELS = 320
_MIN_SMALL_PICTURE_TEXT_LENGTH = 10


def has_text_lines(image: Image) -> bool:
    """Return whether `image` has horizontal runs of dense, sharp edges on a plain background."""
    pixels = np.asarray(image.convert("L"))
    is_small = max(image.size) <= _MAX_SMALL_PICTURE_PIXELS
    min_length = _MIN_SMALL_PICTURE_TEXT_LENGTH if is_small else _MIN_TEXT_LENGTH
    # The letters of large text merge into lines only at a smaller scale.
    while _measure_text_length(pixels) < min_length:
        if pixels.shape[1] < 2 * _MIN_SCALED_WIDTH or pixels.shape[0] < 2 * _MIN_LINE_PIXELS:
            return False
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return True


def _measure_text_length(pixels: NDArray[np.uint8]) -> float:
    """Return the sum of the aspect ratios of the regions that look like a word or a line of text."""
    # Differences along x ignore underlines and horizontal table borders.
    gradient = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))
    edges = (gradient > _MIN_EDGE_CONTRAST).astype(np.uint8)
    runs = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))
    # Opening removes vertical borders, which would connect the lines.
    runs = cv2.morphologyEx(runs, cv2.MORPH_OPEN, np.ones((1, 7), np.uint8))
    # Labeling is the slowest step, and a photograph often has no runs.
    if not cv2.countNonZero(runs):
        return 0
    _, _, statistics, _ = cv2.connectedComponentsWithStats(runs, connectivity=4)
    length = 0.0
    for left, top, width, height, area in statistics[1:][statistics[1:, 3] >= _MIN_LINE_PIXELS].tolist():
        if width < 1.5 * height or area < 0.45 * width * height:
            continue
        rows = [max(top - 2, 0), min(top + height + 1, len(pixels) - 1)]
        background = pixels[rows, left : left + width]
        if background.std(axis=1).min() < 0.2 * pixels[top : top + height, left : left + width].std():
            length += width / height
    return length
