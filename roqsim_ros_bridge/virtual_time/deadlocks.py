"""Finding threads that wait for ever, from a copy of the scheduler's table."""

import enum
import os
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from roqsim_ros_bridge.virtual_time.library import NEVER, NONE, SECOND, State, Thread, Wait

# Any thread may release a Python lock, so a wait counts only once it has lasted for this long.
_PATIENCE = 5 * SECOND
# For a wait that a thread which still runs could end.
_LONG_PATIENCE = 60 * SECOND


class Verdict(enum.Enum):
    POSSIBLE = enum.auto()
    LIKELY = enum.auto()
    CERTAIN = enum.auto()


class Deadlock(NamedTuple):
    text: str
    since: int
    verdict: Verdict


def find_deadlocks(
    threads: Mapping[int, Thread],
    now: int,
    name: Callable[[Thread], str],
    unread: Callable[[int, bool], bytes | None],
) -> Iterator[Deadlock]:
    """`unread` names a response, or else a message, that a thread has stopped taking."""
    stuck = {index: thread for index, thread in threads.items() if _is_stuck(thread, now)}
    working = [thread for thread in threads.values() if thread.wait != Wait.CHILD]
    if cycle := _cycle(stuck):
        first, *others = map(name, cycle)
        chain = ", which waits for ".join([*others, "the first"]) if others else "itself"
        yield Deadlock(f"{first} waits for {chain}", _since(cycle), Verdict.CERTAIN)
        return
    if working and len(working) == len(stuck):
        text = f"every thread waits for a lock or for another: {', '.join(map(name, working))}"
        yield Deadlock(text, _since(working), Verdict.CERTAIN)
        return
    for index, thread in stuck.items():
        long = now - thread.since >= _LONG_PATIENCE
        if thread.blocker != NONE:
            continue
        if service := unread(index, True):
            text = (
                f"{name(thread)} waits, while the response of {os.fsdecode(service)} needs this "
                "thread to spin. A callback must not wait for a service"
            )
            yield Deadlock(text, thread.since, Verdict.CERTAIN if long else Verdict.LIKELY)
        elif long and (topic := unread(index, False)):
            text = f"{name(thread)} waits for a lock, and no longer reads {os.fsdecode(topic)}"
            yield Deadlock(text, thread.since, Verdict.POSSIBLE)


def _is_stuck(thread: Thread, now: int) -> bool:
    waits = thread.state == State.WAITING and thread.wait in (Wait.LOCK, Wait.THREAD)
    return bool(waits and thread.deadline == NEVER and now - thread.since >= _PATIENCE)


def _since(threads: list[Thread]) -> int:
    return max(int(thread.since) for thread in threads)


def _cycle(stuck: Mapping[int, Thread]) -> list[Thread]:
    for index in stuck:
        path: list[int] = []
        while index in stuck and index not in path:
            path.append(index)
            index = stuck[index].blocker
        if index in path:
            return [stuck[member] for member in path[path.index(index) :]]
    return []
