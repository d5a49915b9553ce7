"""Asks a model behind an OpenAI-compatible address. No tool is ever run."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Self
from urllib.parse import urlsplit

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.testing.evaluation.answers import Answer, Cache, ToolCall, key_of
from toolcharter_runtime.contract import JsonObject
from toolcharter_runtime.text import shorten

_NO_KEY = "none"  # The SDK wants a key, which a local server ignores.


@dataclass(frozen=True)
class Model:
    base_url: str
    name: str
    api_key: str | None = field(default=None, repr=False)
    system: str | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    timeout: float = 120
    concurrency: int = 4
    # It names a server whose address changes between runs.
    cached_as: str | None = None


def ask(
    model: Model,
    definitions: list[JsonObject],
    prompts: Sequence[str],
    *,
    repeats: int = 1,
    cache: Cache | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[list[Answer]]:
    """Returns the answers to each prompt, or raises UnusableInput if one fails."""
    requests: dict[str, JsonObject] = {}
    keys = []
    for prompt in prompts:
        request = _request(model, definitions, prompt)
        server = model.cached_as or model.base_url.rstrip("/")
        keys.append([key_of(server, request, repeat) for repeat in range(repeats)])
        requests |= dict.fromkeys(keys[-1], request)
    answers = {key: known for key in requests if cache and (known := cache.get(key))}
    progress(len(answers), len(requests))
    if unasked := {key: requests[key] for key in requests if key not in answers}:
        with _Endpoint(model, cache) as endpoint:
            arrivals = endpoint.start(unasked)
            for _ in unasked:
                key, answer = arrivals.get().result()
                answers[key] = answer
                progress(len(answers), len(requests))
    return [[answers[key] for key in each] for each in keys]


def _request(model: Model, definitions: list[JsonObject], prompt: str) -> JsonObject:
    roles = {"system": model.system, "user": prompt}
    request = {
        "model": model.name,
        "messages": [
            {"role": role, "content": text}
            for role, text in roles.items()
            if text is not None
        ],
        "tools": definitions,
        "temperature": model.temperature,
        "reasoning_effort": model.reasoning_effort,
        "max_completion_tokens": model.max_tokens,
    }
    return {name: value for name, value in request.items() if value is not None}


class _Endpoint:
    def __init__(self, model: Model, cache: Cache | None) -> None:
        self._model = model
        self._cache = cache
        self._stopped = False
        try:
            import openai
        except ImportError:
            raise unusable(
                Place("toolcharter eval"),
                "The OpenAI SDK is not installed.",
                "Install toolcharter with its `eval` extra, or run: pip install openai",
            ) from None
        self._client = openai.OpenAI(
            base_url=model.base_url,
            api_key=model.api_key or _NO_KEY,
            timeout=model.timeout,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._client.close()

    def start(
        self, requests: dict[str, JsonObject]
    ) -> SimpleQueue[Future[tuple[str, Answer]]]:
        """Starts plain threads, since a pool would wait for the model after Ctrl-C."""
        arrivals: SimpleQueue[Future[tuple[str, Answer]]] = SimpleQueue()
        waiting = iter(list(requests.items()))

        def work() -> None:
            while not self._stopped and (asked := next(waiting, None)):
                arrival: Future[tuple[str, Answer]] = Future()
                try:
                    arrival.set_result((asked[0], self._answer(*asked)))
                except Exception as error:  # noqa: BLE001 (the reader raises it)
                    self._stopped = True
                    arrival.set_exception(error)
                arrivals.put(arrival)

        for _ in range(min(self._model.concurrency, len(requests))):
            threading.Thread(target=work, daemon=True).start()
        return arrivals

    def _answer(self, key: str, request: JsonObject) -> Answer:
        try:
            answer = _read(json.loads(self._complete(request)))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure(
                "The reply is no chat completion.",
                "Check --base-url, which usually ends in /v1.",
            ) from None
        if answer.cut_off and not answer.calls and not answer.text.strip():
            raise self._failure(
                "The model ran out of tokens before it answered.", "Raise --max-tokens."
            )
        if self._cache:
            self._cache.keep(key, answer)
        return answer

    def _complete(self, request: JsonObject) -> bytes:
        import openai

        try:
            reply = self._client.chat.completions.with_raw_response.create(**request)
        except openai.APITimeoutError:
            message = f"No answer came within {self._model.timeout:g} s."
            raise self._failure(message, "Raise --timeout.") from None
        except openai.APIStatusError as error:
            remedy = {
                401: "Set OPENAI_API_KEY, or name another variable with --api-key-env.",
                404: "Check --model, and --base-url, which usually ends in /v1.",
                429: "Lower --concurrency.",
            }.get(error.status_code, "")
            told = " ".join(error.response.text.split())
            message = f"The endpoint answered {error.status_code}: {told}"
            raise self._failure(message, remedy) from None
        except openai.OpenAIError as error:
            message = f"The endpoint cannot be reached ({error.__cause__ or error})."
            raise self._failure(message, "Check --base-url.") from None
        return bytes(reply.content)

    def _failure(self, message: str, remedy: str) -> UnusableInput:
        if self._model.api_key:
            message = message.replace(self._model.api_key, "***")
        url = urlsplit(self._model.base_url)
        place = Place(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}")
        remedy = f"Nothing was scored. {remedy}"
        return unusable(place, shorten(message, 400), remedy)


def _read(completion: Any) -> Answer:
    """Reads an answer from plain JSON, since the SDK's objects accept any shape."""
    choice = completion["choices"][0]
    message, usage = choice["message"], completion.get("usage") or {}
    if choice.get("finish_reason") == "error":
        raise ValueError("a gateway reports the model's failure so")
    calls = []
    for call in message.get("tool_calls") or ():
        arguments = call["function"].get("arguments") or "{}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall(str(call["function"]["name"]), text))
    counts = [usage.get("prompt_tokens"), usage.get("completion_tokens")]
    return Answer(
        calls,
        str(message.get("content") or message.get("refusal") or ""),
        choice.get("finish_reason") == "length",
        *(count if isinstance(count, int) else None for count in counts),
    )
