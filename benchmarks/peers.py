"""The peers, as their users would write them. Each runs as a process of its own.

peers.py sklearn|onnx:FILE|resemblyzer enrol|identify MODELS FILE...
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import soundfile


def read(file):
    return soundfile.read(file, dtype="float32")[0]


def sklearn_peer():
    import librosa
    from sklearn.mixture import GaussianMixture

    def mfcc(file):
        return librosa.feature.mfcc(
            y=read(file), sr=16000, n_mfcc=23, n_fft=512, win_length=400, hop_length=160, n_mels=40
        )[1:].T

    def score(models, file):
        frames = mfcc(file)
        return [model.score(frames) for model in models]

    return lambda file: GaussianMixture(32, covariance_type="diag", random_state=0).fit(
        mfcc(file).astype(float)
    ), score


def onnx_peer(path):
    import kaldi_native_fbank
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    network = onnxruntime.InferenceSession(path, settings)
    name = network.get_inputs()[0].name
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80

    def embed(file):
        bank = kaldi_native_fbank.OnlineFbank(options)
        bank.accept_waveform(16000, read(file))
        bank.input_finished()
        frames = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
        vector = network.run(None, {name: (frames - frames.mean(axis=0))[None]})[0][0]
        return vector / np.linalg.norm(vector)

    return embed, lambda models, file: np.dot(models, embed(file))


def resemblyzer_peer():
    from resemblyzer import VoiceEncoder

    encoder = VoiceEncoder("cpu", verbose=False)
    return lambda file: encoder.embed_utterance(read(file)), lambda models, file: np.dot(
        models, encoder.embed_utterance(read(file))
    )


def main(peer, action, store, *files):
    kind, _, path = peer.partition(":")
    enrol, score = (
        onnx_peer(path)
        if path
        else {"sklearn": sklearn_peer, "resemblyzer": resemblyzer_peer}[kind]()
    )
    if action == "enrol":
        Path(store).write_bytes(pickle.dumps([enrol(file) for file in files]))
        return
    models = pickle.loads(Path(store).read_bytes())
    for file in files:
        print(file, np.argmax(score(models, file)))


if __name__ == "__main__":
    main(*sys.argv[1:])
