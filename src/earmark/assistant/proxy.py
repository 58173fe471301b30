"""Standing between Home Assistant and a Wyoming speech-to-text server."""

import asyncio
import logging
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from typing import Self

from wyoming.asr import Transcript, TranscriptChunk
from wyoming.error import Error
from wyoming.event import Event

from earmark.assistant.addresses import Broker, Upstream
from earmark.assistant.commands import Commands, Judgement, Recording
from earmark.assistant.link import Link
from earmark.assistant.mqtt import SpeakerSensor
from earmark.audio.signal import Audio
from earmark.errors import EarmarkError
from earmark.gallery.gallery import Gallery
from earmark.gallery.review import check_keep
from earmark.results import DEFAULT_FALSE_ACCEPT, Result
from earmark.runtime.threads import thread_count
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import Query

_LOG = logging.getLogger("earmark")
_MOST_CONNECTIONS = 64
_CONNECT_SECONDS = 5
#: With nothing sent either way. A large model on a small machine can take minutes to transcribe.
_IDLE_SECONDS = 300
#: A transcript waits no longer than this for its speaker.
_IDENTIFY_SECONDS = 5


def _failure(reason: str) -> Judgement:
    return Result("<command>", "error", error=reason), None


class Proxy:
    """Passes every event on as it comes, and identifies each command while it is transcribed.

    Use it as `async with Proxy(...) as proxy: await proxy.serve(listening_socket)`.

    Args:
        gallery: Changes to it are seen at the next command.
        upstream: The speech-to-text server, as tcp://HOST:PORT.
        prefix: Put "NAME: " before the transcript of somebody who is named.
        only_enrolled: Empty the transcript of anybody who is not, whatever the reason.
        mqtt: A broker to publish each result to, as mqtt://[USER:PASSWORD@]HOST[:PORT][/DEVICE].
        keep: Let this many of the last commands wait for review. It makes the gallery's file.
        false_accept: How often a stranger may be given a name.
        on_result: Called for each command, once its transcript has been returned.
        on_trouble: Called with a line for the log when something fails or recovers.

    Raises:
        InputError: An address or a number makes no sense.
        NotCalibratedError: On entering, if the gallery's engine cannot tell a stranger.
    """

    def __init__(
        self,
        gallery: Gallery,
        upstream: str,
        *,
        prefix: bool = False,
        only_enrolled: bool = False,
        mqtt: str | None = None,
        keep: int = 0,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        on_result: Callable[[Result], None] = lambda result: None,
        on_trouble: Callable[[str], None] = _LOG.warning,
    ) -> None:
        check_keep(keep)
        self._gallery, self._upstream = gallery, Upstream.parse(upstream)
        self._prefix, self._only_enrolled, self._keep = prefix, only_enrolled, keep
        self._query = Query(DecisionRule(false_accept))
        self._on_result, self._on_trouble = on_result, on_trouble
        self._sensor = SpeakerSensor(Broker.parse(mqtt), on_trouble) if mqtt else None
        self._judges = ThreadPoolExecutor(thread_count() + 1, "earmark-identify")
        # Apart from the judges, since a write may have to wait for another program's.
        self._keeper = ThreadPoolExecutor(1, "earmark-keep")
        self._connections: set[asyncio.Task[None]] = set()
        self._sensor_task: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._prepare_gallery)
        if self._sensor:
            self._sensor_task = asyncio.create_task(self._sensor.run())
            await self._sensor.has_tried.wait()
        return self

    async def __aexit__(self, *exception: object) -> None:
        tasks = [*self._connections, *filter(None, [self._sensor_task])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._judges.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._keeper.shutdown)

    async def serve(self, listener: socket.socket) -> None:
        """Serve clients on a bound socket until cancelled."""
        server = await asyncio.start_server(self._accept, sock=listener)
        try:
            # Not `serve_forever`, which on cancelling waits for every client to leave.
            await asyncio.Event().wait()
        finally:
            server.close()

    def _prepare_gallery(self) -> None:
        self._gallery.enrolled().recogniser.require_calibration()
        if self._keep:
            self._gallery.create()
        self._gallery.warm_up()

    # A connection

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _MOST_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(self._serve_client(Link(reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve_client(self, client: Link) -> None:
        """Each client has its own connection upstream, so a restart there costs one command."""
        with suppress(OSError):  # Either side has gone, or has been silent for too long.
            if server := await self._connect_upstream():
                with closing(server):
                    await self._relay(client, server)
            else:
                refusal = Error("The speech-to-text server cannot be reached.", "upstream")
                await client.write(refusal.event())

    async def _connect_upstream(self) -> Link | None:
        connecting = asyncio.open_connection(self._upstream.host, self._upstream.port)
        try:
            return Link(*await asyncio.wait_for(connecting, _CONNECT_SECONDS))
        except OSError as error:
            cause = str(error) or "no answer"
            self._on_trouble(f"No speech-to-text server at {self._upstream} ({cause}).")
            return None

    async def _relay(self, client: Link, server: Link) -> None:
        commands, loop = Commands(self._start_judging), asyncio.get_running_loop()

        async def pass_requests() -> None:
            with suppress(OSError):
                while event := await client.read():
                    idle.reschedule(loop.time() + _IDLE_SECONDS)
                    commands.hear(event)
                    await server.write(event)
            with suppress(OSError):  # A client may shut its side and still want the transcript.
                server.finish_writing()

        async with asyncio.timeout(_IDLE_SECONDS) as idle:
            requests = asyncio.create_task(pass_requests())
            try:
                while event := await server.read():
                    idle.reschedule(loop.time() + _IDLE_SECONDS)
                    await self._pass_answer(event, commands, client)
            finally:
                requests.cancel()
                commands.abandon()

    async def _pass_answer(self, event: Event, commands: Commands, client: Link) -> None:
        if Transcript.is_type(event.type):
            await self._pass_transcript(event, commands.answered(), client)
        elif Error.is_type(event.type):
            commands.answered().cancel()
            await client.write(event)
        # Partial transcripts come before the speaker is known, so they would escape the options.
        elif not (TranscriptChunk.is_type(event.type) and (self._prefix or self._only_enrolled)):
            await client.write(event)

    async def _pass_transcript(
        self, event: Event, judging: "asyncio.Future[Judgement]", client: Link
    ) -> None:
        try:
            result, audio = await asyncio.wait_for(judging, _IDENTIFY_SECONDS)
        except TimeoutError:
            result, audio = _failure(f"It took more than {_IDENTIFY_SECONDS} s.")
        if result.error:
            self._on_trouble(f"A command was not identified: {result.error}")
        if self._sensor:
            await self._sensor.publish(result)
        await client.write(self._edited(event, result.speaker))
        if audio and self._keep:
            self._keeper.submit(self._keep_for_review, audio, result)
        self._on_result(result)

    def _edited(self, transcript: Event, speaker: str | None) -> Event:
        """Only the text is touched, so that keys this library does not know pass too."""
        text = transcript.data.get("text")
        if self._only_enrolled and not speaker:
            text = ""  # Home Assistant ends the run as it does when nothing was said.
        elif not (self._prefix and isinstance(text, str) and text.strip()):
            return transcript
        elif speaker:
            text = f"{speaker}: {text.lstrip()}"
        else:
            text = text.replace(": ", ", ")  # Or a stranger could dictate a prefix.
        return replace(transcript, data=transcript.data | {"text": text})

    # In other threads

    def _start_judging(self, recording: Recording) -> "asyncio.Future[Judgement]":
        return asyncio.get_running_loop().run_in_executor(self._judges, self._judge, recording)

    def _judge(self, recording: Recording) -> Judgement:
        try:
            audio = recording.decode()
            self._gallery.enrolled().recogniser.require_calibration()  # The engine may be new.
            return self._gallery.identify_utterance(audio, self._query), audio
        except Exception as error:  # Whatever it was, the assistant must go on working.
            return _failure(str(error) if isinstance(error, EarmarkError) else repr(error))

    def _keep_for_review(self, audio: Audio, result: Result) -> None:
        try:
            self._gallery.keep(audio, result, self._keep)
        except EarmarkError as error:
            self._on_trouble(f"A command was not kept: {error}")
