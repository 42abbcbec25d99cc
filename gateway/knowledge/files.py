"""Which files of a folder count as knowledge, and their text."""

from collections.abc import Iterator
from pathlib import Path

from turnpost.logs import Explained

LARGEST_FILE = 5_000_000
_SUFFIXES = (".md", ".markdown", ".mdx")


class UnreadableKnowledge(Explained):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"knowledge: {path} {problem}")


def markdown_in(folder: Path, *, outside_links: bool) -> Iterator[tuple[Path, str]]:
    """Each file, with its name as seen from the folder. A lone file stands for itself."""
    if folder.is_file():
        yield folder, folder.name
    root = folder.resolve()
    for parent, folders, names in root.walk():
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "".join(f"{part}/" for part in parent.relative_to(root).parts)
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                path = parent / name
                if path.is_file() and (outside_links or not _leads_out(path, root)):
                    yield path, prefix + name


def read(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UnreadableKnowledge(path, f"is over {LARGEST_FILE // 10**6} MB; split it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableKnowledge(path, "is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise UnreadableKnowledge(path, f"cannot be read: {error.strerror}") from None


def _leads_out(path: Path, root: Path) -> bool:
    """Whether it links to a file outside the folder, or to a hidden one within."""
    if not path.is_symlink():
        return False
    target = path.resolve()
    if not target.is_relative_to(root):
        return True
    # Kubernetes mounts every file of a ConfigMap as a link into a folder named `..<date>`.
    parts = target.relative_to(root).parts
    return any(part.startswith(".") and not part.startswith("..") for part in parts)
