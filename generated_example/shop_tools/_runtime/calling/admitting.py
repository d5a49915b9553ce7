"""The first two stages: sound arguments, and a credential."""

import time

from ..snapshot import snapshot
from ..trail.masking import mask_faulty, mask_sensitive, sensitive_values
from .call import Call, Next, masked_context


async def validate(call: Call) -> Next:
    """Repairs what the contract lets it. Later stages see only the repaired call."""
    tool, journal, given = call.tool, call.journal, call.session.context
    arguments, fault, repaired = tool.checker.check(call.raw)
    context = {
        name: snapshot(given[name])[0] for name in tool.context_names if name in given
    }
    masked = arguments
    if tool.has_sensitive:
        journal.keeps_messages = False
        masked = (mask_faulty if fault else mask_sensitive)(tool.contract, arguments)
        journal.secrets = [
            secret
            for contract in (tool.contract, *(each.contract for each in tool.own_reads))
            for secret in sensitive_values(
                contract, arguments if contract is tool.contract else {}, context
            )
        ]
    journal.asked(masked, masked_context(tool, context))
    if repaired:
        journal.record["repaired"] = journal.redact(repaired[:50])
    if fault:
        fault = journal.redact(fault)
    return fault or call.but(arguments=arguments, context=context)


async def authorize(call: Call) -> Next:
    api, timeout = call.session.shared.api, call.timeout
    await api.warm_up()
    deadline = time.monotonic() + timeout
    granted = await api.authorize(call.session.credentials, call.base_url, timeout)
    if isinstance(granted, dict):
        return granted
    call.journal.redact = granted.redact
    if call.tool.computes:  # its request has to wait for the lookups
        return call.but(authorization=granted, deadline=deadline)
    contract = call.tool.contract
    return call.but(
        authorization=granted,
        deadline=deadline,
        contract=contract,
        request=call.build(contract),
    )
