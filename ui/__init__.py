"""Dialogs and docks. They hold no logic of their own, and run the Processing algorithms."""
