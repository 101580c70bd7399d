"""PDF parsing and rendering with PDFium, and the alternative Docling provider."""
