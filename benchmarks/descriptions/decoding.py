"""Greedy decoding of many answers at once, over one shared prefix.

On a CPU, a step for sixteen answers costs little more than reading the weights for one.
"""

import queue
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import llama_cpp
import numpy

_AT_ONCE = 16
_CONTEXT = 4096  # tokens, of the prefix and all open answers together
_PREFIX = 0  # the sequence that holds it


@dataclass
class Question:
    prefix: list[int]
    tokens: list[int]  # what follows the prefix; the answer is appended
    most: int  # tokens in the answer
    answer: list[int] = field(default_factory=list)
    read: int = 0  # how many of `tokens` the model has seen
    ended: Future[bool] = field(default_factory=Future)  # false: it was cut off


class Decoder:
    def __init__(self, path: Path, threads: int) -> None:
        self.words = llama_cpp.Llama(str(path), vocab_only=True, verbose=False)
        model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = _CONTEXT
        settings.n_seq_max = _AT_ONCE + 1
        settings.kv_unified = True
        settings.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        settings.n_threads = settings.n_threads_batch = threads
        self._context = llama_cpp.llama_init_from_model(model, settings)
        self._memory = llama_cpp.llama_get_memory(self._context)
        self._batch = llama_cpp.llama_batch_init(_CONTEXT, 0, 1)
        self._prefix: list[int] = []
        self._open: dict[int, Question] = {}  # by sequence
        self.questions: queue.SimpleQueue[Question] = queue.SimpleQueue()

    def run(self) -> NoReturn:
        while True:
            question = self.questions.get()
            changes = question.prefix != self._prefix
            while len(self._open) > (0 if changes else _AT_ONCE - 1):
                self._step()
            if changes:
                self._read_prefix(question.prefix)
            sequence = min(set(range(1, _AT_ONCE + 1)) - self._open.keys())
            llama_cpp.llama_memory_seq_cp(self._memory, _PREFIX, sequence, -1, -1)
            self._open[sequence] = question
            while self._open and self.questions.empty():
                self._step()

    def _read_prefix(self, prefix: list[int]) -> None:
        llama_cpp.llama_memory_clear(self._memory, True)
        self._add(_PREFIX, prefix, 0)
        self._decode()
        self._prefix = prefix

    def _step(self) -> None:
        rows = {}
        for sequence, question in self._open.items():
            unread = question.tokens[question.read :]
            start = len(self._prefix) + question.read
            rows[sequence] = self._add(sequence, unread, start)
            question.read += len(unread)
        self._decode()
        for sequence, row in rows.items():
            question = self._open[sequence]
            logits = llama_cpp.llama_get_logits_ith(self._context, row)
            token = int(
                numpy.ctypeslib.as_array(logits, [self.words.n_vocab()]).argmax()
            )
            ended = token == self.words.token_eos()
            if not ended:
                question.tokens.append(token)
                question.answer.append(token)
            if ended or len(question.answer) == question.most:
                llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)
                self._open.pop(sequence).ended.set_result(ended)

    def _add(self, sequence: int, tokens: list[int], start: int) -> int:
        """Returns the row of the last token, which alone gets logits."""
        batch = self._batch
        for index, token in enumerate(tokens):
            row = batch.n_tokens
            batch.token[row], batch.pos[row] = token, start + index
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
            batch.logits[row] = index == len(tokens) - 1
            batch.n_tokens += 1
        return int(batch.n_tokens - 1)

    def _decode(self) -> None:
        if llama_cpp.llama_decode(self._context, self._batch):
            raise SystemExit("llama.cpp could not decode a batch.")
        self._batch.n_tokens = 0
