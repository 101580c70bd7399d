"""Evaluates search and answers on labelled questions."""
