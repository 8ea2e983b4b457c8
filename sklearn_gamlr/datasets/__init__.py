"""The data sets of Taddy, Hendrix and Harding's *Modern Business Analytics*."""

from ._book import BOOK_FILES, fetch_book_data, fetch_book_file

__all__ = ["BOOK_FILES", "fetch_book_data", "fetch_book_file"]
