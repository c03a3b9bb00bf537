import numba

from stpme_db.udfs import jit


def test_editing_any_kernel_of_a_package_changes_its_cache_folder(tmp_path):
    folders = []
    for text in ("one", "two"):
        (tmp_path / "callee.py").write_text(text)
        folders.append(jit._cache_folder.__wrapped__(tmp_path, "cache"))
    assert folders[0] != folders[1]


def test_a_kernel_compiles_where_no_folder_is_writable(monkeypatch):
    def refuse(_):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert jit.kernel(lambda x: x + 1)(1) == 2
