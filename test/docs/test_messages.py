import dataclasses
import re

import pytest

from roqsim import messages
from roqsim.recording.format.message_codec import KNOWN

from support.paths import ROOT


@pytest.mark.parametrize("name", sorted(KNOWN.keys() & vars(messages).keys() - {"Pose", "Stamped"}))
def test_every_field_of_a_message_is_in_its_rows_of_the_table(name):
    kind, page = KNOWN[name], (ROOT / "docs/messages.md").read_text()
    fields = getattr(kind, "_fields", None)
    fields = [field.name for field in dataclasses.fields(kind)] if fields is None else fields
    rows = re.search(rf"^\| `{name}`.*\n(\| \|.*\n)*", page, re.MULTILINE)[0]
    assert [f for f in fields if f"`{f}`" not in rows and f not in ("stamp", "frame")] == []
