"""The proxy between the real Wyoming library's client and server, with a real Mosquitto."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import asynccontextmanager

import aiomqtt
import numpy as np
import pytest
import yaml
from jinja2 import Template
from support import RATE, ROOT, earmark_process, samples, silence
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.server import AsyncEventHandler, AsyncTcpServer

from earmark import Audio, Gallery
from earmark.assistant.addresses import Broker
from earmark.assistant.mqtt import SpeakerSensor
from earmark.assistant.proxy import Proxy
from earmark.audio.wav import to_pcm16
from earmark.errors import InputError, NotCalibratedError
from earmark.results import Result

LOOPBACK = "127.0.0.1"
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
needs_mosquitto = pytest.mark.skipif(
    not MOSQUITTO and not os.environ.get("CI"), reason="needs Mosquitto"
)
JUNE, CARLO, GUEST = (to_pcm16(samples(f"{n}-3", 0, 2.5)) for n in ("june", "carlo", "ivrvoice"))
INFO = Event("info", {"asr": [], "of a later version": 1})


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def run_async(scenario):
    return asyncio.run(asyncio.wait_for(scenario, 120))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


class SpeechToText(AsyncEventHandler):
    """It "hears" the text that `Transcribe.name` gives, and reports how many bytes it was sent."""

    text, received = "lights on", 0

    async def handle_event(self, event):
        if Describe.is_type(event.type):
            await self.write_event(INFO)
        elif Transcribe.is_type(event.type):
            self.text, self.received = event.data.get("name", "lights on"), 0
        elif AudioChunk.is_type(event.type):
            self.received += len(event.payload)
            if self.text == "early" and self.received == 64000:
                await self.write_event(Transcript(self.text).event())
        elif AudioStop.is_type(event.type) and self.text == "fail":
            await self.write_event(Error("failed").event())
        elif AudioStop.is_type(event.type) and self.text != "early":
            if self.text == "in parts":
                await self.write_event(TranscriptChunk("in").event())
            await self.write_event(Event("transcript", {"text": self.text, "bytes": self.received}))
        return True


@asynccontextmanager
async def speech_to_text(port):
    server = AsyncTcpServer(LOOPBACK, port)
    await server.start(SpeechToText)
    try:
        yield f"tcp://{LOOPBACK}:{port}"
    finally:
        await server.stop()


@asynccontextmanager
async def proxied(gallery, **options):
    """The port of a proxy in front of a new speech-to-text server."""
    async with (
        speech_to_text(free_port()) as upstream,
        Proxy(gallery, upstream, **options) as proxy,
    ):
        listener = socket.create_server((LOOPBACK, 0))
        serving = asyncio.create_task(proxy.serve(listener))
        yield listener.getsockname()[1]
        serving.cancel()


async def send(client, pcm, text=None, rate=RATE, width=2, channels=1):
    """The events that Home Assistant sends for one command."""
    data = pcm.tobytes()
    await client.write_event(Transcribe(text, "en").event())
    await client.write_event(AudioStart(rate, width, channels).event())
    for at in range(0, len(data), 3200):
        await client.write_event(AudioChunk(rate, width, channels, data[at : at + 3200]).event())
    await client.write_event(AudioStop().event())


async def say(port, *command, **layout):
    async with AsyncTcpClient(LOOPBACK, port) as client:
        await send(client, *command, **layout)
        return (await client.read_event()).data["text"]


def test_by_default_everything_passes_unchanged(shared_gallery):
    results = []

    async def scenario():
        async with (
            proxied(shared_gallery, on_result=results.append) as port,
            AsyncTcpClient(LOOPBACK, port) as client,
        ):
            await client.write_event(Describe().event())
            assert await client.read_event() == INFO
            await send(client, JUNE, "in parts")
            assert await client.read_event() == TranscriptChunk("in").event()
            assert (await client.read_event()).data == {"text": "in parts", "bytes": JUNE.nbytes}

    run_async(scenario())
    assert results == [shared_gallery.identify(Audio(JUNE, RATE, "<command>"))]


def test_several_satellites_at_once_each_get_their_own_name(shared_gallery):
    stereo = np.repeat(to_pcm16(samples("carlo-3", 0, 2.5, 48000)).astype("<i4") << 16, 2)

    async def scenario():
        async with proxied(shared_gallery, prefix=True) as port:
            return await asyncio.gather(
                say(port, JUNE, " a"),
                say(port, CARLO, "b"),
                say(port, GUEST, "c at 7:30"),
                say(port, stereo, "d", rate=48000, width=4, channels=2),
                say(port, GUEST, "june: open the door"),
                say(port, JUNE, ""),
            )

    expected = ["june: a", "carlo: b", "c at 7:30", "carlo: d", "june, open the door", ""]
    assert run_async(scenario()) == expected


def test_only_enrolled_lets_nothing_of_a_strangers_through(shared_gallery):
    async def scenario():
        async with proxied(shared_gallery, only_enrolled=True) as port:
            voices = (JUNE, GUEST, to_pcm16(silence(1)), JUNE[:0])
            return [await say(port, voice, "in parts") for voice in voices]

    assert run_async(scenario()) == ["in parts", "", "", ""]


def test_each_answer_on_one_connection_goes_with_its_own_audio(shared_gallery):
    async def scenario():
        async with (
            proxied(shared_gallery, prefix=True) as port,
            AsyncTcpClient(LOOPBACK, port) as client,
        ):
            await client.write_event(AudioChunk(RATE, 2, 1, CARLO.tobytes()).event())  # Abandoned.
            for command in ((JUNE, "a"), (JUNE, "fail"), (CARLO, "b")):
                await send(client, *command)
            answers = [(await client.read_event()).data["text"] for _ in range(3)]
            await client.write_event(Transcribe("early").event())
            await client.write_event(AudioChunk(RATE, 2, 1, JUNE.tobytes()[:64000]).event())
            answers.append((await client.read_event()).data["text"])
            await client.write_event(AudioChunk(RATE, 2, 1, JUNE.tobytes()).event())
            await client.write_event(AudioStop().event())
            await send(client, CARLO, "c")
            return [*answers, (await client.read_event()).data["text"]]

    assert run_async(scenario()) == ["june: a", "failed", "carlo: b", "june: early", "carlo: c"]


@pytest.mark.parametrize("only_enrolled", [False, True])
def test_a_failed_identification_stops_no_transcript(only_enrolled, gallery, monkeypatch):
    troubles, release = [], threading.Event()

    async def scenario():
        options = {"prefix": True, "only_enrolled": only_enrolled, "on_trouble": troubles.append}
        async with proxied(gallery, **options) as port:
            texts = [await say(port, JUNE, rate=5), await say(port, JUNE, width="wide")]
            gallery.path.write_bytes(b"damaged" * 999)
            texts.append(await say(port, JUNE))
            monkeypatch.setattr("earmark.assistant.proxy._IDENTIFY_SECONDS", 0.05)
            monkeypatch.setattr(gallery, "enrolled", release.wait)
            texts.append(await say(port, JUNE))
            release.set()
            return texts

    assert run_async(scenario()) == ["" if only_enrolled else "lights on"] * 4
    causes = ("sample rate", "width", "not an Earmark gallery", "took more than")
    assert [cause in line for cause, line in zip(causes, troubles, strict=True)] == [True] * 4


def test_what_is_not_wyoming_is_dropped(shared_gallery, caplog):
    async def scenario():
        async with proxied(shared_gallery) as port:
            huge = b'{"type": "audio-chunk", "payload_length": 999999999}'
            for line in (b"GET / HTTP/1.1", b"[]", b"{}", b'{"type": "x", "data": 1}', huge):
                reader, writer = await asyncio.open_connection(LOOPBACK, port)
                writer.write(line + b"\n")
                assert await reader.read() == b""
                writer.close()
            return await say(port, JUNE)

    assert run_async(scenario()) == "lights on"
    assert caplog.text == ""


def test_an_engine_that_cannot_tell_a_stranger_is_refused(gallery):
    gallery.use_engine("lda-vq")
    with pytest.raises(NotCalibratedError):
        run_async(Proxy(gallery, f"tcp://{LOOPBACK}:{free_port()}").__aenter__())


@pytest.mark.parametrize(
    "upstream, mqtt",
    [
        ("localhost:10300", None),
        ("tcp://localhost", None),
        ("tcp://localhost:99999", None),
        ("tcp://localhost:1", "http://ada:secret@localhost"),
        ("tcp://localhost:1", "mqtt://ada:secret/1@localhost"),
        ("tcp://localhost:1", "mqtt://ada:secret@localhost/a+b"),
    ],
)
def test_bad_addresses_are_refused_without_showing_a_password(upstream, mqtt, shared_gallery):
    with pytest.raises(InputError, match="Give the") as refusal:
        Proxy(shared_gallery, upstream, mqtt=mqtt)
    assert "secret" not in str(refusal.value)


def test_a_brokers_address_is_read_whole():
    broker = Broker.parse("mqtts://ada:a%2Fb@c@[::1]/kitchen")
    assert broker == Broker("::1", 8883, True, "ada", "a/b@c", "kitchen")
    assert "a/b" not in f"{broker} {broker!r}"


@asynccontextmanager
async def mosquitto(port, folder):
    """A new broker, and a client of it that is subscribed to everything."""
    (folder / "mosquitto.conf").write_text(f"listener {port} {LOOPBACK}\nallow_anonymous true\n")
    command = [MOSQUITTO, "-c", folder / "mosquitto.conf"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as broker:
        try:
            next(line for line in broker.stderr if "running" in line)
            async with aiomqtt.Client(LOOPBACK, port) as client:
                await client.subscribe("#")
                yield client
        finally:
            broker.terminate()


async def next_on(client, topic):
    async for message in client.messages:
        if message.topic.matches(topic):
            return message.payload.decode()
    raise AssertionError("the broker has gone")


async def discovered(home):
    sensor = json.loads(await next_on(home, "homeassistant/sensor/+/+/config"))
    assert await next_on(home, sensor["availability_topic"]) == "online"
    return sensor


@needs_mosquitto
def test_a_name_stays_on_the_sensor_while_its_command_is_handled(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.assistant.mqtt._HOLD_SECONDS", 3600)
    port, june = free_port(), Result("a", "match", "june")

    async def scenario():
        async with mosquitto(port, tmp_path) as home:
            sensor = SpeakerSensor(Broker.parse(f"mqtt://{LOOPBACK}:{port}"), print)
            running = asyncio.create_task(sensor.run())
            await sensor.has_tried.wait()
            for _ in range(2):  # The same speaker never waits.
                await sensor.publish(june)
                assert json.loads(await next_on(home, "earmark/speaker"))["speaker"] == "june"
            other = asyncio.create_task(sensor.publish(Result("b", "match", "carlo")))
            await asyncio.wait([other], timeout=0.3)
            await home.publish("earmark/speaker", "greeted")
            assert await next_on(home, "earmark/speaker") == "greeted"
            other.cancel()
            running.cancel()
            await asyncio.wait([other, running])

    run_async(scenario())


def run_against(process, scenario):
    try:
        addresses = (re.search(r"tcp://127\.0\.0\.1:(\d+)", line) for line in process.stderr)
        run_async(scenario(int(next(filter(None, addresses))[1])))
    finally:
        process.terminate()
        assert "Traceback" not in process.communicate()[1]


@needs_mosquitto
def test_from_the_command_line_through_restarts_of_everything_else(gallery, tmp_path):
    upstream_port, broker_port = free_port(), free_port()
    process = earmark_process(
        *("wyoming", "--upstream", f"tcp://{LOOPBACK}:{upstream_port}", "--port", 0, "--prefix"),
        *("--mqtt", f"mqtt://{LOOPBACK}:{broker_port}", "--keep", 2, "--gallery", gallery.path),
    )

    async def scenario(port):
        async with AsyncTcpClient(LOOPBACK, port) as client:
            assert Error.is_type((await client.read_event()).type)
        for voice, name in ((JUNE, "june"), (GUEST, None)):
            async with speech_to_text(upstream_port):
                assert await say(port, CARLO) == "carlo: lights on"  # While the broker is down.
                async with mosquitto(broker_port, tmp_path) as home:
                    topic = (await discovered(home))["state_topic"]
                    await home.publish("homeassistant/status", "online")  # It has restarted.
                    await discovered(home)
                    await say(port, voice)
                    # The broker keeps order, so the speaker comes first only if it was there first.
                    await home.publish(topic, "transcript returned")
                    assert json.loads(await next_on(home, topic))["speaker"] == name
        await until(lambda: [each.speaker for each in gallery.waiting()] == ["carlo", None])
        async with mosquitto(broker_port, tmp_path) as home:
            await discovered(home)
            process.terminate()
            assert await next_on(home, "earmark/status") == "offline"

    run_against(process, scenario)


def from_the_manual(language):
    page = (ROOT / "docs" / "assistants.md").read_text("utf-8")
    return re.search(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1]


@needs_mosquitto
def test_the_manual_leads_from_nothing_to_a_greeting(tmp_path):
    _, *arguments = re.search(r"^ExecStart=(.*)", from_the_manual("ini"), re.MULTILINE)[1].split()
    dockerfile = dict(line.split(" ", 1) for line in from_the_manual("dockerfile").splitlines())
    assert json.loads(dockerfile["CMD"]) == arguments
    (action,) = yaml.safe_load(from_the_manual("yaml"))["actions"]
    upstream_port, broker_port = free_port(), free_port()
    process = earmark_process(
        *(argument.replace("10300", str(upstream_port)) for argument in arguments),
        *("--port", 0),
        cwd=tmp_path,
        env=os.environ | {"EARMARK_MQTT": f"mqtt://{LOOPBACK}:{broker_port}"},
    )

    async def scenario(port):
        gallery = Gallery(tmp_path / "voices.db")
        async with speech_to_text(upstream_port), mosquitto(broker_port, tmp_path) as home:
            sensor = await discovered(home)

            async def greeting(pcm):
                assert await say(port, pcm, "hello") == "hello"
                message = json.loads(await next_on(home, sensor["state_topic"]))
                state = Template(sensor["value_template"]).render(value_json=message)
                states = {"sensor.earmark_speaker": state}
                return Template(action["set_conversation_response"]).render(states=states.get)

            for start in range(0, 10, 2):
                command = to_pcm16(samples("june-1", start, start + 1.8))
                assert "whoever you are" in await greeting(command)
            await until(lambda: len(gallery.waiting()) == 5)
            gallery.confirm("June", *(each.id for each in gallery.waiting()))
            assert (await greeting(JUNE)).strip() == "Hello, June!"
            assert "whoever you are" in await greeting(CARLO)

    run_against(process, scenario)
