"""Every fixed phrase that a model reads, in Portuguese."""

from .parts import arguments, calls, descriptions, hosts, replies, transport

PHRASES = (
    calls.PT | arguments.PT | replies.PT | transport.PT | descriptions.PT | hosts.PT
)
