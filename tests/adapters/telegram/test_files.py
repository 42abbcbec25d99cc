import pytest
from msgspec.structs import replace

from turnpost.contracts.adapter import Refused


@pytest.fixture
def attachment(telegram, fake):
    upload = fake.upload("a.log", b"x" * 100, "text/plain", "why?", fake.conversation(shared=True))
    event = telegram.parse(upload)
    assert (event.text, event.addressed) == ("why?", True)
    return event.attachments[0]


async def test_a_file_at_the_limit_is_downloaded(telegram, attachment):
    assert await telegram.download(attachment, 100) == b"x" * 100


async def test_the_limit_holds_when_the_size_is_not_told(telegram, attachment):
    with pytest.raises(Refused, match="larger than"):
        await telegram.download(replace(attachment, size=None), 99)


async def test_telegrams_own_limit_is_named(telegram, fake, attachment):
    fake.files[attachment.handle] = bytes(21 << 20)
    with pytest.raises(Refused, match="20 MB"):
        await telegram.download(attachment, 10**9)


@pytest.mark.parametrize(("handle", "words"), [("lost", "no longer has"), ("", "cannot read")])
async def test_what_has_no_file_is_refused(telegram, attachment, handle, words):
    with pytest.raises(Refused, match=words):
        await telegram.download(replace(attachment, handle=handle), 100)
