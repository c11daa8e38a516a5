"""The MCP server: the answers as tools for coding assistants. `docs/mcp.md` describes it."""
