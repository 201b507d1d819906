"""Script steps for a model that writes summaries."""

import re

from bot.assistant.summaries import prompts

_MESSAGE = re.compile(r"^(m\d+) .*?: (.*NEWS.*)", re.MULTILINE)
_NOTE = re.compile(r"^(?:topic|decision|question): .*NEWS.*", re.MULTILINE)


def faithful(request):
    """Report each message and note that says NEWS, so that a test can follow it to the end."""
    lines = [f"topic: {text} [{handle}]" for handle, text in _MESSAGE.findall(request.text)]
    lines += _NOTE.findall(request.text)
    return "\n".join(lines) or "topic: Small talk [m1]"


def stages(model):
    return [request for request in model.requests if request.system == prompts.STAGE]


def merges(model):
    return [request for request in model.requests if request.system == prompts.MERGE]
