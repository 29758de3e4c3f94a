from foodgauge.files.folders import photos_in


def test_a_linked_folder_that_is_left_out_is_named(tmp_path, caplog):
    for name in ("lot/a.jpg", "elsewhere/b.jpg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (link := tmp_path / "lot" / "more").symlink_to(tmp_path / "elsewhere")
    assert [path.name for path in photos_in(tmp_path / "lot")] == ["a.jpg"]
    assert f"{link} is a link, and was left out" in caplog.text
    assert [path.name for path in photos_in(link)] == ["b.jpg"]
