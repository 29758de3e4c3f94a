import openpyxl
import pytest

from foodgauge import InputError
from foodgauge.files.folders import PhotoFinder
from foodgauge.files.names import key
from foodgauge.files.sheets import read_sheets


def read(path, **options):
    return read_sheets(path, lambda cell: key(cell) == "mass_g", **options)


def sheet_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.csv").write_bytes(text.encode(encoding))
    (sheet,) = read(tmp_path / "s.csv")
    return sheet


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id,grade,mass_g\n007,None,12.5\n1E3,Süß,1250\n",
        "Trial of 3 May;;\r\n;;\r\nid;grade;mass_g\r\n007;None;12,5\r\n;;\r\n\r\n1E3;Süß;1.250\r\n",
        "sep=;\nID ; Grade ; Mass (g)\n007;None;12,5 g\n1E3;Süß;1 250 g\nTotal;;1262,5\n",
        'id\tgrade\tmass_g\t\r\t\tg\t\r="007"\tNone\t12.5\t\r1E3\tSüß\t1,250.0\t\r',
        '# scale 2\n"id","grade","mass_g"\n"007","None","12,5"\n"1E3","Süß","1250"',
    ],
    ids=["clean", "title and empty rows", "units and a total", "tabs", "quoted"],
)
def test_a_sheet_is_read_as_the_person_meant_it(tmp_path, text, encoding):
    sheet = sheet_of(tmp_path, text, encoding)
    assert sheet.values(sheet.require("id")) == ["007", "1E3"]
    assert sheet.values(sheet.require("grade")) == ["None", "Süß"]
    assert sheet.numbers("mass_g") == [12.5, 1250]


def test_every_tab_with_the_table_is_read_and_notes_are_not(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Weighed on the second balance"])
    for name, mass in (("May", 12.5), ("June", "13,5")):
        tab = book.create_sheet(name)
        for row in (["Radishes"], [], [None, "id", "mass_g"], [None, "007", mass]):
            tab.append(row)
    book.save(tmp_path / "b.xlsx")
    sheets = read(tmp_path / "b.xlsx")
    assert [(s.tab, s.texts("id"), s.numbers("mass_g")) for s in sheets] == [
        ("May", ["007"], [12.5]),
        ("June", ["007"], [13.5]),
    ]
    assert sheets[1].place(0).endswith("tab 'June', row 4")
    assert [sheet.tab for sheet in read(tmp_path / "b.xlsx", tab="june")] == ["June"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;mass_g\na;1,250\nb;2,500\n", r"row 2, column 'mass_g': '1,250' could be 1\.250 or 1250"),
        ("id,mass_g\na,12\nb,l3\n", r"row 3, column 'mass_g': 'l3' is not a number"),
        ("id,mass_g\na,12 g\nb,0.5 kg\n", "row 3.*mixes the units g and kg"),
        ("id,mass_g\na,12,5\n", "row 2 has more cells than the header"),
        ("id,mass_g,mass_g\na,1,2\n", "more than one column 'mass_g'"),
        ("id,mas_g\na,1\n", "no column 'mass_g'. Did you mean 'mas_g'"),
        ("id,mass_g\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_doubt_is_a_message_that_names_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"s\.csv.*{message}"):
        sheet_of(tmp_path, text).numbers("mass_g")


def test_digits_of_other_scripts_keep_their_values(tmp_path):
    """Persian, Arabic with its own decimal mark, Devanagari and Thai."""
    cells = "\u06f4\u06f5.\u06f5", "\u0661\u0662\u066b\u0665", "\u0967\u0968", "\u0e59\u0e50"
    sheet = sheet_of(tmp_path, "id,mass_g\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert sheet.numbers("mass_g") == [45.5, 12.5, 12, 90]


def test_blanks_are_no_zeros(tmp_path):
    assert sheet_of(tmp_path, "id,mass_g\na,\nb,n/a\nc,-\nd,0\n").numbers("mass_g") == [None, None, None, 0]


def test_a_stray_cell_far_away_is_refused_before_it_takes_all_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "mass_g", 1
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="past the limits"):
        read(tmp_path / "b.xlsx")


def test_too_many_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="1,048,576 rows"):
        sheet_of(tmp_path, "mass_g\n" + "1\n" * 1_100_000)


def finder_for(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return PhotoFinder(folder)


@pytest.mark.parametrize(
    "typed", ["img_1.jpg", "IMG_1", "photos\\img_1.jpg", "photos/IMG_1.jpeg", "C:\\Users\\lab\\photos\\IMG_1.JPG"]
)
def test_a_photo_is_found_as_people_type_it(tmp_path, typed):
    finder = finder_for(tmp_path, "photos/IMG_1.JPG", "photos/IMG_10.JPG")
    assert finder.find(typed, "row 2").samefile(tmp_path / "photos" / "IMG_1.JPG")
    assert finder.find("other/IMG_1.JPG", "row 2") is None


def test_two_candidates_are_both_named(tmp_path):
    with pytest.raises(InputError, match=r"row 2: 'IMG_1' could be .*may.IMG_1\.png or .*photos.IMG_1\.JPG"):
        finder_for(tmp_path, "photos/IMG_1.JPG", "may/IMG_1.png").find("IMG_1", "row 2")


@pytest.mark.parametrize("word", ["馈歌淮鞠" * 30, "Ø", "très mûr", "µ§¶¤" * 20])
def test_utf_8_stays_so_whatever_its_words(tmp_path, word):
    (tmp_path / "s.csv").write_bytes(f"name,mass_g\n{word},1\n".encode())
    assert read_sheets(tmp_path / "s.csv", "name".__eq__)[0].texts("name") == [word]
