"""The default name of the tool that takes code, which the prompt declares and the stream readers recognise."""

TOOL_NAME = "run_typescript"
