import os

import pytest

from bot.documents import folder, pdf
from bot.documents.links import check_base_url, url_of
from bot.errors import UserError
from searchlib import Section
from tests.bot.documents import files
from tests.bot.documents.files import SITE, read, write

GUIDE = """\
---
title: "Café guide"
# not a heading
---
Welcome, *friend*.

# Café guide

## Set-up (Linux) & `pip`

Run `tool <name>` in <folder>, as [the wiki](https://example.org/wiki) says. <!-- draft -->
![logo](https://example.org/logo.png)

```sh
# not a heading either
a || b
```

3. Boil
4. Pour

| Size | Price |
|---|---|
| Große | 3 € |

Notes
-----
<script>track()</script>

First.

## Notes

Second.

### Own {#mine}

Third.

## Closed on Sundays
"""
SET_UP = """\
Run `tool <name>` in <folder>, as the wiki (https://example.org/wiki) says.

```
# not a heading either
a || b
```

3. Boil
4. Pour

Size | Price
Große | 3 €"""
PAGE = """\
<!DOCTYPE html [<!ENTITY secret SYSTEM "secret.txt">]>
<html><head><title>Rules | Club</title><style>p {}</style><script>let a = "<h2>no</h2>"</script>
<body><header>Club</header><nav><h2>Menu</h2><a href="/">Home</a></nav>
<div role="navigation">Next</div>
<article><header><h1 id="top">Rules<a href="#top">¶</a></h1></header>
<p>Be   <b>kind</b> &amp; tidy.<p hidden>Draft</p><p>No dogs.<br>No cats.
<section id="fees"><h2>Fees</h2><ul><li><p>Ten a month</p><li>Free for children</ul></section>
<a name="keys"></a><h2>Keys</h2><pre><code>ask  <b>Ana</b></code></pre>
<h2>Other</h2>Anything else.</article><footer>Copyright</footer>
"""


def sections(tmp_path, name, content):
    reading = read(write(tmp_path, {name: content}))
    assert not reading.problems
    return [(each.heading, each.anchor, text) for each, text in reading.files[name]]


@pytest.mark.parametrize(
    "saved",
    [
        GUIDE.encode(),
        GUIDE.encode("utf-8-sig"),
        GUIDE.replace("\n", "\r\n").encode("utf-16"),
        GUIDE.replace("\n", "\r").encode(),
        GUIDE.replace("---\ntitle:", "+++\ntitle =").replace("heading\n---", "\n+++").encode(),
    ],
    ids=["utf-8", "bom", "notepad", "old mac", "toml"],
)
def test_markdown_is_divided_by_heading_however_it_was_saved(tmp_path, saved):
    assert sections(tmp_path, "guide.MD", saved) == [
        ("Café guide", "", "Welcome, friend."),
        ("Café guide › Set-up (Linux) & pip", "set-up-linux--pip", SET_UP),
        ("Café guide › Notes", "notes", "First."),
        ("Café guide › Notes", "notes-1", "Second."),
        ("Café guide › Notes › Own", "mine", "Third."),
        ("Café guide › Closed on Sundays", "closed-on-sundays", "Closed on Sundays"),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Say coding: latin-1 in a café", "utf-8"),
        ("Yes ✅ no ❌ ┌──┐│▓▒░│ ★☆→←", "utf-8"),
        ("Правила клуба. Взнос платится каждый месяц.", "cp1251"),
        ("Don’t “run” – walk.", "cp1252"),
    ],
)
def test_utf_8_is_never_mistaken_and_older_encodings_are_guessed(tmp_path, text, encoding):
    assert sections(tmp_path, "a.txt", text.encode(encoding)) == [("", "", text)]


def test_a_bare_address_is_given_once_and_a_badge_not_at_all(tmp_path):
    text = f"See <{SITE}>. [![build]({SITE}/badge.svg)]({SITE}/builds)"
    assert sections(tmp_path, "a.md", text) == [("", "", f"See {SITE}.")]


def test_what_a_terminal_left_is_dropped(tmp_path):
    assert sections(tmp_path, "a.md", "\x1b[32mGreen\x1b[0m\0") == [("", "", "Green")]


def test_a_rule_at_the_top_is_no_front_matter_and_anchors_keep_every_script(tmp_path):
    text = "---\nPlain words\n\n---\n# हिन्दी 安装?\nText"
    assert sections(tmp_path, "a.md", text) == [
        ("", "", "Plain words"),
        ("हिन्दी 安装?", "हिन्दी-安装", "Text"),
    ]


