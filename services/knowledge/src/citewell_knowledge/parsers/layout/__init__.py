"""Layout analysis for PDFs and scans: converts positioned text to paragraphs, headings and tables."""
