"""What a person can do to an instance. The admin, the API and the command line all call these.

Each repair acts only if the instance is still as its caller saw it, is journaled with who and why, and runs no user
code: it appends a fact and makes the instance due.
"""

from flowx_django.repair.actions import mark_compensated, pause, resolve, resume, retry, terminate, unwind
from flowx_django.repair.rules import Question, Subject, available, question

__all__ = [
    "Question",
    "Subject",
    "available",
    "mark_compensated",
    "pause",
    "question",
    "resolve",
    "resume",
    "retry",
    "terminate",
    "unwind",
]
