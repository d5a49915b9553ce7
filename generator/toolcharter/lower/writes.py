from toolcharter.lower.api_inputs import ApiInputs
from toolcharter.lower.idempotency import without_keys


def hide_optional_keys(offered: ApiInputs) -> None:
    offered.by_argument = without_keys(offered).by_argument
