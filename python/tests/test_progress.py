import sys

from routetuner._progress import Progress

EVENTS = [
    {"stage": "searching", "settled": settled, "message": message}
    for settled, message in [(0, "0/2, 1 s"), (0, "0/2, 2 s"), (1, "1/2")]
]


def shown(capsys, wanted=True):
    progress = Progress(wanted)
    for event in EVENTS:
        progress.show(event)
    progress.clear()
    return capsys.readouterr()


def test_a_log_gets_a_line_for_each_step(capsys):
    assert shown(capsys) == ("", "0/2, 1 s\n1/2\n")
    assert shown(capsys, wanted=False) == ("", "")


def test_a_terminal_and_a_notebook_get_one_line_that_is_redrawn(capsys, monkeypatch):
    drawn = "\r0/2, 1 s\r0/2, 2 s\r1/2     \r   \r"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert shown(capsys) == ("", drawn)
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert shown(capsys) == (drawn, "")
