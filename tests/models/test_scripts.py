"""The blocking clients, and the variables that a process starts with."""

import asyncio
import sys

import pytest
from aiohttp import web
from network import Network

from turnpost.config.settings import ModelSettings
from turnpost.contracts.model import ModelError, Prompt, Said
from turnpost.models import BedrockLLM, OpenAILLM, connect
from turnpost.testing.server import FakeServer

HELLO = Prompt("", [Said("user", "hello")])
SCRIPT = """
import sys
from turnpost.contracts.model import Prompt, Said
from turnpost.models import OpenAILLM
import turnpost.tools.mcp
for url in sys.argv[2:]:
    print(OpenAILLM("m", url, sys.argv[1]).complete(Prompt("", [Said("user", "hi")])).text)
print({"boto3", "mcp"} & sys.modules.keys())
"""


@pytest.fixture(autouse=True)
def configure(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def write(section):
        lines = [f'{name} = "{value}"' for name, value in section.items()]
        (tmp_path / "turnpost.toml").write_text("\n".join(["[model]", *lines]))

    return write


async def test_what_is_not_given_comes_from_the_config(fake, provider, configure):
    configure(fake.settings(provider))
    llm = {"openai": OpenAILLM, "bedrock": BedrockLLM}[provider](model_id="chosen")

    async def inside_a_loop():
        return llm.complete(HELLO)

    answer = await asyncio.to_thread(asyncio.run, inside_a_loop())
    assert (answer.text, fake.prompts[0].model) == ("You said: hello", "chosen")


async def test_one_providers_key_is_not_sent_to_another(fake, configure):
    configure(fake.settings("bedrock"))
    with pytest.raises(ModelError, match="401"):
        await asyncio.to_thread(OpenAILLM(base_url=f"{fake.url}/v1").complete, HELLO)


async def test_a_script_honours_the_proxy_and_loads_no_unused_sdk(fake, monkeypatch, tmp_path):
    async with Network(monkeypatch, tmp_path) as network:
        urls = [await network.front(f"{fake.url}/v1", host) for host in ("localhost", "127.0.0.1")]
        network.trust()
        network.use_proxy(no_proxy="localhost")
        script = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", SCRIPT, fake.api_key, *urls),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await script.communicate()
    assert output.decode().splitlines() == ["You said: hi", "You said: hi", "set()"]
    assert [f"https://{tunnel}/v1" for tunnel in network.tunnels] == urls[1:]


async def test_bedrock_reads_renewed_credentials(http, monkeypatch, tmp_path):
    async def converse(request):
        if "Credential=renewed/" in request.headers["Authorization"]:
            message = {"role": "assistant", "content": [{"text": "signed"}]}
            return web.json_response({"output": {"message": message}, "stopReason": "end_turn"})
        headers = {"x-amzn-ErrorType": "ExpiredTokenException"}
        return web.json_response({"message": "expired"}, status=403, headers=headers)

    file = tmp_path / "credentials"
    profile = "[default]\naws_access_key_id = {}\naws_secret_access_key = testing\n"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    server = FakeServer()
    server.app.router.add_post("/model/m/converse", converse)
    async with server:
        settings = ModelSettings(provider="bedrock", name="m", base_url=server.url, region="eu")
        model = connect(settings, http)
        file.write_text(profile.format("expired"))
        with pytest.raises(ModelError, match="AWS credentials"):
            await model.complete(HELLO)
        file.write_text(profile.format("renewed"))
        assert (await model.complete(HELLO)).text == "signed"


@pytest.mark.parametrize("provider", ["bedrock"])
async def test_bedrock_honours_the_proxy_and_certificates(model_with, fake, monkeypatch, tmp_path):
    fake.script = lambda _: "signed"
    async with Network(monkeypatch, tmp_path) as network:
        url = await network.front(fake.url)
        network.trust()
        for no_proxy, tunnels in [("localhost", []), ("", [url.removeprefix("https://")])]:
            network.use_proxy(no_proxy)
            assert (await model_with(base_url=url, api_key="").complete(HELLO)).text == "signed"
            assert network.tunnels == tunnels
