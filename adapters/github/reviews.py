"""Reviews: a reply whose remarks sit on their lines."""

from collections.abc import Sequence

from turnpost.adapters.github import diff, render
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.payloads import ChangedFile
from turnpost.adapters.github.place import Place
from turnpost.markup.characters import utf16_length
from turnpost.messages import Json, Reply


def render_review(reply: Reply) -> list[Json]:
    """Each remark holds its `body` for the line, and an `aside` in case the diff lacks that line.

    Which of them is needed shows only when the part is sent, so a part has room for every aside.
    """
    parts = render.render(reply.text) or [{"body": ""}]
    size, oversized = utf16_length(parts[-1]["body"]), []
    for remark in reply.remarks:
        path = " ".join(remark.path.replace("`", "'").split())
        asides = render.render(f"`{path}` line {remark.line}:\n\n{remark.text}")
        bodies = render.render(remark.text)
        if len(asides) > 1:
            oversized += asides
        elif bodies:
            aside = asides[0]["body"]
            if (size := size + utf16_length(aside) + 2) > render.LONGEST:
                parts.append({"body": ""})
                size = utf16_length(aside)
            where = {"path": remark.path, "line": remark.line}
            parts[-1].setdefault("remarks", []).append(where | bodies[0] | {"aside": aside})
    return [part for part in parts if part["body"] or "remarks" in part] + oversized


async def anchor(api: Api, place: Place, content: Json) -> tuple[str, list[Json]]:
    """The review's body and line comments. One line outside the diff would fail them all."""
    unseen = {remark["path"] for remark in content["remarks"]}
    files: dict[str, ChangedFile] = {}
    async for page in api.pages(list[ChangedFile], f"{place.pull}/files", place.repository):
        files |= {file.filename: file for file in page if file.filename in unseen}
        if not (unseen := unseen - files.keys()):
            break

    comments, outside = [], []
    for remark in content["remarks"]:
        path, line = remark["path"], remark["line"]
        if path in files and diff.has_line(files[path], line):
            comments.append({"path": path, "line": line, "side": "RIGHT", "body": remark["body"]})
        else:
            outside.append(remark)
    return with_asides(content["body"], outside), comments


def with_asides(body: str, remarks: Sequence[Json]) -> str:
    return "\n\n".join(filter(None, [body, *(remark["aside"] for remark in remarks)]))
