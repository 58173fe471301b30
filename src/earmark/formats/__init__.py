"""Files that people type and open: names, times, tables, RTTM and subtitles."""
