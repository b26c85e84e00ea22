"""Adapters for model SDKs, agent frameworks and MCP. Each module imports its own library."""
