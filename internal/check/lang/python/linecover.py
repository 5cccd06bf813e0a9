"""Belay loads this as sitecustomize, to note in lcov's format which lines of a few files run.

A line is written when it first runs, since a process may end without its exit handlers.
"""
import atexit
import os
import sys

SETTINGS = {}

HERE = os.path.dirname(os.path.abspath(__file__))
TOOL = 4  # no debugger, profiler or coverage tool has this number
real_paths = {}
ran = set()
# Tests may replace these.
os_open, os_write, os_close, realpath = os.open, os.write, os.close, os.path.realpath


def write(file, lines, count):
    record = "SF:%s\n%send_of_record\n" % (file, "".join("DA:%d,%d\n" % (line, count) for line in lines))
    try:
        out = os_open(SETTINGS["out"] + "/python.lcov", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os_write(out, record.encode("utf-8"))
        os_close(out)
    except OSError:
        pass


def wanted(code):
    name = code.co_filename
    if name not in real_paths:
        real_paths[name] = None
        if any(file.endswith("/" + name.rpartition("/")[2]) for file in SETTINGS["files"]):
            real = realpath(name)
            real_paths[name] = real if real in SETTINGS["files"] else None
    return real_paths[name]


def note(code, line):
    file = wanted(code)
    if file and (file, line) not in ran:
        ran.add((file, line))
        write(file, [line], 1)


def on_line(code, line):
    note(code, line)
    return sys.monitoring.DISABLE


def trace(frame, event, _):
    if event == "line":
        note(frame.f_code, frame.f_lineno)
    return trace if wanted(frame.f_code) else None


def lines_of(code):
    import dis

    lines = set(line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            lines |= lines_of(constant)
    return lines


def list_lines():
    """Names the lines that could have run, unless another tracer has taken over."""
    if hasattr(sys, "monitoring") or sys.gettrace() is trace:
        for file in set(file for file, _ in list(ran)):
            with open(file, "rb") as source:
                write(file, lines_of(compile(source.read(), file, "exec")), 0)


def start():
    if hasattr(sys, "monitoring"):
        sys.monitoring.use_tool_id(TOOL, "belay")
        sys.monitoring.register_callback(TOOL, sys.monitoring.events.LINE, on_line)
        sys.monitoring.set_events(TOOL, sys.monitoring.events.LINE)
    else:
        import threading

        threading.settrace(trace)
        sys.settrace(trace)
    atexit.register(list_lines)


def load_hidden():
    """Runs the sitecustomize that this one hides."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    folders = [os.path.abspath(folder) for folder in sys.path]
    later = folders[folders.index(HERE) + 1:] if HERE in folders else []
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in later if folder != HERE])
    if spec and spec.loader:
        sys.modules["belay_linecover"] = sys.modules.get("sitecustomize")
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if sys.version_info >= (3, 5):
    try:
        start()
    finally:
        load_hidden()
