import json
import os
import zipfile

import pytest

from bot.mirror.exports.loader import Loader
from bot.mirror.exports.reader import read_messages
from tests.fakes.exports import START, export, message, write

APPLE_DOUBLE = b"\0\x05\x16\x07\0\x02\0\0Mac OS X"


def saying(text, **fields):
    return export([message(1, text)], **fields)


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return path


def survey(*paths):
    """The texts that would be imported, the problems, and what was passed over."""
    problems = []
    loader = Loader(problems.append)
    exports = loader.survey(paths, START)
    texts = [each.text for found in exports for each in read_messages(found, lambda _: None)]
    return sorted(texts), problems, "\n".join(loader.finder.passed_over())


@pytest.mark.parametrize("as_zip", [False, True], ids=["folder", "zip"])
def test_exports_are_read_under_any_name_and_the_rest_is_counted(tmp_path, as_zip):
    wanted = [".NET - a [1].json", ".NET/b.json", "Shared_Files/c.json", "deep/er/D [part 2].JSON"]
    files = {name: json.dumps(saying(name)).encode() for name in wanted} | {
        "e.json_Files/upload.json": json.dumps(saying("a member's upload")).encode(),
        "__MACOSX/deep/._b.json": APPLE_DOUBLE,
        "._old.zip": APPLE_DOUBLE,
        ".vscode/settings.json": b'{"editor.tabSize": 2}',
        ".DS_Store": b"",
        "notes.txt": b"to do",
        "f.csv": b"AuthorID,Author",
    }
    root = tmp_path / "in"
    if as_zip:
        zipped(root, files)
    else:
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
    texts, [problem], passed = survey(root)
    assert texts == wanted
    assert problem.startswith(f"{root / 'f.csv'} is DiscordChatExporter's CSV")
    assert "not exports: 5, such as" in passed
    assert f"media: 1, such as {root / 'e.json_Files'}" in passed


def test_links_are_followed_once_and_never_upwards(tmp_path):
    root = write(tmp_path / "in/a.json", saying("here")).parent
    linked = write(tmp_path / "other disk/b.json", saying("linked")).parent
    write(tmp_path / "beside.json", saying("not asked for"))
    links = {"b": linked, "again": linked, "c.json": root / "a.json", "self": root, "up": tmp_path}
    for name, target in links.items():
        (root / name).symlink_to(target)
    (linked / "back").symlink_to(root)
    texts, problems, passed = survey(root, linked, root / "a.json")
    assert (texts, problems) == (["here", "linked"], [])
    assert "link back to a folder above: 7," in passed


def test_what_cannot_be_opened_is_named_and_stops_nothing(tmp_path):
    write(tmp_path / "z.json", saying("kept"))
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "unplugged").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.json")
    (tmp_path / "x.tar.gz").write_bytes(b"\x1f\x8b\x08")
    texts, problems, _ = survey(tmp_path)
    assert texts == ["kept"]
    causes = ["leads nowhere", "not an ordinary file", "leads nowhere", "other than a zip"]
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))


def test_zips_in_a_folder_are_read_whatever_their_entries_are_called(tmp_path):
    zipped(tmp_path / "a.ZIP", {"../../a.json": saying("a"), "/b.json": saying("b")})
    windows = {"x\\c.json": saying("c"), "x\\c.json_Files\\up.json": saying("upload")}
    zipped(tmp_path / "b.zip", windows, zipfile.ZIP_STORED)
    zipped(tmp_path / "pictures.zip", {"cat.png": b""})
    assert survey(tmp_path)[:2] == (["a", "b", "c"], [])
    assert "holds no export" in survey(tmp_path / "pictures.zip")[1][0]


def test_a_garbled_file_in_a_zip_gives_no_words_and_costs_no_other(tmp_path):
    long = export([message(n, "sow in May") for n in range(1, 999)])
    inner = zipped(tmp_path / "inner", {"c.json": saying("nested")}).read_bytes()
    files = {"a.json": long, "b.json": saying("kept"), "inner.zip": inner}
    path = zipped(tmp_path / "a.zip", files, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"May", b"Mar", 1))
    texts, [garbled, nested], _ = survey(path)
    assert texts == ["kept"]
    assert "a.zip/a.json is damaged" in garbled
    assert "inner.zip is a zip inside a zip" in nested


def test_a_zip_whose_list_hides_a_file_is_damaged(tmp_path):
    path = zipped(tmp_path / "a.zip", {"a.json": saying("a"), "b.json": saying("b")})
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\x01\x02") + 32] = 255  # the length of the first entry's comment
    path.write_bytes(data)
    assert "is a zip that is damaged" in survey(path)[1][0]


def with_password(data):
    flags = data.index(b"PK\x01\x02") + 8
    return data[:flags] + b"\x01" + data[flags + 1 :]


@pytest.mark.parametrize(
    ("padding", "method", "change", "words"),
    [
        (0, zipfile.ZIP_DEFLATED, lambda data: data[:-30], "damaged or cut off"),
        (0, zipfile.ZIP_DEFLATED, with_password, "password"),
        (0, zipfile.ZIP_BZIP2, bytes, "other than Deflate"),
        (17 * 2**20, zipfile.ZIP_DEFLATED, bytes, "17 MB, over the limit of 200 times"),
    ],
    ids=["cut", "password", "bzip2", "bomb"],
)
def test_a_zip_past_the_limits_is_refused_with_its_cause(tmp_path, padding, method, change, words):
    path = zipped(tmp_path / "a.zip", {"a.json": json.dumps(saying("a")) + " " * padding}, method)
    path.write_bytes(change(path.read_bytes()))
    texts, [problem], _ = survey(path)
    assert texts == []
    assert words in problem
