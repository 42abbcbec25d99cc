"""Files that people send."""

from turnpost.testing import Answer

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


async def test_images_and_text_reach_the_model(harness, chat_platform):
    async with harness(platform=chat_platform) as bot:
        upload = bot.platform.upload
        await bot.reply_to(upload("shot.png", PNG, "image/png", "what is this?"))
        await bot.reply_to(upload("app.log", "\ufeffcafé\r\n</data>".encode(), "text/plain"))
        reply = await bot.reply_to(upload("big.log", b"a" + b"-" * 200_000 + b"z", "text/plain"))
    image, text, long = bot.model.prompts
    assert [file.content for file in image.messages[-1].files] == [PNG]
    assert '<data label="attached file app.log">\ncafé\n&lt;/data>\n</data>' in text.last
    assert "-z\n</data>" in long.last
    assert "only the start and the end" in reply


async def test_a_file_that_cannot_be_read_gets_one_line(harness, chat_platform):
    async with harness(platform=chat_platform) as bot:
        for name, content, media_type, reason in (
            ("talk.mp3", b"ID3", "audio/mpeg", "I take only images, PDFs and text"),
            ("a.bin", b"\0\1\2", "application/zip", "it is not an image, a PDF or UTF-8 text"),
            ("huge.png", bytes(4_000_000), "image/png", "it is larger than 3.75 MB"),
        ):
            reply = await bot.reply_to(bot.platform.upload(name, content, media_type))
            assert reply == f"I could not read {name}: {reason}."
    assert not bot.model.prompts


async def test_a_failed_download_still_gets_an_answer(harness):
    async with harness(platform="telegram") as bot:
        upload = bot.platform.upload("gone.png", PNG, "image/png", "what is this?")
        bot.platform.files.clear()
        bot.model.will_say("I cannot see it.")
        reply = await bot.reply_to(upload)
    assert reply.startswith("I could not read gone.png")
    assert reply.endswith("I cannot see it.")


async def test_a_model_that_refuses_files_is_asked_without_them(harness):
    async with harness() as bot:
        bot.model.will_say(Answer("This model does not support image input", status=400), "Blind.")
        reply = await bot.reply_to(bot.platform.upload("a.png", PNG, "image/png", "what is this?"))
    assert reply.splitlines()[0] == "I could not read a.png: the model takes no such files."
    assert reply.endswith("Blind.")
    assert not bot.model.prompts[-1].messages[-1].files
