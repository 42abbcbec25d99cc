"""What a message does in a conversation, as far as its English wording shows."""

import re

from turnpost.transcript import ends

LONGEST = 600
"""Characters that are read: the start and the end of a longer message."""


def _cue(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


def plain(text: str) -> str:
    """As the cues expect it: bounded, in lower case, and without apostrophes, which many omit."""
    return " ".join(ends(text, LONGEST).lower().replace("'", "").replace("’", "").split())


_LEAD_IN = r"(?:^|[.!,;:] )(?:(?:ok|okay|so|and|but|also|then|now|well|wait|hm+|oh|sorry),? ){0,3}"
_ASKS = re.compile(
    rf"[?？؟]|{_LEAD_IN}(?:"
    r"(?:what|how|why|where|when|which|who)s?"
    r"|(?:is|are|was|does|do|did|can|could|should|would|will) (?:i|we|you|u|it|this|that|there)"
    r"|any (?:idea|other|way|suggestion)s?|please|pls|tell me|show me|give me|help"
    r"|explain|make it|write|list|summari[sz]e|translate|go on|continue|try again"
    r")\b"
)
_FAILURE = _cue(
    r"(?:did|does|do|is|was|wo|ca|could|has|have) ?(?:nt|not) (?:\w+ ){0,2}"
    r"(?:work|help|fix|change|find|see|start|run|open|load|show|exist|connect|get|let)\w*",
    r"not (?:working|found|there|right|correct|it|what i)",
    r"no (?:luck|change|difference|effect|such|joy|dice|output)",
    r"nothing (?:happen|change)\w*",
    r"same (?:error|problem|issue|thing|result)",
    r"still|errors?|fail(?:s|ed|ing)?|denied|crash(?:es|ed)|hangs|timed out|broke|wrong",
    r"(?:it|that) (?:just |only |now )?(?:says|said|shows|gives|returns|prints|tells)",
    r"(?:i|we)(?:ve)? (?:already |just |have )?(?:tried|did that)|already (?:tried|did|done)",
)
_RECOVERY = _cue(
    r"errors? (?:is |are |has |have )?(?:gone|went away)|(?:no|without) (?:more )?errors?"
)
_CLARIFICATION = _cue(
    r"(?:do|did) (?:you|u) mean|you mean|what does (?:that|this|it) (?:mean|do)",
    r"(?:dont|do not|didnt|cant) (?:\w+ )?(?:understand|follow|get (?:it|that))",
    r"(?:explain|clarify|expand on) (?:that|this|it|step|what|why|how|the)|elaborate",
    r"more details?|an example|confused|im lost|how so",
    r"how (?:do|would|can) (?:i|we) do (?:that|this|it)",
    r"you (?:said|mentioned|suggested|wrote)|your (?:answer|suggestion|example|command)",
)
_CONTINUES = re.compile(
    r"^\W*(?:(?:ok|okay|thanks|oh|ah|hm+|well|great|cool)\W+){0,2}"
    r"(?:and|but|also|then|so|or|what about|how about|what if|same for|instead|actually"
    r"|yes|yeah|yep|yup|no|nope|nah|sure|go on|continue|more|again|shorter|longer)\b"
)
_POINTS_BACK = _cue(
    r"it|that|this|those|these|them|the (?:first|second|third|last|other|same)|instead|again"
)
_THANKS = (
    r"thanks?|thank (?:you|u)|thanx|thx|thnx|tnx|ty|tyvm|cheers|ta|appreciated?|kudos"
    r"|gracias|merci|danke|obrigad[oa]|grazie|спасибо"
)
_SETTLED = (
    r"(?:that|it|this) (?:\w+ )?(?:worked|works|helped|helps|fixed it|did it|did the trick)"
    r"|works now|working now|(?:problem|issue) solved|all (?:good|set|sorted)|never ?mind|nvm"
    r"|figured it out|that was it|makes sense|good to know|sounds good|will do"
    r"|(?:ill|i will|let me|lemme|gonna|going to) (?:go )?(?:try|check|look|give|take a look|test)"
    r"|bye|goodbye|good night|see (?:you|ya)|brb|bbl|afk|gotta go|one (?:sec|moment)|hold on"
)
# Thanks can also be the topic, as in "add a line saying thanks".
_CLOSES = re.compile(
    rf"\b(?:(?<!say )(?<!saying )(?<!\ba )(?:{_THANKS})|{_SETTLED})\b"
    r"|(?:ありがとう\w{0,6}|谢谢\w?|감사합니다|good catch)\W*$"
)
_ACCEPTS = re.compile(rf"(?:yes|yeah|yep|sure)\W+(?:{_THANKS})\W*")
_NOD = re.compile(
    r"(?:\W|:\w+:|\b(?:ok|okay|k|kk|alright|right|cool|nice|great|perfect|awesome|good|neat|wow"
    r"|got it|gotcha|i see|noted|understood|done|fixed|solved|lol|(?:ha|he)+h?|lmao|a+h+|o+h+|hm+"
    r"|yes|yeah|yep|sure|no|nope|np|1|xd|d|p)\b)*+"
)
_OPENS_WITH_CLOSING = re.compile(rf"{_NOD.pattern}(?:{_THANKS}|{_SETTLED})\b")
_BRIEF_THANKS = re.compile(rf"\W*(?:\w+\W+){{0,3}}(?:{_THANKS})\W*")
_COURTESY = _cue(r"anything else|(?:that|this) help|(?:can|may) i help|make sense|other questions")
_ABOUT_THE_REPLY = re.compile(r"(?:\w+\W+){0,3}that\b")
_RESERVATION = _cue(
    r"but|however|though|although|except|unfortunately|one more|another", "pero|mais|aber|но"
)
_TO_THE_ROOM = _cue(
    r"any ?(?:one|body)|some ?(?:one|body) (?:here|else|know|help)",
    r"(?:can|could) some ?(?:one|body)",
    r"(?:hi|hey|hello|morning|thanks) (?:all|everyone|everybody|team|folks|guys|people)",
    r"you (?:guys|all|two|both)|yall|any of you|who (?:wants|else)|whos (?:up|in|coming)",
    r"^(?:team|folks|guys|everyone|all),? (?:please|pls)|fyi|heads up|(?<!add a |set a )reminder",
)
_NEW_TOPIC = _cue(
    r"unrelated|off ?-?topic|btw|by the way|on another note",
    r"(?:different|separate|new) (?:topic|question)",
    r"lunch|coffee|beers?|weekend|birthday",
)


def asks(words: str) -> bool:
    return _ASKS.search(words) is not None


def reports_failure(words: str) -> bool:
    return _FAILURE.search(_RECOVERY.sub("", words)) is not None


def wants_clarity(words: str) -> bool:
    return _CLARIFICATION.search(words) is not None


def only_nods(words: str) -> bool:
    """Such as "ok", "lol" or an emoji."""
    return "?" not in words and _NOD.fullmatch(words) is not None


def closes(words: str, *, was_asked: bool) -> bool:
    """Thanks, success or goodbye, and no more. After a question, "Friday, thanks" answers it."""
    if was_asked and _ACCEPTS.fullmatch(words):
        return False
    found = _OPENS_WITH_CLOSING.match(words) if was_asked else _CLOSES.search(words)
    return found is not None and not (
        asks(words) or reports_failure(words) or wants_clarity(words) or _RESERVATION.search(words)
    )


def is_mainly_closing(words: str) -> bool:
    return bool(_OPENS_WITH_CLOSING.match(words) or _BRIEF_THANKS.fullmatch(words))


def speaks_to_the_room(words: str) -> bool:
    return _TO_THE_ROOM.search(words) is not None


def changes_topic(words: str) -> bool:
    return _NEW_TOPIC.search(words) is not None


def picks_up(words: str) -> bool:
    """It opens on what was just said, as in "does that work offline?"."""
    return _ABOUT_THE_REPLY.match(words) is not None


def leans_on_the_past(words: str) -> bool:
    """It cannot be understood without what was said before."""
    length = words.count(" ") + 1
    return bool(
        _CONTINUES.match(words)
        or wants_clarity(words)
        or (length <= 8 and (_POINTS_BACK.search(words) or reports_failure(words)))
        or (length <= 2 and asks(words))
    )


def awaits_answer(reply: str) -> bool:
    """The bot's reply ends by asking for something."""
    ending = plain(reply[-200:])
    return any(mark in ending for mark in "?？؟") and not _COURTESY.search(ending)
