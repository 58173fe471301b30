"""From a signal to frames of features."""

from earmark.features.framing import Framing
from earmark.features.front_end import FrontEnd
from earmark.features.mel import Filterbank

__all__ = ["Filterbank", "Framing", "FrontEnd"]
