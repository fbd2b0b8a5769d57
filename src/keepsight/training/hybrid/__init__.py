"""Trains the default tracker's head on clips made up from still photographs."""
