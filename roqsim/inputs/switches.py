"""Settings that are on or off and arrive as text, as the ROQSIM_* variables do."""

from roqsim.errors import InputError

ON = ("1", "true", "yes", "on")
OFF = ("0", "false", "no", "off", "none")


def parse(value: object) -> bool | None:
    """None for text that is neither on nor off."""
    text = str(value).strip().lower()
    return True if text in ON else False if text in OFF else None


def switch(name: str, value: object, *, default: bool = False) -> bool:
    """The setting `name`, which is `default` if it is absent or empty. Raises InputError."""
    if value is None or not str(value).strip():
        return default
    if (on := parse(value)) is None:
        raise InputError(f"{name} is on ({', '.join(ON)}) or off ({', '.join(OFF)}), not {value!r}")
    return on
