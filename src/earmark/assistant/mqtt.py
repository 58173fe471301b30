"""Publishing the speaker as a sensor that Home Assistant discovers."""

import asyncio
import json
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

import aiomqtt

from earmark.assistant.addresses import Broker
from earmark.results import Result

_RETRY_SECONDS = 1
_CONNECT_SECONDS = 5
#: A transcript waits no longer than this for the broker.
_PUBLISH_SECONDS = 0.5
_KEEP_ALIVE_SECONDS = 15
#: The sensor then becomes unavailable, so that an old name is not taken for the present speaker.
_EXPIRY_SECONDS = 60
#: Home Assistant reads the sensor just after a transcript comes. Were two people to speak at
#: once, each to a satellite, the first would else be greeted by the second's name.
_HOLD_SECONDS = 1.0
_HOME_ASSISTANT_STATUS = "homeassistant/status"


class SpeakerSensor:
    """`run` keeps it connected; `publish` never fails, and does nothing while it is not."""

    def __init__(self, broker: Broker, on_trouble: Callable[[str], None]) -> None:
        self._broker, self._on_trouble = broker, on_trouble
        self._speaker_topic = f"{broker.device}/speaker"
        self._status_topic = f"{broker.device}/status"
        self._client: aiomqtt.Client | None = None
        self._is_down = False
        self._publishing = asyncio.Lock()
        self._held_speaker: str | None = None
        self._held_until = 0.0
        #: Set once the first attempt to connect has ended, either way.
        self.has_tried = asyncio.Event()

    async def run(self) -> None:
        while True:
            try:
                async with self._new_client() as client:
                    await self._stay_connected(client)
            except aiomqtt.MqttError as error:
                if not self._is_down:
                    self._on_trouble(f"No MQTT broker at {self._broker} ({error}); trying again.")
                self._is_down = True
            self.has_tried.set()
            await asyncio.sleep(_RETRY_SECONDS)

    async def publish(self, result: Result) -> None:
        """Return once the broker has the result. It is not retained: it is true only for now."""
        async with self._publishing:
            if self._client and result.speaker != self._held_speaker:
                await asyncio.sleep(max(0, self._held_until - time.monotonic()))
            await self._send(result)
            self._held_speaker, self._held_until = result.speaker, time.monotonic() + _HOLD_SECONDS

    async def _send(self, result: Result) -> None:
        if self._client is None:
            return
        message = json.dumps(result.to_dict())
        try:
            await self._client.publish(
                self._speaker_topic, message, qos=1, timeout=_PUBLISH_SECONDS
            )
        except aiomqtt.MqttError as error:
            self._on_trouble(f"The speaker was not published ({error}).")

    def _new_client(self) -> aiomqtt.Client:
        """A new one for each connection, since an old one would send what it still had queued."""
        broker = self._broker
        return aiomqtt.Client(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            tls_context=ssl.create_default_context() if broker.uses_tls else None,
            will=aiomqtt.Will(self._status_topic, "offline", qos=1, retain=True),
            timeout=_CONNECT_SECONDS,
            keepalive=_KEEP_ALIVE_SECONDS,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )

    async def _stay_connected(self, client: aiomqtt.Client) -> None:
        await client.subscribe(_HOME_ASSISTANT_STATUS)
        await self._announce(client)
        if self._is_down:
            self._on_trouble(f"The MQTT broker at {self._broker} is back.")
        self._client, self._is_down = client, False
        self.has_tried.set()
        try:
            async for message in client.messages:
                if message.payload == b"online":  # Home Assistant has restarted.
                    await self._announce(client)
        except asyncio.CancelledError:
            with suppress(aiomqtt.MqttError):  # The broker sends the will only after a crash.
                await client.publish(
                    self._status_topic, "offline", qos=1, retain=True, timeout=_PUBLISH_SECONDS
                )
            raise
        finally:
            self._client = None

    async def _announce(self, client: aiomqtt.Client) -> None:
        device = self._broker.device
        discovery = {
            "name": "Speaker",
            "unique_id": f"{device}_speaker",
            "icon": "mdi:account-voice",
            "state_topic": self._speaker_topic,
            "value_template": "{{ value_json.speaker or 'unknown' }}",
            "json_attributes_topic": self._speaker_topic,
            "availability_topic": self._status_topic,
            "expire_after": _EXPIRY_SECONDS,
            "force_update": True,  # The same person speaking twice is two events.
            "device": {"identifiers": [device], "name": device.capitalize()},
            "origin": {"name": "Earmark", "sw_version": version("earmark")},
        }
        topic = f"homeassistant/sensor/{device}/speaker/config"
        await client.publish(topic, json.dumps(discovery), qos=1, retain=True)
        await client.publish(self._status_topic, "online", qos=1, retain=True)
