"""The command line, the chat, the MCP server and the Python API: they parse and print."""
