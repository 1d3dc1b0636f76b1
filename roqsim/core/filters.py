"""Choosing entities."""

from collections.abc import Callable

from roqsim.errors import InputError

MAX_PATTERN = 1000


def name_matcher(pattern: str) -> Callable[[str], bool]:
    """For a POSIX extended regular expression. RE2 takes linear time, whatever the pattern."""
    if not pattern:
        return lambda _: True
    if len(pattern) > MAX_PATTERN:
        raise InputError(f"a filter has at most {MAX_PATTERN} characters")
    import re2

    options = re2.Options()
    options.posix_syntax = options.perl_classes = options.word_boundary = True
    options.log_errors = False
    options.max_mem = 2**20
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InputError(f"the filter is not a POSIX extended regular expression: {cause}") from None
    return lambda name: compiled.search(name) is not None
