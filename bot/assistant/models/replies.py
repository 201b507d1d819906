"""What a server leaves in a reply's text that is no part of the answer: reasoning, and calls."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from secrets import token_hex

from bot.assistant.models.chat import Call, ModelReply, Prompt
from tools.definition import Declaration

_THINKING = "think|thinking|thought|thoughts|reasoning|analysis|seed:think"
_REASONING_TAG = re.compile(
    rf"(?P<opens><(?:{_THINKING})>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought))"
    rf"|</(?:{_THINKING})>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"[ `\"'“‘(*][ `\"'”’)*.,;:]")  # the characters before and after a tag

_MAX_WRITTEN_CALLS = 16
_CALL_CHARS = 4000
_CALL_START = re.compile(
    r"""(?P<json>\{\s{0,40}"(?:name|arguments|parameters)"\s?:)"""
    r"|(?:<function=|\[TOOL_CALLS\]|to=functions\.)(?P<tagged>\w{1,64})"
    r"|\b(?P<python>\w{1,64})[({]"
)
_CALL_MARK = re.compile(r"<\|?tool[_▁ ]?call|\[TOOL_CALLS\]|<\|python_tag\|>|<function_call")
_CUT_CALL = re.compile(r'\{\s*"name"\s*:\s*"(\w+)"\s*,\s*"(?:arguments|parameters|args)"')
_PARAMETER = re.compile(r"<parameter=(\w{1,64})>([^<]*)")
_CITATION = re.compile(r"""(?<!["'=])[\[【(]m[0-9]""")
_MALFORMED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def understood(reply: ModelReply, prompt: Prompt) -> ModelReply:
    """The reply with only the answer in its text, and with every call among its calls."""
    text = without_reasoning(reply.text, prompt.content)
    written = _written_calls(text, prompt)
    if written is not None:
        text = ""
        if not reply.calls:
            reply = replace(reply, calls=written, verbatim=None)
    elif reply.calls and not _CITATION.search(text):
        text = ""  # "Let me look" is no answer either.
    return replace(reply, text=text, calls=tuple(_with_lists(c, prompt.tools) for c in reply.calls))


def without_reasoning(text: str, shown: str) -> str:
    """Remove what stands between tags such as <think> and </think>.

    A chat template may write the opening tag itself, and an output limit may cut off the closing
    one. A tag that the model was `shown`, and that it writes as it would a word, is only quoted.
    """
    quotable = {tag[0] for tag in _REASONING_TAG.finditer(shown)}
    text = text.strip()
    kept: list[str] = []
    start: int | None = 0  # of the text to keep; None within reasoning
    fences = counted = 0
    for tag in _REASONING_TAG.finditer(text):
        fences += text.count("```", counted, tag.start())
        counted = tag.start()
        around = text[max(tag.start() - 1, 0) : tag.start()] + text[tag.end() : tag.end() + 1]
        if around == "``" or (tag[0] in quotable and (fences % 2 or _QUOTED.fullmatch(around))):
            continue
        if not tag["opens"]:
            if start is not None:
                kept.clear()
            start, fences = tag.end(), 0
        elif start is not None:
            kept.append(text[start : tag.start()])
            start = None
    return "".join(kept if start is None else [*kept, text[start:]]).strip()


def arguments(given: object) -> object:
    """A call's arguments, which are JSON text on most servers and an object on others."""
    if not isinstance(given, str):
        return {} if given is None else given
    try:
        return json.loads(given or "{}")
    except _MALFORMED:
        return given


def call_id() -> str:
    """An id for a call that came without one. Mistral takes nine letters or digits only."""
    return token_hex(5)[:9]


def _written_calls(text: str, prompt: Prompt) -> tuple[Call, ...] | None:
    """The calls that a model wrote as text: none if they cannot be read, None if it is an answer.

    A text that cites a message is an answer, which may well quote a call, unless it opens as one
    or goes on to one after its last citation.
    """
    names, shown = {tool.name for tool in prompt.tools}, prompt.content
    *cited, rest = _CITATION.split(text)
    if cited and not (text.startswith('{"') or _CALL_MARK.match(text)):
        # Here a call may be quoted too, if it is of another tool or is written as a member did.
        unquoted = {name for name in names if f"{name}(" not in shown}
        found = [each for each in _calls_in(rest, unquoted) if each[0] in names]
        marked = any(mark not in shown for mark in set(_CALL_MARK.findall(rest)))
    else:
        found, marked = list(_calls_in(text, names)), bool(_CALL_MARK.search(text))
    calls = tuple(Call(call_id(), name, given) for name, given in found)
    return calls if calls or marked else None


def _calls_in(text: str, names: set[str]) -> Iterator[tuple[str, object]]:
    starts = (
        start
        for start in _CALL_START.finditer(text)
        if start["python"] is None or start["python"] in names
    )
    for start in islice(starts, _MAX_WRITTEN_CALLS):
        rest = text[start.start() :][:_CALL_CHARS]
        if start["json"]:
            match _first_object(rest):
                case (
                    {"name": str(name), "arguments": given}
                    | {"name": str(name), "parameters": given}
                    | {"name": str(name), "args": given}
                ):
                    yield name, arguments(given)
                case None if cut := _CUT_CALL.match(rest):
                    yield cut[1], None  # The tool then tells the model what was wrong.
        elif start["tagged"]:
            fields = _PARAMETER.findall(rest.partition("</function>")[0])
            given = {name: arguments(value.strip()) for name, value in fields}
            yield start["tagged"], given or _first_object(rest)
        else:
            yield start["python"], _keywords(rest) or _first_object(rest)


def _first_object(text: str) -> object:
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except _MALFORMED:
        return None


def _keywords(text: str) -> dict[str, object] | None:
    """The arguments of a call written as in Python. It is parsed, and never run."""
    line = text.partition("\n")[0]
    try:
        call = ast.parse(line[: line.rindex(")") + 1], mode="eval").body
        keywords = call.keywords if isinstance(call, ast.Call) else []
        given = {each.arg: ast.literal_eval(each.value) for each in keywords if each.arg}
        return dict(json.loads(json.dumps(given)))
    except _MALFORMED:
        return None


def _with_lists(call: Call, tools: Sequence[Declaration]) -> Call:
    """Unpack each list that the model sent as JSON inside a string."""
    declared = {tool.name: tool.parameters["properties"] for tool in tools}.get(call.name, {})
    lists = {
        name: items
        for name, given in call.fields.items()
        if declared.get(name, {}).get("type") == "array"
        and isinstance(items := arguments(given), list)
    }
    return replace(call, arguments=call.fields | lists) if lists else call
