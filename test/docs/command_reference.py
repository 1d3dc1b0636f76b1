"""Writes docs/commands.md from the commands' own parsers. `make docs` runs it."""

import argparse
import re

from support.parsers import all_parsers

_OPENING = """\
# Commands and flags

Look up any command or flag here. `make docs` generates this page from the commands themselves, so
`--help` says the same:

```sh
roqsim sim --help
```

Spell each flag in full, because abbreviations are refused. Other pages list the
[environment variables](environment.md) and the [exit codes](limits.md#exit-codes).
"""
# argparse's own groups, with the name of their first column.
_UNTITLED_GROUPS = {"positional arguments": "Argument", "options": "Flag"}


def commands():
    """The parser of each command, by the words that start the command."""
    found = {}
    for name, parser in all_parsers().items():
        words = name if name.startswith("roqsim_") else f"roqsim {name}"
        below = [a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
        if below:
            found |= {f"{words} {word}": subparser for word, subparser in below[0].items()}
        else:
            found[words] = parser
    return dict(sorted(found.items()))


def markdown():
    parsers = commands()
    index = ["| Command | Purpose |", "|---|---|"]
    for words, parser in parsers.items():
        first_sentence = _text(parser.description).split(". ")[0].rstrip(".")
        index.append(f"| [`{words}`](#{words.replace(' ', '-')}) | {first_sentence} |")
    parts = [_OPENING.rstrip(), "\n".join(index)]
    for words, parser in parsers.items():
        parts += [f"## {words}", _text(parser.description)]
        for group in parser._action_groups:
            rows = [_row(action) for action in group._group_actions if action.dest != "help"]
            if not rows:
                continue
            if group.title not in _UNTITLED_GROUPS:
                parts.append(f"{group.title[0].upper()}{group.title[1:]}:")
            column = _UNTITLED_GROUPS.get(group.title, "Flag")
            parts.append("\n".join([f"| {column} | Meaning |", "|---|---|", *rows]))
        if parser.epilog:
            parts.append(_text(parser.epilog))
    return "\n\n".join(parts) + "\n"


def _row(action):
    formatter = argparse.HelpFormatter("")
    if action.option_strings:
        values = "" if action.nargs == 0 else formatter._format_args(action, action.dest.upper())
        usage = f"{', '.join(action.option_strings)} {values}".strip()
    else:
        usage = formatter._format_args(action, action.dest.upper())
    if action.help == argparse.SUPPRESS:
        meaning = "Accepted for compatibility, and has no effect."
    else:
        meaning = _text(action.help % vars(action)) if action.help else ""
    if action.required and action.option_strings:
        meaning += " This flag is required."
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{usage}`", meaning)) + " |"


def _text(plain):
    """Help text as Markdown, with its flags and the manual's pages marked up."""
    text = " ".join(plain.split())
    text = re.sub(r"`.*?`|(?<![\w-])--[a-z][\w-]*", lambda code: f"`{code[0].strip('`')}`", text)
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)


if __name__ == "__main__":
    print(markdown(), end="")
