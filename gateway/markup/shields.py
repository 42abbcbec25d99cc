"""Keeps the parser from taking for markup what a model meant as text.

`clean` undoes every change made here, so code is safe without being told from prose.
"""

import re
from collections import Counter

from turnpost.markup.characters import CJK, HIDDEN, SHIELD

# Most patterns open with a fixed character and then look back, as `re` scans for that quickly.
_TAG = re.compile(r"<(?<!\]\(<)(?=[A-Za-z/!?])(?![A-Za-z][\w+.-]*+[:@][^\s<>]*+>)")
_CJK_BOLD = re.compile(rf"\*\*(?:(?<=[^\w\s*]\*\*)(?=[{CJK}])|(?<=[{CJK}]\*\*)(?=[^\w\s*]))")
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
        | (?<=[:/_-]\*) (?=[,./]) | (?<=\ \*) (?==\ )  # s3:*, x *= 2
        | (?<=[\w-]\*) \*{3,}+ (?![A-Z]) | \*{3,}+ (?=\d)  # 138****5678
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
            | [gs]et(?:item|attr) | future | pycache | proto | tests | tablename | typename
            | FILE | LINE | DIR | DEV
        ) __
        | (?<=[/.]__) (?=[^\W_]) | (?<=[^\W_]__) (?=\.\w|[/(])
    )""",
    re.VERBOSE,
)
_WINDOWS_PATH = re.compile(r"\\(?:(?<=\b[A-Za-z]:\\)|(?<![\w\\:]\\)\\\w[\w.-]*+\\)(?!\\)[^\s|]*")
_BEFORE_DOT = re.compile(r"\\(?<![\\\d]\\)(?=\.(?:[\w.]|\\\w))")
_ADDRESS = re.compile(r"://\S++")
_SUBSCRIPT = re.compile(r"\}_(?=[^\W_]|[{\\])")
_GREATER = re.compile(r">(?:(?<=[ \n]>)(?==|\d++[^.)])|(?<=[-*] >)(?= [\d$]))")
_SIGNED_LINES = re.compile(r"(?:^ *+[-+] .*\n?){2,}", re.MULTILINE)
_SIGN = re.compile(r"^( *+)([-+])", re.MULTILINE)
_INDEXED_CALL = re.compile(r"\[(?<=[A-Za-z0-9]\[)[^\[\]\n]*+\](?=\([\w, ]*+\))")
_ROW = re.compile(r"^ *+\|.*", re.MULTILINE)
_CODE = re.compile(r"`(?<![`\\]`)(?![`\s])[^`]++`(?<!\s`)")
_PIPE = re.compile(r"(?<!\\)\|")
_LABEL = re.compile(r"\[([^\[\]]*+)\](:(?=\s*+<?https?://)|(?!:))")
# The second case passes over a link such as `[the guide][1]`.
_CITATION = re.compile(r"\[(?:(\d++|\^[^\[\]]*+)\](?![:(])|[^\[\]]*+\]\[[^\[\]]*+\])")
_DEFINITION = re.compile(r"\[([^\[\]]*+)\]:")


def shielded(source: str) -> str:
    # An HTML block would switch Markdown off until its end.
    source = _TAG.sub(f"<{SHIELD}", source)
    if "\\" in source:  # `C:\Users\.ssh` escapes nothing
        source = _WINDOWS_PATH.sub(_without_escapes, source)
        source = _BEFORE_DOT.sub(HIDDEN["\\"], source)
    if "*" in source:
        source = _STARS.sub(_without_stars, source)
        # `**Note:**this` and `**注意。**这` are bold to everybody but CommonMark
        source = _LOOSE_BOLD.sub(lambda bold: bold[0] + SHIELD, source)
        if not source.isascii():
            source = _CJK_BOLD.sub(f"{SHIELD}**{SHIELD}", source)
    if "__" in source:  # and `__init__` is not
        source = _DUNDER.sub(rf"{SHIELD}\g<0>{SHIELD}", source)
    if "/_" in source:  # nor is an address's `/_foo_` italic
        source = _ADDRESS.sub(lambda address: address[0].replace("/_", f"/{SHIELD}_"), source)
    if "}" in source:  # nor `{y}_i + x_{j}`
        source = _SUBSCRIPT.sub(f"}}{SHIELD}_{SHIELD}", source)
    if ">" in source:  # `- > 90%` is no quote
        source = _GREATER.sub(f"{SHIELD}>", f"\n{source}")[1:]
    if "+" in source:  # a diff, or pros and cons, must not become equal bullets
        source = _SIGNED_LINES.sub(_with_signs, source)
    if "#" in source:
        source = source.replace(" # of ", f" {SHIELD}# of ")
    if "](" in source:  # nor is `handlers[name](event)` a link
        source = _INDEXED_CALL.sub(lambda index: index[0] + SHIELD, source)
    if "|" in source:  # `int | None` in a cell is one piece of code, not two cells
        source = _ROW.sub(lambda row: _CODE.sub(_without_pipes, row[0]), source)
    return _without_idle_definitions(source) if "]:" in source else source


def _without_escapes(path: re.Match[str]) -> str:
    return path[0].replace("\\*.", f"\\{HIDDEN['*']}.").replace("\\", HIDDEN["\\"])


def _without_stars(found: re.Match[str]) -> str:
    return found[0] if found["emphasis"] else found[0].replace("*", HIDDEN["*"])


def _with_signs(lines: re.Match[str]) -> str:
    signs = set(_SIGN.findall(lines[0]))
    mixed = any((margin, "-") in signs for margin, sign in signs if sign == "+")
    return _SIGN.sub(rf"\1{SHIELD}\2", lines[0]) if mixed else lines[0]


def _without_pipes(code: re.Match[str]) -> str:
    return _PIPE.sub(HIDDEN["|"], code[0])


def _without_idle_definitions(source: str) -> str:
    """`[ERROR]: timeout` defines a link and shows nothing. Keeps only those that are used."""
    labels = Counter((label.casefold(), colon) for label, colon in _LABEL.findall(source))
    # As links, `2024[1]` would read 20241, and `[1][2]` would lead only to the second source.
    cited = {label.casefold() for label in _CITATION.findall(source)}

    def shield(found: re.Match[str]) -> str:
        label = found[1].casefold()
        used = labels[label, ""] and labels[label, ":"] == 1 and label not in cited
        return found[0] if used else f"[{found[1]}]{SHIELD}:"

    return _DEFINITION.sub(shield, source)
