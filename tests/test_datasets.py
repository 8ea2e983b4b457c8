"""The loader, against a local server and against the real files."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_gamlr.datasets import BOOK_FILES, _book, fetch_book_data, fetch_book_file

CONTENT = b'"id",size,"kind"\r1,2.5,"None"\r2,NA,""\r3,4,NA\r'


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a local server offers as "oj". The cache is tmp_path / "new" / "cache"."""
    file = tmp_path / "site" / "folder" / "OJ.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(_book, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        entry = _book.BookFile("folder/OJ.csv", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(BOOK_FILES, "oj", entry)
        monkeypatch.setenv("SKLEARN_GAMLR_DATA", str(tmp_path / "new" / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_downloads_once_and_then_reads_the_cache(served, tmp_path):
    path = fetch_book_file("oj")
    assert path == tmp_path / "new" / "cache" / "OJ.csv"
    assert path.read_bytes() == CONTENT
    served.unlink()
    path.parent.chmod(0o555)
    written = path.parent.stat().st_mtime_ns
    assert fetch_book_file("OJ.csv") == path
    assert path.parent.stat().st_mtime_ns == written


def test_a_damaged_cache_is_replaced(served):
    fetch_book_file("oj").write_bytes(CONTENT[:10])
    with pytest.warns(UserWarning, match="SHA256"):
        assert fetch_book_file("oj").read_bytes() == served.read_bytes()


def test_a_wrong_download_is_refused_and_not_kept(served, tmp_path):
    served.write_bytes(b"other")
    with pytest.raises(OSError, match=r"SHA256.*SKLEARN_GAMLR_DATA"):
        fetch_book_file("oj")
    assert not list((tmp_path / "new" / "cache").iterdir())


def test_unknown_name():
    with pytest.raises(ValueError, match=r"no data set 'iris'. Choose from airline"):
        fetch_book_file("iris")


@pytest.mark.usefixtures("served")
def test_only_NA_is_missing():
    data = fetch_book_data("oj")
    assert data["id"].dtype == np.int64
    assert_array_equal(data["size"], [2.5, np.nan, 4])
    assert data["kind"].tolist() == ["None", "", None]
    assert fetch_book_data("oj", backend="pandas").isna().sum().tolist() == [0, 1, 1]
    assert fetch_book_data("oj", backend="polars").null_count().row(0) == (0, 1, 1)


@pytest.mark.parametrize("name", BOOK_FILES)
def test_real_files_match_pandas(book_folder, name):
    file = fetch_book_file(name, data_home=book_folder)
    expected = pd.read_csv(file, keep_default_na=False, na_values=["NA"])
    frame = fetch_book_data(name, backend="pandas", data_home=book_folder)
    pd.testing.assert_frame_equal(frame.fillna(np.nan), expected, check_dtype=False)
    assert fetch_book_data(name, backend="polars", data_home=book_folder).shape == expected.shape
