"""Whom a text speaks to."""

import re
from collections.abc import Container
from functools import lru_cache

_CODE_OR_QUOTE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|^[ \t]{0,3}>[^\n]*", re.DOTALL | re.MULTILINE
)
_GREETING = (
    r"(?:(?:hi|hey|hello|yo|ok|okay|so|and|also|well|oh|sorry|please|dear"
    r"|(?:good )?(?:morning|afternoon|evening)|hola|hallo|salut|привет)[ ,!]{1,3}){0,2}"
)
_WORD = r"\w(?:[\w.|^-]{0,60}\w)?"
_OPENING = re.compile(rf"\s*+{_GREETING}(?:<?@({_WORD})|({_WORD}))", re.IGNORECASE)
_CLOSING = re.compile(rf"(?:@|, ?|\b(?:thanks|you) )({_WORD})\W{{0,4}}\Z", re.IGNORECASE)
_MENTION = re.compile(rf"(?<![\w/@.+-])@({_WORD})")
_SPOKEN_OF = (
    r"['’]s\b| (?:(?:is|was|has|does|did|can|will)(?! (?:you|it|this|that|there|i|we|my)\b)"
    r"|isn['’]?t|doesn['’]?t|didn['’]?t|said|says|told|seems|gave|got|thinks|suggested|keeps)\b"
)
_THIRD_PERSON = re.compile(_SPOKEN_OF, re.IGNORECASE)

_STRANGER = re.compile(
    r"(?!(?:Ok|Okay|Yes|Yeah|Yep|No|Nope|So|And|But|Also|Then|Now|Well|Wait|Hm+|Oh|Ah|Hi|Hey|Hello"
    r"|Sorry|Please|Thanks|Great|Good|Nice|Cool|Perfect|Right|Alright|Sure|Done|Next|First|Again"
    r"|Weird|Strange|Interesting|However|Anyway|Instead|\w+ly),)"
    r"[A-Z][a-z]+, (?:(?:can|could|would|will|did|do|does|have|are|is|was|wh\w+|how|please)\b)"
)

EVERYBODY = frozenset({"here", "channel", "everyone", "all"})


def prose(text: str) -> str:
    """The sender's own words: no code and no quotes."""
    return _CODE_OR_QUOTE.sub(" ", text) if "`" in text or ">" in text else text


def addressee(words: str, people: Container[str] = ()) -> str:
    """The name, in lower case, that the words open or close with: a mention, or one of `people`."""
    if opening := _OPENING.match(words):
        mentioned, bare = opening.groups()
        if mentioned:
            return mentioned.lower()
        if bare.lower() in people and not _THIRD_PERSON.match(words, opening.end()):
            return bare.lower()
    closing = _CLOSING.search(words.rstrip()[-80:])
    return closing[1].lower() if closing and closing[1].lower() in people else ""


def calls_a_stranger(words: str) -> bool:
    """It seems to open with the name of somebody who has not spoken: "Omar, can you look?"."""
    return _STRANGER.match(words) is not None


def mentions(words: str) -> set[str]:
    return {name.lower() for name in _MENTION.findall(words)}


class BotNames:
    """The bot's name and its handle, found in any case but never inside an address or a name."""

    def __init__(self, *names: str) -> None:
        self.spellings = {name.lstrip("@").lower() for name in names if name}
        either = "|".join(map(re.escape, sorted(self.spellings, key=len, reverse=True)))
        name = rf"(?:{either})(?![\w@/]|[.-]\w)"
        self._mention = re.compile(rf"(?<![\w/@.+-])@{name}", re.IGNORECASE)
        self._opening_mention = re.compile(rf"\A\s*+@{name}[\s,:]*", re.IGNORECASE)
        self._bare = re.compile(rf"(?<![\w/@.+-]){name}", re.IGNORECASE)
        self._called = re.compile(
            rf"\A(\s*+{_GREETING}){name}(?!{_SPOKEN_OF})[,:!]?"
            rf"|(?<=[,.?!]) ?{name}(?=[,:]| [-–—] |\W{{0,4}}\Z)"
            rf"|(?:(?<=thanks)|(?<=thank you)|(?<=please)) {name}",
            re.IGNORECASE,
        )

    def mentioned(self, words: str) -> bool:
        return self._mention.search(words) is not None

    def named(self, words: str) -> bool:
        return self._bare.search(words) is not None

    def called(self, words: str) -> bool:
        """Spoken to by name, as in "turnpost, help", rather than spoken of."""
        return self._called.search(words) is not None

    def without_opening_mention(self, text: str) -> str:
        return self._opening_mention.sub("", text)

    def removed(self, text: str) -> str:
        """The name stays only where it is the topic, as in "who made turnpost"."""
        lowered = text.lower()
        if any(name in lowered for name in self.spellings):
            text = self._mention.sub("", self.without_opening_mention(text))
            text = self._called.sub(r"\1", text)
        return text.strip()


bot_names = lru_cache(maxsize=64)(BotNames)
