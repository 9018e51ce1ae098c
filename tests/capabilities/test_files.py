import os

import pytest

from tieline.capabilities.files import Files
from tieline.common.errors import InputError


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "work").mkdir()
    (tmp_path / "work-other").mkdir()
    (root / "link").symlink_to(tmp_path)
    (root / "dangling.csv").symlink_to(tmp_path / "new.csv")
    return root


def write(files, name, study=None):
    files.write(name, lambda path: path.write_text("new"), study)


@pytest.mark.parametrize(
    "name", ["../x.csv", "../work-other/x.csv", "link/x.csv", "dangling.csv", "{}/x.csv", "~/x.csv"]
)
def test_no_path_leads_out_of_the_root(root, name, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    with pytest.raises(InputError, match="outside the working folder"):
        write(Files(root), name.format(root.parent))
    assert sorted(path.name for path in root.parent.iterdir()) == ["work", "work-other"]


def test_paths_within_the_root_are_taken_however_they_are_spelt(root):
    for name in ("x.m", "./sub/../x.m", root / "x.m", "link/work/x.m"):
        assert Files(root).path(name) == root / "x.m"


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000, "no/folder.csv", "loop", "pipe"])
def test_a_name_that_cannot_be_written_is_bad_input(root, name):
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    with pytest.raises(InputError):
        write(Files(root), name)


def test_a_file_is_replaced_only_where_allowed_and_the_study_never(root):
    (path := root / "x.csv").write_text("old")
    with pytest.raises(InputError, match="exists already"):
        write(Files(overwrite=False), path)
    with pytest.raises(InputError, match="the study itself"):
        write(Files(), root / "link/work/x.csv", study=path)
    write(Files(discard_output=True), path)
    assert path.read_text() == "old"


def test_replacing_keeps_the_files_mode_and_links_to_it(root):
    (path := root / "x.csv").write_text("old")
    path.chmod(0o600)
    (root / "alias.csv").symlink_to(path)
    write(Files(), root / "alias.csv")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_other(tmp_path):
    def fail(draft):
        draft.write_text("ha")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "x.csv").write_text("old")
    with pytest.raises(InputError, match="No space left"):
        Files().write(path, fail, None)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("x.csv", "old")]
