"""Editors and notebooks read the public API's signatures at run time."""

import inspect

import pytest

import tieline
from tieline.common.table import Table


@pytest.mark.parametrize(
    ("function", "returned"),
    [
        (tieline.opf, "ACOPFSolution"),
        (tieline.ask, "Reply"),
        (tieline.Study.plots, "Figure"),
        (Table.to_pandas, "DataFrame"),
    ],
)
def test_a_signature_can_be_read(function, returned):
    assert returned in str(inspect.signature(function))
