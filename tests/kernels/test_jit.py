import numpy as np

from stpme_db.udfs import jit
from stpme_db.udfs.jit import cache


def test_editing_any_kernel_of_a_package_changes_its_cache_folder(tmp_path):
    folders = []
    for text in ("one", "two"):
        (tmp_path / "callee.py").write_text(text)
        folders.append(cache._cache_folder.__wrapped__(tmp_path, "cache"))
    assert folders[0] != folders[1]


def test_a_bound_kernel_keeps_the_types_of_its_own_model():
    def scale(factor, values):
        values[0] *= factor

    scale, values = jit.kernel(scale), np.ones(1)
    for factor in (2, 0.25):
        scaled = jit.bound(scale, factor)
        scaled(values)
        scaled(values)
    assert values[0] == 0.25


def test_a_kernel_compiles_where_no_folder_is_writable(monkeypatch):
    def refuse(_):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(cache, "_Cache", refuse)
    assert jit.kernel(lambda x: x + 1)(1) == 2
