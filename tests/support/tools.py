"""Drives values.js and ToolRegistry without a session."""

import json
import os
import subprocess
from importlib.resources import files
from pathlib import Path

import deno

from forerun.tools import ToolRegistry
from forerun.values import decode, encode
from forerun.values.format import LIMITS

VALUES_JS = Path(str(files("forerun") / "worker" / "protocol" / "values.js")).as_uri()


def run_deno(*arguments, stdin=b""):
    environment = {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
    process = subprocess.run(
        [deno.find_deno_bin(), *arguments], input=stdin, capture_output=True, env=os.environ | environment
    )
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout


def evaluate_javascript(expressions, values=None, setup=""):
    """Return each expression's value, with `x` the matching Python value, or "TypeError: ..." if it cannot cross."""
    payloads = [encode(value).decode() for value in values or [None] * len(expressions)]
    calls = "\n".join(
        f"evaluate((x) => ({expression}), {json.dumps(payload)});"
        for expression, payload in zip(expressions, payloads, strict=True)
    )
    script = f"""
        import {{ decode, encode, setValueLimits }} from "{VALUES_JS}";
        setValueLimits({json.dumps(LIMITS)});
        const [utf8, stdout] = [new TextEncoder(), Deno.stdout];
        let output = "";
        function evaluate(fn, payload) {{
          try {{ output += encode(fn(decode(payload))); }} catch (e) {{ output += encode(e.name + ": " + e.message); }}
          output += "\\n";
        }}
        {setup}
        {calls}
        for (let bytes = utf8.encode(output); bytes.length;) bytes = bytes.subarray(stdout.writeSync(bytes));
    """
    output = run_deno("run", "--no-config", "-", stdin=script.encode())
    return [decode(line) for line in output.split(b"\n")[:-1]]


async def call_tool(function, *args, timezone="UTC"):
    """Return the Python result of calling `function` as the tool `f`."""
    return await ToolRegistry({"f": function}, timezone=timezone).bind("f", list(args)).invoke()


def make_echo_tool(annotation):
    def echo(value):
        return value

    echo.__annotations__["value"] = annotation
    return echo


async def get_visible_result(annotation, result):
    """Return what the code receives from a tool that is annotated with `annotation` and returns `result`."""

    async def get_result():
        return result

    get_result.__annotations__["return"] = annotation
    bound = ToolRegistry({"f": get_result}).bind("f", [])
    return decode(await bound.encode_result(await bound.invoke()))


def check_types(directory, declarations, program):
    path = directory / "program.ts"
    path.write_text(f"{declarations}\n{program}\nexport {{}};\n", encoding="utf-8")
    run_deno("check", "--no-config", str(path))
