from earmark.arrays import Floats
def against_rivals(scores: Floats) -> Floats:
    return scores