def test_html_loses_its_frame_and_keeps_its_own_anchors(tmp_path):
    found = sections(tmp_path, "rules.html", PAGE)
    assert [each for each in found if each[0]] == [
        ("Rules", "top", "Be kind & tidy.\n\nNo dogs.\nNo cats."),
        ("Rules › Fees", "fees", "- Ten a month\n\n- Free for children"),
        ("Rules › Keys", "keys", "```\nask  Ana\n```"),
        ("Rules › Other", "", "Anything else."),
    ]
    assert len(found) == 4


def test_unclosed_tags_may_nest_deeply(tmp_path):
    found = sections(tmp_path, "a.html", "<title>Old</title>" + "<font><p>word" * 3000)
    assert {heading for heading, _, _ in found} == {"Old"}
    assert all(len(text) <= folder.SECTION_CHARS for _, _, text in found)
    assert sum(text.count("word") for _, _, text in found) >= 3000


def test_a_pdf_is_divided_by_page_and_bookmark(tmp_path):
    pages = ["Preface", "Safety", "Wear goggles."], [], ["Tie hair back.", "2 Fees", "Ten a month."]
    assert sections(
        tmp_path, "a.pdf", files.pdf(*pages, bookmarks=[("Safety", 0), ("Fees", 2)])
    ) == [
        ("", "page=1", "Preface"),
        ("Safety", "page=1", "Wear goggles."),
        ("Safety", "page=3", "Tie hair back."),
        ("Fees", "page=3", "Ten a month."),
    ]


def test_each_bad_file_is_named_and_stops_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    outside = write(tmp_path / "outside", {"secret.md": "Secret"})
    root = write(
        tmp_path / "docs",
        {
            "good (1) #2.txt": "# Plain\r\ntext",
            "empty.md": "",
            "scan.pdf": files.pdf([]),
            "locked.pdf": files.pdf(["Secret"], encrypted=True),
            "long.pdf": files.pdf(["a"], ["b"], ["c"]),
            "cut.pdf": b"%PDF-1.4",
            "binary.txt": bytes(range(256)) * 8,
            "large.html": b" " * (folder.MAX_TEXT_MB * 1_000_000 + 1),
            "wordy.txt": "word " * 200_001,
            ".git/HEAD.md": "Hidden",
            "._good.txt": "Hidden",
            "node_modules/a/README.md": "Hidden",
            "logo.png": b"",
        },
    )
    (root / "link.md").symlink_to(outside / "secret.md")
    (root / "inward.md").symlink_to(root / ".git/HEAD.md")
    (root / "linked").symlink_to(outside)
    (root / "broken.md").symlink_to(root / "nowhere.md")
    os.mkfifo(root / "pipe.md")

    reading = read(root)

    assert reading.files == {"good (1) #2.txt": [(Section("good (1) #2.txt"), "# Plain\ntext")]}
    assert {name: problem.split(";")[0] for name, problem in reading.problems.items()} == {
        "empty.md": "has no text",
        "scan.pdf": "has no text",
        "locked.pdf": "is encrypted",
        "long.pdf": "has more than 2 pages",
        "cut.pdf": "is damaged, or is not a PDF",
        "binary.txt": "is not text, or is in an unknown encoding",
        "large.html": "is larger than 5 MB",
        "wordy.txt": "has more than 1,000,000 characters of text",
        "link.md": "is a link out of the folder",
        "inward.md": "is a link out of the folder",
        "linked": "is a link out of the folder",
        "broken.md": "cannot be read (No such file or directory)",
        "pipe.md": "is not an ordinary file",
    }


@pytest.mark.parametrize(
    ("file", "anchor", "base_url", "expected"),
    [
        ("a/b.md", "set-up", f"{SITE}/", "a/b.md#set-up"),
        ("a (1) #2>.html", "é)", SITE, "a%20%281%29%20%232%3E.html#%C3%A9%29"),
        ("a.pdf", "page=3", f"{SITE}/{{page}}/", "a.pdf#page=3"),
        ("a/b.md", "c", f"{SITE}/{{page}}/", "a/b/#c"),
        ("a/b.md", "", f"{SITE}/{{page}}.html", "a/b.html"),
        ("a/index.md", "c", f"{SITE}/{{page}}/", "a/#c"),
        ("a.md", "c" * 1000, SITE, "a.md"),
    ],
    ids=range(7),
)
def test_links(file, anchor, base_url, expected):
    check_base_url(base_url)
    assert url_of(Section(file, "", anchor), base_url) == f"{SITE}/{expected}"


@pytest.mark.parametrize(
    "base_url",
    ["example.org", "file:///a", "https://me:pw@example.org", f"{SITE}?a=", "https://a>b"],
)
def test_a_base_url_that_cannot_work_is_refused(base_url):
    with pytest.raises(UserError, match="must look like"):
        check_base_url(base_url)
