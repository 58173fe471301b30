"""Every number that diarization depends on, and what a caller may know of the speakers."""

from dataclasses import dataclass

from earmark.audio.signal import SPEECH_RATE
from earmark.errors import InputError
from earmark.speech.detector import HOP

FRAME_SECONDS = HOP / SPEECH_RATE
MAX_SPEAKERS = 100


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


@dataclass(frozen=True)
class Settings:
    """None of these belongs to one speaker network.

    An *agreement* is a cosine between embeddings, corrected for how short their audio is and for
    how noisy this network is in this recording. It is near 1 for one voice, with any network.
    """

    # Reading

    #: Audio is analysed in blocks, on all cores. With its margins, a block fills four windows of
    #: the segmentation network.
    block_seconds: float = 36.0
    #: Heard on either side of a block, so that its edges are judged in context.
    margin_seconds: float = 1.0

    # Channels

    #: Channels are followed separately where, most of the time, one leads the rest by this much.
    #: Ordinary stereo is panned by less.
    separate_channels_db: float = 8.0
    #: They are also separate if their levels rise and fall together less than this correlation.
    separate_channels_correlation: float = 0.5
    #: Speech is a channel's own if it is this far above what leaks in from the others.
    leak_margin_db: float = 6.0
    #: Levels are compared over this long, which covers a room's or a telephone line's echo.
    leak_seconds: float = 0.42
    #: Two channels whose spectra differ by less than this, level aside, hold the same sound.
    same_sound_db: float = 2.0

    # Segmenting with pyannote's network

    #: The length that the network was trained on.
    segmenter_window_seconds: float = 10.0
    #: Neighbouring windows share at least this. Sharing half doubles the cost and gains little.
    segmenter_overlap_seconds: float = 0.6
    #: The probability that makes a frame speech.
    speech_probability: float = 0.5
    #: The same where the builtin detector hears speech too. It ignores level, so this finds quiet
    #: people beside loud ones.
    seconded_speech_probability: float = 0.2

    #: Added before each stretch of speech, since the network is late for a soft first sound.
    onset_seconds: float = 0.06
    #: A local speaker takes over only by leading the next by this much probability.
    change_lead: float = 0.3

    # Pauses

    #: A dip in level is a pause if it is this deep and lasts this long, which a stop consonant's
    #: closure does not.
    lull_db: float = 18.0
    lull_seconds: float = 0.14
    #: Its depth is measured from the loudest frames within this, before it and after.
    lull_reach_seconds: float = 0.8

    # Dense embeddings, by the builtin network

    #: Long enough to tell voices apart, and short enough that most windows hold only one.
    window_seconds: float = 1.0
    window_step_seconds: float = 0.5
    #: Less than a syllable or two says nothing of a voice.
    shortest_embedding_seconds: float = 0.2
    #: No embedding reaches across a pause this long, since the speaker so often changes there.
    pause_seconds: float = 0.1

    # Draft voices

    #: Windows are one draft voice down to this share of the similarity of neighbouring windows.
    #: It errs towards too many, since the engine can join drafts but hardly part them.
    draft_similarity_share: float = 0.8
    #: The cosine of neighbouring windows that is assumed until some have been heard.
    usual_window_similarity: float = 0.45
    #: Smaller groups are mostly windows that straddle two turns.
    fewest_draft_windows: int = 3
    #: Linkage takes memory and time by the square of this. Longer recordings are sampled.
    most_linked: int = 1500

    # Pieces, embedded by the engine

    #: Speech is kept out of pieces where two voices at once are this probable.
    unclean_probability: float = 0.4
    #: If more of the speech than this seems so, it is an echo or a crowd, and all of it is used.
    most_unclean_share: float = 0.8
    #: Stretches shorter than this are joined across a pause shorter than that, within a turn.
    few_words_seconds: float = 1.5
    phrase_pause_seconds: float = 0.4
    #: Turns are cut into pieces of at most this, so that one wrong boundary spoils little.
    piece_seconds: float = 3.0
    #: The engine hears this much of each draft voice, from all over the recording.
    draft_sample_seconds: float = 5.0
    #: It also hears doubtful pieces: at most this share of the speech, or else this many seconds.
    doubtful_share: float = 0.12
    doubtful_seconds: float = 15.0
    #: It hears at least this much in all, so the whole of a short recording. A network as small
    #: as the builtin one hears more, since beside pyannote's that costs little.
    least_heard_seconds: float = 30.0
    least_heard_cheaply_seconds: float = 600.0
    #: A piece is doubtful if its draft voice leads the next by less than this cosine.
    doubtful_lead: float = 0.25
    #: Scores stop improving at about this much speech. Each voice is named from at least as much.
    naming_seconds: float = 10.0
    #: Of which this much is also heard as by telephone, for people enrolled from calls alone.
    telephone_seconds: float = 5.0

    # Clustering

    #: Groups of pieces are one voice down to this agreement.
    same_voice_agreement: float = 0.8
    #: Chance moves a group's agreement by up to this, over this power of its length in seconds.
    agreement_doubt: float = 0.6
    doubt_exponent: float = 0.9
    #: A shorter group than this gets no more doubt, or any brief stranger would pass for somebody.
    most_doubtful_seconds: float = 1.5
    #: Pieces with this cosine are the same audio. No voice is so steady over different words.
    repeat_cosine: float = 0.82
    #: A group shorter than this is too little known to rule anybody out.
    settled_seconds: float = 4.0
    #: Added where the segmenter hears two groups as one local speaker, as when music comes in.
    same_local_speaker_bonus: float = 0.1
    #: And where they are one draft voice, which every window of their speech had a say in.
    same_draft_bonus: float = 0.1
    #: A group no longer than this is no voice of its own if it sounds like two others mixed.
    longest_mixture_seconds: float = 5.0
    #: The builtin network's share in an agreement. It errs on other pieces than the engine does,
    #: so that few of a voice's own pieces look like a stranger's to both.
    second_opinion_share: float = 0.35
    #: Taken off the agreement across channels, where two voices are nearly always two people.
    other_channel_penalty: float = 0.15
    #: A voice needs a piece this long. Shorter ones join the voice that they fit best.
    shortest_voice_seconds: float = 0.8
    #: The length at which an embedding is half voice and half noise, until it has been measured.
    usual_half_noise_seconds: float = 1.3

    # Resegmentation. Weights and costs are in one unit, a log-likelihood for a cell.

    #: The grain at which the speaker may change.
    cell_seconds: float = 0.1
    #: What a cosine counts for: a window's with a voice, and a piece's by the engine.
    window_weight: float = 14.0
    piece_weight: float = 15.0
    #: What the GMMs' mean log-likelihood of a frame counts for.
    gmm_weight: float = 2.0
    #: Each voice's GMM over cepstra: its size, its MAP relevance factor, and the speech it sees.
    cepstra: int = 26
    gmm_components: int = 8
    gmm_relevance: float = 16.0
    gmm_seconds: float = 240.0
    #: No frame's log-likelihood counts against a voice by more than this, so a cough cannot decide.
    gmm_limit: float = 4.0
    #: The cost of a change of speaker in running speech, and where a pause or the segmenter
    #: suggests one.
    change_cost: float = 24.0
    suggested_change_cost: float = 4.0
    #: A pause this long halves that again, and a longer one leaves less still.
    half_cost_pause_seconds: float = 0.4
    #: The search takes this much speech at a time, to bound its memory.
    search_seconds: float = 600.0

    # Rebuilding

    #: The probability of two voices at once that is believed where the speaker changes.
    overlap_probability: float = 0.35
    #: The same within a turn, where reverberation is easily taken for a second voice.
    interjection_probability: float = 0.6
    #: The cosine with which a second voice must then show. Chance gives about half of this.
    interjection_cosine: float = 0.2
    #: Second voices that fit nobody are a guest, if they add up to this, and to this share of the
    #: speech. Echo gives less.
    unknown_overlap_seconds: float = 1.0
    unknown_overlap_share: float = 0.02
    #: One of them must also be this probable. Loud music stays just under it.
    unknown_overlap_probability: float = 0.93
    #: The voices within this of an overlap are taken to be the ones in it.
    overlap_reach_seconds: float = 0.3
    #: Words fade in and out over about this long, so so much of a lull is kept beside them.
    fade_seconds: float = 0.16
    #: A turn goes on through a pause shorter than this, unless somebody else speaks in it.
    longest_pause_seconds: float = 1.0


DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class SpeakerCount:
    """How many people speak in all. Fewer are found if there is too little speech for so many."""

    least: int = 1
    most: int = MAX_SPEAKERS

    @classmethod
    def of(
        cls, exactly: int | None = None, least: int | None = None, most: int | None = None
    ) -> "SpeakerCount":
        """Raises `InputError` for numbers that are out of range or contradict each other."""
        for number in (exactly, least, most):
            if number is not None and number not in range(1, MAX_SPEAKERS + 1):
                raise InputError(
                    f"The number of speakers must be 1 to {MAX_SPEAKERS}, not {number}."
                )
        least, most = int(least or 1), int(most or MAX_SPEAKERS)
        if least > most:
            raise InputError(f"There cannot be at least {least} speakers and at most {most}.")
        if exactly is None:
            return cls(least, most)
        if not least <= exactly <= most:
            raise InputError(f"{exactly} speakers is outside the range given, {least} to {most}.")
        return cls(int(exactly), int(exactly))
