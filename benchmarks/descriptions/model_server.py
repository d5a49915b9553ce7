"""Serves the model on loopback, as much of Chat Completions as `eval` needs.

Takes the folder for the weights and a number of threads, and prints its base URL.
"""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benchmarks.descriptions.conversion import converted, tool_prompt
from benchmarks.descriptions.decoding import Decoder, Question

_MOST_TOKENS = 96
_CALL = re.compile(r'\{\s*"name":\s*"([^"]*)"?(?:\s*,\s*"arguments":\s*)?')

folder, threads = Path(sys.argv[1]), int(sys.argv[2])
system = tool_prompt(folder)
decoder = Decoder(converted(folder), threads)


def tokens(text: str) -> list[int]:
    return list(decoder.words.tokenize(text.encode(), add_bos=False, special=True))


def calls_in(text: str) -> list[dict[str, Any]]:
    """A call that is malformed or cut off is still a call, and never a refusal."""
    calls = []
    for index, found in enumerate(_CALL.finditer(text)):
        arguments = text[found.end() :]
        try:
            arguments = arguments[: json.JSONDecoder().raw_decode(arguments)[1]]
        except ValueError:
            arguments = arguments or "{"
        function = {"name": found[1], "arguments": arguments}
        calls.append({"id": f"call_{index}", "type": "function", "function": function})
    return calls


def completion(request: dict[str, Any]) -> dict[str, Any]:
    prefix = system.replace("{{ tools }}", json.dumps(request["tools"]))
    said = request["messages"][-1]["content"]
    question = Question(
        tokens(f"<|im_start|>system\n{prefix}<|im_end|>\n<|im_start|>user\n"),
        tokens(f"{said}<|im_end|>\n<|im_start|>assistant\n"),
        request.get("max_completion_tokens", _MOST_TOKENS),
    )
    asked = len(question.prefix) + len(question.tokens)
    decoder.questions.put(question)
    reason = "stop" if question.ended.result() else "length"
    text = decoder.words.detokenize(question.answer).decode(errors="replace")
    message = {"role": "assistant", "content": text, "tool_calls": calls_in(text)}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": asked, "completion_tokens": len(question.answer)},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        content = json.dumps(completion(request)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object, **__: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


server = Server(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
decoder.run()
