"""An index of many recordings: who recurs in them, and where each person speaks."""
