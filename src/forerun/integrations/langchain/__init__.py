"""A LangChain middleware: `create_agent(model, tools, middleware=[ForerunMiddleware()])`."""

from forerun.extras import require_extra

with require_extra("langchain"):
    from forerun.integrations.langchain.middleware import ForerunMiddleware

__all__ = ["ForerunMiddleware"]
