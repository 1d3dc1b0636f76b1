"""The thread that watches the stack in real time, so that a run neither hangs nor hides a fault."""

import os
import signal
import threading
import time
from collections.abc import Callable

from roqsim_ros_bridge.virtual_time.affinity import Affinity
from roqsim_ros_bridge.virtual_time.deadlocks import Verdict, find_deadlocks
from roqsim_ros_bridge.virtual_time.findings import HARMLESS_TOPIC, PROBLEMS, Findings
from roqsim_ros_bridge.virtual_time.library import SECOND, SIMULATOR, Report, Scheduler, Thread
from roqsim_ros_bridge.virtual_time.processes import StackProcess, read_status

# Wall seconds.
_PERIOD = 0.1
_PERIOD_WHILE_ENDING = 0.005
_DEADLOCK_PERIOD = 1.0
# A thread that is seen to sleep in its turn for this long is in a wait that we do not know.
_LONG_BLOCK = 0.3
# A wait for DDS has timeouts of its own, which are shorter than this.
_MIDDLEWARE_TIMEOUT = 120.0

_COMMAND = 2  # The serial number of the process that the user named. The simulator's is 1.
_REQUESTS_TO_END = {signal.SIGINT, signal.SIGTERM}
_CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}


class Watchdog:
    """`wake` is called when there is news for the simulator's own thread.

    `exit_code` is the command's once it has ended, and `deadlock` says why it never will.
    """

    def __init__(self, scheduler: Scheduler, timeout: float, wake: Callable[[], None]) -> None:
        self.findings = Findings()
        self.exit_code: int | None = None
        self.deadlock: str | None = None
        self.failure: Exception | None = None
        self.stopping = False
        self.any_released = False
        self.running: dict[int, StackProcess] = {}  # By index.
        self._scheduler, self._timeout, self._wake = scheduler, timeout, wake
        self._ended_cpu = 0.0
        self._turn = _Turn(0)
        self._released: set[int] = set()
        self._next_deadlock_check = 0.0
        self._lock = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._affinity = Affinity()

    def start(self) -> None:
        """Call it once the simulator has started its own processes, which must not inherit one core."""
        if not self._thread.ident:
            self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._thread.join()

    def stack_cpu(self) -> float:
        with self._lock:
            return self._ended_cpu + sum(process.measure() for process in self.running.values())

    def begin_stopping(self) -> None:
        """Take a last look, and then send every process SIGINT, as a terminal would."""
        with self._lock:
            self._next_deadlock_check = 0.0
            self._inspect()
            self.stopping = True
            self._scheduler.begin_stopping()
            for index, process in self.running.items():
                if not (self._scheduler.queue_signal(index, signal.SIGINT) or process.has_ended()):
                    os.kill(process.pid, signal.SIGINT)

    def _watch(self) -> None:
        notice, period = 0, 0.0
        try:
            while not self._closed:
                notice = self._scheduler.await_notice(notice, int(period * SECOND))
                with self._lock:
                    period = _PERIOD_WHILE_ENDING if self._inspect() or self.stopping else _PERIOD
                if self._affinity.due:
                    pids = [process.pid for process in self.running.values()]
                    cpu = self.stack_cpu() + time.process_time()
                    self._affinity.update(pids, cpu, spread=bool(self._released))
                if self._scheduler.has_outside_messages():
                    self._wake()
        except Exception as error:  # Without this thread, the simulator could wait for ever.
            self.failure = error

    def _inspect(self) -> bool:
        """Returns whether a process is about to end."""
        entries = self._scheduler.processes()
        for index, entry in entries.items():
            if entry.pid:
                process = self.running.get(index) or StackProcess(entry.pid)
                self.running[index] = process
                process.rename(entry)
        self._read_reports()
        for index, process in list(self.running.items()):
            if process.has_ended(_PERIOD_WHILE_ENDING if entries[index].exiting else 0.0):
                self._remove(index)
        self._check_turn()
        if time.monotonic() >= self._next_deadlock_check and not self.stopping:
            self._next_deadlock_check = time.monotonic() + _DEADLOCK_PERIOD
            self._check_deadlock()
        return any(entry.exiting or not entry.loaded for entry in entries.values())

    def _add(self, text: str, time: int | None = None) -> None:
        if not self.stopping:
            self.findings.add(text, self._scheduler.now() if time is None else time)

    def _name(self, thread: Thread) -> str:
        process = self.running.get(thread.process)
        return process.thread_name(thread) if process else "a new process"

    def _read_reports(self) -> None:
        report = Report()
        while self._scheduler.next_report(report):
            subject = os.fsdecode(report.subject)
            if subject.endswith(HARMLESS_TOPIC):
                continue
            thread = self._scheduler.threads().get(report.thread)
            if thread and thread.process == report.process:
                who = self._name(thread)
            else:
                other = "the simulator" if report.process == SIMULATOR else "a new process"
                who = str(self.running.get(report.process, other))
            self._add(PROBLEMS[report.problem].format(who=who, subject=subject), report.time)

    def _remove(self, index: int) -> None:
        self._read_reports()  # It may have made one just before it ended.
        process, entry = self.running.pop(index), self._scheduler.processes()[index]
        code, now, current = process.close(entry), self._scheduler.now(), Thread()
        self._ended_cpu += process.cpu
        self._scheduler.current_turn(current)
        if entry.serial == _COMMAND:
            self.exit_code = code
        how = f"was killed by {_signal_name(-code)}" if code < 0 else f"ended with exit code {code}"
        # All of this comes first, since the simulator may have the turn as soon as it is removed.
        failed = -code in _CRASHES or (code and entry.had_nodes and -code not in _REQUESTS_TO_END)
        if failed and not self.stopping:
            self.findings.faults.append(f"{process.name} {how}")
        if -code in _CRASHES:
            self._add(f"{process} crashed with {_signal_name(-code)}", now)
        elif current.process != index and code < 0:
            self._add(f"{process} {how} from outside the stack", now)
        elif self._scheduler.has_nodes(index) and entry.serial != _COMMAND:
            self._add(
                f"{process} {how} and left its nodes open, which DDS forgets in real time", now
            )
        elif not entry.loaded and entry.serial == _COMMAND:
            self._add(_not_loaded(process), now)
        elif code and entry.had_nodes and entry.serial != _COMMAND and not self.stopping:
            self.findings.warn(f"{process} {how}", now)
        self._scheduler.remove_process(index)
        self._wake()

    def _check_turn(self) -> None:
        thread = Thread()
        number = self._scheduler.current_turn(thread)
        process = self.running.get(thread.process)
        if number != self._turn.number or process is None:
            self._turn = _Turn(number)
            return
        turn, now = self._turn, self._scheduler.now()
        turn.measure(process.pid, thread)
        # A thread that has been released once is not waited for again.
        timeout = _PERIOD if thread.tid in self._released or self.stopping else self._timeout
        overdue = turn.computed + turn.blocked >= timeout or turn.in_dds >= _MIDDLEWARE_TIMEOUT
        if thread.tid not in self._released and (overdue or turn.blocked >= _LONG_BLOCK):
            wait = process.kernel_wait(thread)
            if not self._scheduler.processes()[thread.process].loaded:
                self._add(_not_loaded(process), now)
            elif overdue and turn.computed > turn.blocked + turn.in_dds:
                spent = f"it computed for {timeout:g} s without a wait"
                self._add(f"{self._name(thread)} is in a busy loop: {spent}", now)
            elif overdue or "pipe_write" not in wait:  # A slow reader of the log changes nothing.
                self._add(
                    f"{self._name(thread)} is in a wait that cannot be scheduled ({wait})", now
                )
        if overdue:
            self._released.add(thread.tid)
            self.any_released = True
            self._scheduler.release(number)

    def _check_deadlock(self) -> None:
        threads, now = self._scheduler.threads(), self._scheduler.now()
        self.any_released = any(thread.released for thread in threads.values())
        for found in find_deadlocks(threads, now, self._name, self._scheduler.unread):
            if found.verdict is Verdict.POSSIBLE:
                self.findings.warn(f"there may be a deadlock: {found.text}", found.since)
                continue
            self._add(f"there is a deadlock: {found.text}", found.since)
            if found.verdict is Verdict.CERTAIN:
                self.deadlock = found.text
                self._wake()


class _Turn:
    """The seconds that one turn has lasted. Time in which the machine was busy does not count."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.computed = 0.0
        self.blocked = 0.0
        self.in_dds = 0.0
        self._last: tuple[float, float] | None = None

    def measure(self, pid: int, thread: Thread) -> None:
        if status := read_status(pid, thread.tid or pid):
            now = time.monotonic()
            then, cpu = self._last or (now, status.cpu)
            self._last = now, status.cpu
            self.computed += status.cpu - cpu
            slept = min(now - then, 2 * _PERIOD) if status.state in "SZTt" else 0.0
            if thread.in_middleware:
                self.in_dds += slept
            elif status.cpu == cpu:
                self.blocked += slept


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def _not_loaded(process: StackProcess) -> str:
    return (
        f"{process} is not on virtual time: it is linked statically, or LD_PRELOAD did not reach it"
    )
