import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from forerun.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = [sys.executable, "-m", "forerun", "run"]
TOOLS = """
import asyncio
import os
from datetime import date

def add(a: int, b: int):
    print("adding")
    return a + b

async def hang():
    await asyncio.Event().wait()

def lookup(key):
    return {}[key]

def shell():
    os.system("echo from a subprocess")

extras = {"day": date(2030, 1, 2)}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_tools.py").write_text(TOOLS)
    yield
    sys.modules.pop("my_tools", None)


@pytest.fixture
def run(tmp_path, capsys):
    def run(source, *options, name="main.ts"):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return main(["run", name, *options]), *capsys.readouterr()

    return run


def start_command(*options):
    return subprocess.Popen([*COMMAND, *options], stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0)


def test_only_the_programs_output_goes_to_standard_output(run):
    source = "console.log(await add(1, 2)); ({ a: 'é' })"
    assert run(source, "--tools", "my_tools") == (0, "3\n", 'adding\n=> {"a": "é"}\n')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_give_the_same_result(run, encoding, newline):
    source = "#!/usr/bin/env forerun\nconsole.log(`é\n😀`) // note\nnull.a".replace("\n", newline)
    status, out, err = run(source.encode(encoding))
    assert (status, out) == (1, "é\n😀\n")
    assert err.startswith("main.ts:4:")
    assert "\n  null.a\n" in err


def test_another_encoding_is_refused_with_its_line(run):
    message = "forerun: main.ts:2: The byte 0xe9 is not valid utf-8. Save the text as UTF-8.\n"
    assert run("console.log(1);\n'é';".encode("cp1252")) == (2, "", message)


@pytest.mark.parametrize(
    ("source", "options", "status", "message"),
    [
        ("", [], 0, ""),
        ("throw new RangeError('no');", [], 1, "RangeError: no"),
        ("null.a; throw new Error('second');", ["--continue-on-error"], 1, "second"),
        ("1;", ["--timeout", "-1"], 2, "timeout"),
        ("1;", ["--tools", "missing"], 2, "No module named 'missing'"),
        ("1;", ["--tools", "my_tools:missing"], 2, "no attribute 'missing'"),
        ("1;", ["--tools", "./my_tools"], 2, "a path that ends in .py"),
        ("1;", ["--max-memory", "1MiB"], 2, "not 1048576"),
        ("1;", ["--max-memory", "256MiB"], 0, "=> 1"),
        ("const a = ;", [], 3, "main.ts:1:11: SyntaxError"),
        ("for (;;);", ["--timeout", "0.05", "--max-calls", "none"], 4, "timeout"),
        ("for (;;) await add(1, 2);", ["--tools", "my_tools.py", "--max-calls", "2"], 4, "2 x add (ok)"),
    ],
)
def test_exit_status_follows_the_error_type(run, source, options, status, message):
    outcome = run(source, *options)
    assert outcome[0] == status
    assert message in outcome[2]


def test_missing_file_is_a_usage_error(capsys):
    assert main(["run", "missing.ts"]) == 2
    assert capsys.readouterr().err == "forerun: cannot read missing.ts: No such file or directory\n"


def test_json_is_strict_and_holds_events_then_the_result(run):
    source = "console.log('\\ud800');\nawait add(1, 2);\n[NaN, new Uint8Array([1]), new Set([day]), new Map([[1, 2]])]"
    _, out, _ = run(source, "--json", "--tools", "my_tools", "--tools", "my_tools:extras")
    *events, result = (json.loads(line, parse_constant=pytest.fail) for line in out.splitlines())
    assert [event["line"] for event in events if event["statement"]] == [1, 2, 3]
    assert "".join(event["logs"] for event in events) == result["logs"]
    assert result["value"] == ["NaN", "AQ==", ["2030-01-02"], [[1, 2]]]
    assert [(call["name"], call["args"], call["outcome"]) for call in result["calls"]] == [("add", [1, 2], "ok")]


def test_output_cannot_drive_the_terminal(run):
    _, out, err = run(r"console.log('\x1b[2J'); throw new Error('\x1b]0;title\x07');", "--timeline")
    assert out == "\\x1b[2J\n"
    assert "\x1b" not in err
    assert "text arriving" in err


def test_suffix_chooses_markdown_or_jsx(run):
    assert run("Say:\n```ts\nconsole.log(1)\n```\nDone.", name="reply.md")[:2] == (0, "1\n")
    source = "const React = { createElement: (tag) => tag }; console.log(<b />);"
    assert run(source, name="view.tsx")[:2] == (0, "b\n")


def test_piped_input_runs_as_it_arrives():
    with start_command() as process:
        process.stdin.write(b"\xef\xbb\xbfconsole.log(1); console.log('\xc3")
        assert process.stdout.readline() == b"1\n"
        assert process.communicate(b"\xa9')") == ("é\n".encode(), b"")
    assert process.returncode == 0


def test_output_that_the_locale_cannot_show_is_spelled_out(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert subprocess.check_output(COMMAND, input="console.log('é');".encode()) == b"\\xe9\n"


def test_error_ends_the_command_while_the_pipe_is_open():
    with start_command("-") as process:
        process.stdin.write(b"null.a;")
        assert process.wait(20) == 1


def test_pipe_does_not_prove_a_last_call_complete_but_a_file_does(tmp_path):
    command, source = [*COMMAND, "--tools", "my_tools"], b"await add(1, 2)"
    piped = subprocess.run(command, input=source, capture_output=True)
    assert piped.returncode == 3
    assert b"--assume-complete" in piped.stderr
    assert b"adding" not in piped.stderr
    (path := tmp_path / "main.ts").write_bytes(source)
    with path.open() as file:
        assert subprocess.run(command, stdin=file, capture_output=True).stderr == b"adding\n=> 3\n"


def test_ctrl_c_says_which_calls_were_made():
    with start_command("--tools", "my_tools") as process:
        process.stdin.write(b"hang(); await add(1, 2); console.log(1);")
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        assert b"1 x hang (unknown), 1 x add (ok)" in process.stderr.read()


def test_reader_that_leaves_ends_the_command_quietly():
    with start_command() as process:
        process.stdout.close()
        assert process.communicate(b"for (;;) console.log(1);")[1] == b""
    assert process.returncode == 141


def test_tool_that_raises_shows_its_traceback_to_the_user_and_not_to_the_code(run):
    source = "await lookup('k').catch((error) => console.log(error.message)); await lookup('j');"
    status, out, err = run(source, "--tools", "my_tools")
    assert (status, out) == (1, "The tool raised KeyError\n")
    assert err.startswith("Tool lookup raised KeyError\nTraceback")
    assert err.count('  File "') == 1
    assert "KeyError: 'k'" in err


def test_what_a_tools_subprocess_prints_stays_out_of_the_json():
    process = subprocess.run([*COMMAND, "--json", "--tools", "my_tools"], input=b"await shell();", capture_output=True)
    assert [json.loads(line)["type"] for line in process.stdout.splitlines()] == ["event", "result"]
    assert process.stderr == b"from a subprocess\n"


@pytest.mark.parametrize(
    ("name", "text", "status", "message"),
    [
        ("my_tools.py", "def f(): ...\n1 / 0", 2, "ZeroDivisionError: division by zero (my_tools.py, line 2)"),
        ("my_tools.py", "raise SystemExit(7)", 2, "SystemExit: 7 (my_tools.py, line 1)"),
        ("my_tools.v2.py", "def f(): ...", 2, "another dot"),
        ("sys.py", "def f(): ...", 2, "another module is already called 'sys'"),
        ("my_tools.py", "class A: ...\nf = lambda: 1\n__all__ = ['A', 'f']", 0, "=> 1"),
        ("my_tools.py", "import forerun, os\nf = forerun.tool(os.getpid)", 0, f"=> {os.getpid()}"),
    ],
    ids=range(6),
)
def test_tool_files_load_or_name_their_fault(run, tmp_path, name, text, status, message):
    (tmp_path / name).write_text(text)
    outcome = run("await f();", "--tools", name)
    assert outcome[0] == status
    assert message in outcome[2]


def test_named_pipe_runs_as_it_arrives_and_proves_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with start_command("pipe", "--tools", "my_tools") as process:
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            pipe.write(b"console.log(1); await add(1, 2)")
            assert process.stdout.readline() == b"1\n"
        assert b"adding" not in process.communicate()[1]
    assert process.returncode == 3


@pytest.mark.parametrize(("text", "width"), [("ab", 2), ("日本", 4), ("😀", 2), ("\x1b", 4)])
def test_caret_allows_for_wide_characters(run, text, width):
    caret = run(f"'{text}'; const = 1;")[2].splitlines()[2]
    assert caret == " " * (len("  ''; const ") + width) + "^"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error_with_no_traceback():
    with open("/dev/full", "w") as full:
        process = subprocess.run(COMMAND, input=b"console.log(1);", stdout=full, stderr=PIPE)
    assert (process.returncode, process.stderr) == (2, b"forerun: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(("options", "expected"), [([], b"Asia/Tokyo\n"), (["--timezone", "UTC"], b"UTC\n")])
def test_time_zone_is_the_local_one_by_default(monkeypatch, options, expected):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    source = b"console.log(Intl.DateTimeFormat().resolvedOptions().timeZone);"
    assert subprocess.check_output([*COMMAND, *options], input=source) == expected


def test_mcp_config_file_gives_the_code_its_servers(tmp_path):
    server = {"command": sys.executable, "args": [str(EXAMPLES / "mcp_server_tools.py"), "serve"]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": server}}))
    source = b'console.log(await shop.order({ item: "pens", count: 1 }));'
    assert b"Ordered 1 of pens" in subprocess.check_output([*COMMAND, "--mcp-config", "mcp.json"], input=source)
