import os
import shlex
import signal
import subprocess
import sys

import pytest

from forerun.cli import main
from tests.integrations.test_examples import EXAMPLES
from tests.support.providers import STALL, TIMEOUT_SECONDS, code_call, text

TOOLS = ["--tools", str(EXAMPLES / "chat_tools.py")]
MODEL = ["--model", "openai-chat:m"]
SEND = 'console.log(await send_mail("ada@example.com", "Hi"));'


@pytest.fixture
def chat(provider, monkeypatch, capfd, tmp_path):
    for name, value in provider.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("FORERUN_MODEL", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def chat(*arguments, typed=""):
        (tmp_path / "typed").write_text(typed)
        with (tmp_path / "typed").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            return main(["chat", *arguments]), "".join(capfd.readouterr())

    return chat


def test_errors_go_back_to_the_model_and_variables_last(provider, chat):
    provider.reply(text("Let me see."), code_call('const t = await temperature("Oslo");\nt.a.b;'))
    provider.reply(text("It is 4."))
    provider.reply(code_call("console.log(t * 10);", id="call_2"))
    provider.reply(text("It is 40."))
    status, output = chat(*MODEL, *TOOLS, typed="Oslo?\n\nTimes ten?\n")
    assert status == 0
    assert "TypeError" in provider.sent(1)
    assert output.startswith('> \nLet me see.\n| const t = await temperature("Oslo");\n| t.a.b;\n! TypeError')
    assert "| console.log(t * 10);\n  40\nIt is 40.\n" in output


@pytest.mark.parametrize(("typed", "is_sent"), [("y\n", True), ("no\n", False), ("\n", False), ("", False)])
def test_chat_asks_before_a_tool_that_needs_approval(provider, chat, typed, is_sent):
    provider.reply(text(f"```ts\n{SEND}\n```"))
    provider.reply(text("Done."))
    _, output = chat(*MODEL, *TOOLS, "--fences", "Go", typed=typed)
    assert "Allow send_mail(to='ada@example.com', text='Hi')? [y/N]" in output
    assert ("Sent 2 characters" in provider.sent()) == is_sent


@pytest.mark.parametrize(("address", "is_sent"), [("ada@example.com", True), ("eve@example.org", False)])
def test_allow_drops_the_question_but_not_the_tools_own_rule(provider, chat, address, is_sent):
    provider.reply(code_call(SEND.replace("ada@example.com", address)))
    provider.reply(text("Done."))
    _, output = chat(*MODEL, *TOOLS, "--allow", "send_*", "Go")
    assert ("Allow" in output, "Sent 2 characters" in output) == (False, is_sent)


def test_mcp_tools_are_asked_about(provider, chat):
    provider.reply(code_call('await shop.list_stock(); await shop.order({ item: "pens", count: 1 });'))
    provider.reply(text("Done."))
    server = shlex.join([sys.executable, str(EXAMPLES / "mcp_server_tools.py"), "serve"])
    _, output = chat(*MODEL, "--mcp", f"shop={server}", "--allow", "shop.list_*", "Go", typed="y\n")
    assert output.count("Allow") == 1
    assert "Ordered 1 of pens" in provider.sent()


def test_model_cannot_drive_the_terminal(provider, chat):
    provider.reply(text("\x1b[2J[bold]"), code_call('console.log("\\x1b[2J"); throw Error("\\x1b[2J"); // \x1b'))
    provider.reply(text("Done."))
    _, output = chat(*MODEL, "Go")
    assert "\x1b" not in output
    assert "\\x1b[2J[bold]" in output


@pytest.mark.parametrize(("ending", "expected_message"), [("refused", "400"), ("length", "cut off")])
def test_answer_that_fails_says_why(provider, chat, ending, expected_message):
    provider.reply(text("Well"), ending=ending)
    status, output = chat(*MODEL, "Go")
    assert (status, expected_message in output) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "--model"),
        (["--model", "nobody:m"], "nobody"),
        ([*MODEL, "--mcp", "shop"], "NAME=URL"),
        ([*MODEL, "--mcp", "shop=no-such-program"], "no-such-program"),
        ([*MODEL, *TOOLS, "--ask", "sned*"], "no tool is named sned*"),
        ([*MODEL, "--max-steps", "0"], "at least 1"),
    ],
)
def test_bad_arguments_exit_with_status_2(chat, arguments, expected_message):
    status, output = chat(*arguments)
    assert (status, expected_message in output) == (2, True)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_stops_the_answer_and_keeps_the_variables(provider):
    provider.reply(code_call('const kept = 42; console.log("ready");', STALL))
    provider.reply(code_call("console.log(kept + 1);", id="call_2"))
    provider.reply(text("Done."))
    with subprocess.Popen(
        [sys.executable, "-m", "forerun", "chat", *MODEL],
        env=os.environ | provider.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
        start_new_session=True,
    ) as process:
        process.stdin.write("Go\n")
        assert "  ready\n" in process.stdout
        os.killpg(process.pid, signal.SIGINT)
        assert "! Stopped.\n" in process.stdout
        output, _ = process.communicate("Again\n", timeout=TIMEOUT_SECONDS)
    assert (process.returncode, "  43\n" in output) == (0, True)
