"""Every fixed phrase that a model reads, in English."""

from .parts import arguments, calls, descriptions, hosts, replies, transport

PHRASES = (
    calls.EN | arguments.EN | replies.EN | transport.EN | descriptions.EN | hosts.EN
)
