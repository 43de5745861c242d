"""Learns Bayesian networks from data frames, and predicts with them, on an Arcwright server.

The generated messages and stubs are in `arcwright.v1`.
"""

from arcwright._client import Client, connect, local
from arcwright._errors import ArcwrightError, Notice
from arcwright._model import Answer, Model
from arcwright._options import LearnOptions

__all__ = ["Answer", "ArcwrightError", "Client", "LearnOptions", "Model", "Notice", "connect", "local"]
