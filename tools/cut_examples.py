"""Cut the example clips from Debian's asterisk-core-sounds-{en,es,fr,it,ru}-g722 packages.

python tools/cut_examples.py /usr/share/asterisk/sounds
"""

import sys
from pathlib import Path

import av
import numpy as np

from earmark.assets import ASSETS
from earmark.audio.channels import through_telephone
from earmark.audio.decode import read_audio
from earmark.audio.resample import resample
from earmark.audio.signal import Audio
from earmark.audio.source import Excerpt

VOICES = {"allison": "en_US", "june": "fr_CA", "carlo": "it_IT", "ivrvoice": "ru_RU"}
PROMPTS = {"1": ("demo-echotest", 15), "2": ("demo-congrats", 10), "3": ("demo-nogo", 6)}


def prompt(sounds: Path, language: str, name: str, seconds: float) -> Audio:
    return read_audio(Excerpt(next(sounds.glob(f"{language}_*/{name}.g722")), ((0, seconds),)))


def write_opus(name: str, audio: Audio) -> None:
    with av.open(ASSETS / "examples" / f"{name}.opus", "w") as container:
        stream = container.add_stream("libopus", audio.sample_rate, layout="mono")
        stream.bit_rate = 24000
        frame = av.AudioFrame.from_ndarray(audio.samples[None], "flt", "mono")
        frame.sample_rate = audio.sample_rate
        container.mux(stream.encode(frame) + stream.encode(None))


def main(sounds: Path) -> None:
    for voice, language in VOICES.items():
        for number, (name, seconds) in PROMPTS.items():
            write_opus(f"{voice}-{number}", prompt(sounds, language, name, seconds))
    write_opus("allison-spanish", prompt(sounds, "es_MX", "demo-abouttotry", 6))
    call = through_telephone(
        prompt(sounds, "it_IT", "demo-abouttotry", 6), np.random.default_rng(0)
    )
    write_opus("carlo-telephone", resample(call, 8000))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
