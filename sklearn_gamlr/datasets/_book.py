"""Download, cache and read the book's CSV files."""

import csv
import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import fetch_file, get_data_home

BASE_URL = "https://raw.githubusercontent.com/TaddyLab/MBA/b3ec1f85bb0b9a693235103a0c032da591382be7"


class BookFile(NamedTuple):
    path: str
    sha256: str


BOOK_FILES = {
    "airline": BookFile(
        "1regression/airline.csv",
        "d96ea5d6452c00ac9c451aa69e5f5ce06f3e17db1fd0651deb87cc05b0acaf47",
    ),
    "ames": BookFile(
        "3regularization/AmesHousing.csv",
        "7167f6dd18c20c6c613e41cedf7bc4697d45e8afefef422a462e66d284b551d6",
    ),
    "calcensus": BookFile(
        "1regression/CalCensus.csv",
        "7c4e41cf86089c5c6b2815f760379048e6001ceb547ae1ecc858aa170772f91d",
    ),
    "dja": BookFile(
        "1regression/dja.csv",
        "099b3ebaf8c0cb2e23141d71512abdea1b4a2d01aed03fe86836132c8d2fc7ae",
    ),
    "hass": BookFile(
        "1regression/Hass.csv",
        "9f4d7471bd7514b463f8240abc667d6b2c67db485b51ce8066501432a532575e",
    ),
    "oj": BookFile(
        "1regression/OJ.csv",
        "e4a91898d0aabe568ba092cc865b9d4fb961e4b04792d13a11d5eb9e3f287bc7",
    ),
    "semiconductor": BookFile(
        "3regularization/semiconductor.csv",
        "fc65ecb63af73a8687a809026637a05a439e1806eec5fc1e0f37151133acd75d",
    ),
    "spam": BookFile(
        "1regression/Spam.csv",
        "7a10793d7ece2430477616c034cc9c04f00377a2d9f168de01a0d12fd9cef836",
    ),
    "telemarketing": BookFile(
        "3regularization/telemarketing.csv",
        "d8c50661e9bc440c717f9e4abecfe398deac64eb3db7a192bf2bfcd2caff272e",
    ),
}


def fetch_book_file(name: str, *, data_home: str | os.PathLike[str] | None = None) -> Path:
    """Return the path of one of the book's CSV files, downloading it if need be.

    A cached file whose checksum is right is used as it is, so the folder may be read-only.

    Parameters
    ----------
    name : str
        A key of ``BOOK_FILES``, such as "ames", or the file's name, such as "AmesHousing.csv".
    data_home : path-like, default=None
        The cache folder. By default the ``SKLEARN_GAMLR_DATA`` environment variable, or else
        ``sklearn_gamlr`` inside scikit-learn's data folder.

    Returns
    -------
    path : pathlib.Path
    """
    file = _find(name)
    folder = data_home or os.environ.get("SKLEARN_GAMLR_DATA")
    folder = Path(folder).expanduser() if folder else Path(get_data_home(), "sklearn_gamlr")
    url = f"{BASE_URL}/{file.path}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return fetch_file(url, folder, Path(file.path).name, file.sha256)
    except OSError as error:
        raise OSError(
            f"Could not fetch {url} into {folder}: {error}. Put the file there yourself, or set "
            "SKLEARN_GAMLR_DATA to a folder that holds it or can be written to."
        ) from error


def fetch_book_data(
    name: str,
    *,
    backend: Literal["pandas", "polars"] | None = None,
    data_home: str | os.PathLike[str] | None = None,
) -> Any:
    """Read one of the book's data sets, downloading it if need be.

    Only "NA" is missing, as in R: "None" and the empty string are levels in the Ames data.

    Parameters
    ----------
    name : str
        A key of ``BOOK_FILES``, such as "ames", or the file's name, such as "AmesHousing.csv".
    backend : {"pandas", "polars"}, default=None
        The library whose data frame to return. It must be installed.
    data_home : path-like, default=None
        The cache folder; see :func:`fetch_book_file`.

    Returns
    -------
    data : dict or data frame
        By default a dict of arrays, by column name. Numbers are int64, or float64 with NaN
        for gaps; text is an object array with None for gaps.
    """
    with fetch_book_file(name, data_home=data_home).open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.reader(file) if row]
    data = {header: _parse(cells) for header, *cells in zip(*rows, strict=True)}
    if backend is None:
        return data
    lists = {
        header: [value if value == value else None for value in column.tolist()]
        for header, column in data.items()
    }
    return nw.from_dict(lists, backend=backend).to_native()


def _find(name: str) -> BookFile:
    for key, file in BOOK_FILES.items():
        path = Path(file.path.lower())
        if str(name).lower() in (key, path.name, path.stem):
            return file
    raise ValueError(f"The book has no data set {name!r}. Choose from {', '.join(BOOK_FILES)}.")


def _parse(cells: list[str]) -> NDArray[Any]:
    values = np.array([None if cell == "NA" else cell for cell in cells], dtype=object)
    for dtype in (np.int64, np.float64):
        try:
            return values.astype(dtype)
        except (TypeError, ValueError):
            continue
    return values
