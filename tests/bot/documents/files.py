"""Folders of documents, for tests."""

from bot.documents.adding import read_folder, store
from bot.documents.folder import survey
from searchlib import DocumentFolder

SITE = "https://example.org/docs"


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read(root):
    return read_folder(root, survey(root), lambda _: None)


async def add(library, root, channel_id, files=(), base_url=SITE):
    reading = read(write(root, dict(files)))
    folder = DocumentFolder(str(root), channel_id, base_url)
    changes = await store(library.documents, folder, reading, lambda _: None)
    await library.sync()
    return changes


def pdf(*pages, bookmarks=(), encrypted=False):
    """Each page is a list of lines, and each bookmark is its words and the index of its page."""
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<</First {first_mark} 0 R>>" if bookmarks else "<<>>",
    ]
    for lines in pages:
        drawn = f"BT /F 12 Tf 14 TL 72 720 Td {' '.join(f'({each}) Tj T*' for each in lines)} ET"
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects += [
            f"<<{page}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    for number, (words, index) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<</Title({words})/Dest[{5 + 2 * index} 0 R/Fit]{following}>>")
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    key = f"<{'ab' * 32}>"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>" if encrypted else ""
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R{lock}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{table}{trailer}".encode()
