from toolcharter.lower import api_inputs as a

wire_form = a.wire_form
ApiInput, ApiInputs, sendable_shapes = a.Slot, a.Slots, a.slot_shapes
as_plain_text = getattr(a, "as_plain_text", lambda reader, shapes: shapes)
read_api_inputs = getattr(a, "read_api_inputs", lambda *p: a.read_slots(*p[:4]))


def all_pages(*given):
    from toolcharter.lower import paging

    return paging.all_pages(*given)
