"""Keeps the parser from taking for markup what a model meant as text.

`clean` undoes every change made here, so code is safe without being told from prose.
"""

import re
from collections import Counter

from turnpost.markup.characters import HIDDEN, SHIELD

# Most patterns open with a fixed character and then look back, as `re` scans for that quickly.
_TAG = re.compile(r"<(?<!\]\(<)(?=[A-Za-z/!?])(?![A-Za-z][\w+.-]*+[:@][^\s<>]*+>)")
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CJK_BOLD = re.compile(rf"\*\*(?:(?<=[^\w\s*]\*\*)(?={_CJK})|(?<={_CJK}\*\*)(?=[^\w\s*]))")
_LOOSE_BOLD = re.compile(
    r"""\*\* (?<!\S\*\*) [^\s*] [^*\n]*+
    (?: (?<=[:.!?)"%`]) (?=\*\*\w) | (?<=:\ ) (?=\*\* (?![^*\n]++(?<!\s)\*\*\B)) )""",
    re.VERBOSE,
)
_STARS = re.compile(
    r"""\* (?<![*\\]\*) (?:
        (?: args | \*kwargs ) \b (?!\*)
        | (?<![^\s/("'=]\*) \.\w++ (?!\*)  # *.py
        | \*/\* (?=[._]) | (?<=/\*) \*/ (?: \* (?=[._]) )?  # src/**/*.py
        | (?<=[(\["']\*) (?=[)\]"'])  # COUNT(*)
        | (?P<emphasis>  # that ends inside a word, or lies in one
            (?<![\w)\]]\*) (?P<strong>\*?+) [^\s*,.;:)] [^*\n]*+ (?!(?<=\d)\*++\d) \* (?P=strong)
                (?=[\w(])
            | (?<=[A-Za-z]{2}\*) [A-Za-z]{2,}+ \* (?![\d(*])
        )
        | (?<=[\w)\]]\*) (?: (?=[\w(]) | \*(?=[\d(]) | (?<=\d\*)\*(?=[a-z]\b(?!\*)) )  # 2*x, x**2
    )""",
    re.VERBOSE | re.ASCII,
)
_DUNDER = re.compile(
    r"""__ (?:
        (?: init | post_init | main | name | file | all | doc | dict | class | slots | version
            | new | del | str | repr | eq | lt | hash | len | iter | next | call | a?enter | a?exit
            | [gs]et(?:item|attr) | future | pycache | proto | tests
        ) __
        | (?<=[/.]__) (?=[^\W_]) | (?<=[^\W_]__) (?=\.\w|[/(])
    )""",
    re.VERBOSE,
)
_WINDOWS_PATH = re.compile(r"\\(?:(?<=\b[A-Za-z]:\\)|(?<![\w\\:]\\)\\\w[\w.-]*+\\)(?!\\)[^\s|]*")
_INDEXED_CALL = re.compile(r"\[(?<=[A-Za-z0-9]\[)[^\[\]\n]*+\](?=\([\w, ]*+\))")
_ROW = re.compile(r"^ *+\|.*", re.MULTILINE)
_CODE = re.compile(r"`(?<![`\\]`)(?![`\s])[^`]++`(?<!\s`)")
_PIPE = re.compile(r"(?<!\\)\|")
_LABEL = re.compile(r"\[([^\[\]]*+)\](:(?=\s*+<?https?://)|(?!:))")
_DEFINITION = re.compile(r"\[([^\[\]]*+)\]:")


def shielded(source: str) -> str:
    # An HTML block would switch Markdown off until its end.
    source = _TAG.sub(f"<{SHIELD}", source)
    if "\\" in source:  # `C:\Users\.ssh` escapes nothing
        source = _WINDOWS_PATH.sub(_without_escapes, source)
    if "*" in source:
        source = _STARS.sub(_without_stars, source)
        # `**Note:**this` and `**注意。**这` are bold to everybody but CommonMark
        source = _LOOSE_BOLD.sub(lambda bold: bold[0] + SHIELD, source)
        if not source.isascii():
            source = _CJK_BOLD.sub(f"{SHIELD}**{SHIELD}", source)
    if "__" in source:  # and `__init__` is not
        source = _DUNDER.sub(rf"{SHIELD}\g<0>{SHIELD}", source)
    if "](" in source:  # nor is `handlers[name](event)` a link
        source = _INDEXED_CALL.sub(lambda index: index[0] + SHIELD, source)
    if "|" in source:  # `int | None` in a cell is one piece of code, not two cells
        source = _ROW.sub(lambda row: _CODE.sub(_without_pipes, row[0]), source)
    return _without_idle_definitions(source) if "]:" in source else source


def _without_escapes(path: re.Match[str]) -> str:
    return path[0].replace("\\*.", f"\\{HIDDEN['*']}.").replace("\\", HIDDEN["\\"])


def _without_stars(found: re.Match[str]) -> str:
    return found[0] if found["emphasis"] else found[0].replace("*", HIDDEN["*"])


def _without_pipes(code: re.Match[str]) -> str:
    return _PIPE.sub(HIDDEN["|"], code[0])


def _without_idle_definitions(source: str) -> str:
    """`[ERROR]: timeout` defines a link and shows nothing. Keeps only those that are used."""
    labels = Counter((label.casefold(), colon) for label, colon in _LABEL.findall(source))

    def shield(found: re.Match[str]) -> str:
        label = found[1].casefold()
        used = labels[label, ""] and labels[label, ":"] == 1
        return found[0] if used else f"[{found[1]}]{SHIELD}:"

    return _DEFINITION.sub(shield, source)
