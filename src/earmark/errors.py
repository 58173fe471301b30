"""The errors Earmark raises on purpose. Each message names the cause and what to do."""


class EarmarkError(Exception):
    """Base of every error that is the input's fault rather than a bug."""


class AudioError(EarmarkError):
    """Audio that is missing, broken, or past a limit."""


class NotEnoughSpeechError(AudioError):
    """Sound audio that holds too little speech to enrol from."""


class WrongVoiceError(AudioError):
    """A clip to enrol that holds two voices, or another person's. `force` overrules it."""


class GalleryError(EarmarkError):
    """A gallery file that cannot be opened or written."""


class EmptyGalleryError(GalleryError):
    """A question put to a gallery with nobody in it."""


class UnknownSpeakerError(EarmarkError):
    """A name that is not enrolled."""


class SpeakerExistsError(EarmarkError):
    """A name that is already taken."""


class EngineError(EarmarkError):
    """An engine that cannot be found, loaded or configured."""


class DownloadError(EngineError):
    """A pretrained model that is not at hand, and that the hub did not give."""


class NotCalibratedError(EngineError):
    """A yes or a no asked of an engine that can only rank."""


class ArchiveError(EarmarkError):
    """An index that cannot be opened, written or used with these models."""


class InputError(EarmarkError, ValueError):
    """An argument, or a line of a text file, that makes no sense."""
