"""The text of Word and OpenDocument files, and the archives that hold them."""

import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from wordurn._corpus import limits

# Deleted text, field codes, comments, and the second copy that Word keeps of a text box.
_UNSEEN = {
    "del", "moveFrom", "instrText", "Fallback", "pPr", "rPr", "rt", "posOffset", "align",
    "tracked-changes", "annotation", "note-citation", "binary-data", "hidden-text",
}  # fmt: skip
_SPACING = {
    "p": "\n\n", "h": "\n\n", "br": "\n", "cr": "\n", "line-break": "\n", "tab": " ", "s": " ",
    "noBreakHyphen": "-", "note": " ",
}  # fmt: skip


def open_archive(path: Path) -> zipfile.ZipFile:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.require_expansion(unpacked, path.stat().st_size, str(path))
    return zipfile.ZipFile(path)


def attribute(element: Element, name: str) -> str | None:
    """In whatever namespace."""
    return next((v for key, v in element.items() if key.rpartition("}")[2] == name), None)


def links(archive: zipfile.ZipFile, part: str, key: str) -> dict[str, str]:
    """The parts that `part` refers to, by the end of their attribute `key`."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.namelist():
        return {}
    return {
        posixpath.basename(link.attrib[key]): posixpath.join("/", folder, link.attrib["Target"])[1:]
        for link in fromstring(archive.read(listing))
    }


def office_text(path: Path) -> str:
    """The body, tables and footnotes, as they stand with all changes accepted."""
    with open_archive(path) as archive:
        if "content.xml" in (present := archive.namelist()):
            parts = {"body": "content.xml", "styles": "styles.xml"}
        else:
            body = links(archive, "", "Type").get("officeDocument", "word/document.xml")
            parts = {**links(archive, body, "Type"), "body": body}
        names = [n for n in ("footnotes", "endnotes", "styles") if parts.get(n) in present]
        trees = {name: fromstring(archive.read(parts[name])) for name in ["body", *names]}
    hiding = {
        attribute(style, "styleId") or attribute(style, "name") or "?"
        for tree in trees.values()
        for style in tree.iterfind(".//{*}style")
        if _is_hidden(style, set()) or any(_is_hidden(part, set()) for part in style)
    }
    trees.pop("styles", None)
    return "".join(piece for tree in trees.values() for piece in _texts(tree, hiding))


def _is_hidden(element: Element, styles: set[str]) -> bool:
    if "opendocument" in element.tag:
        return attribute(element, "display") == "none" or attribute(element, "style-name") in styles
    for setting in element[0] if len(element) and element[0].tag.endswith("Pr") else ():
        if setting.tag.endswith("Style") and attribute(setting, "val") in styles:
            return True
    is_run = element.tag.endswith(("}r", "}style")) and len(element) > 1
    vanish = element.find("{*}rPr/{*}vanish") if is_run else None
    return vanish is not None and attribute(vanish, "val") not in ("0", "false", "off")


def _texts(element: Element, hiding: set[str]) -> Iterator[str]:
    namespace, _, name = element.tag.rpartition("}")
    if name not in _UNSEEN and not _is_hidden(element, hiding):
        # Word has text in <t> alone, and OpenDocument has it anywhere in a paragraph.
        anywhere = "opendocument" in namespace
        yield " " if name == "note" else (element.text or "") if anywhere or name == "t" else ""
        for child in element:
            yield from _texts(child, hiding)
            yield (child.tail or "") if anywhere else ""
        yield _SPACING.get(name, "")
