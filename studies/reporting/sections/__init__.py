"""The sections of the automatic report. Each adds its evidence and its findings to a draft."""
