"""The MCP server, on standard input and output."""

import asyncio
import importlib.metadata
import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tieline.capabilities.runner import Runner
from tieline.common.errors import AmbiguousError, InputError
from tieline.interfaces.mcp import tools
from tieline.interfaces.mcp.watch import Watch


class Service:
    """Runs calls one at a time, in the order of their arrival, since they share one study."""

    def __init__(self, runner: Runner, tool_set: str) -> None:
        self._runner = runner
        self._tool_set = tool_set
        self.thread = ThreadPoolExecutor(1)
        self.server: Server[Any] = Server(
            "tieline",
            version=importlib.metadata.version("tieline"),
            instructions=tools.instructions(tool_set),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def _list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        served = tools.served(self._tool_set).values()
        return types.ListToolsResult(tools=[tools.describe(each) for each in served])

    async def _call_tool(
        self, request: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        watch = Watch()
        running = asyncio.get_running_loop().run_in_executor(self.thread, self._answer, call, watch)
        running.add_done_callback(watch.finish)
        try:
            await watch.relay(request.session.report_progress)
            return await running
        finally:
            watch.cancel()
            running.cancel()

    def _answer(self, call: types.CallToolRequestParams, watch: Watch) -> types.CallToolResult:
        try:
            return self._run(call, watch)
        except AmbiguousError as error:
            return tools.refusal(f"Ask the user: {error}")
        except InputError as error:
            return tools.refusal(str(error))
        except Exception as error:
            logging.getLogger("tieline").exception("%s failed.", call.name)
            return tools.refusal(
                f"tieline failed through a fault of its own ({type(error).__name__}: {error}). "
                "The study is unchanged."
            )

    def _run(self, call: types.CallToolRequestParams, watch: Watch) -> types.CallToolResult:
        served = tools.served(self._tool_set)
        if call.name not in served:
            raise InputError(f"There is no tool {call.name}. Choose from: {', '.join(served)}.")
        workers = replace(self._runner.workers, progress=watch.progress)
        runner = replace(self._runner, workers=workers)
        # A client that gets no reply takes its call for undone, so it is kept only with one.
        with runner.study.database.transaction(watch.check):
            reply = tools.reply(served[call.name], runner.call(call.name, call.arguments or {}))
            watch.check()
        return reply


def serve(runner: Runner, tool_set: str) -> None:
    """Serve until standard input closes."""
    # A read from standard input cannot be interrupted, and a study outlasts a kill at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve(Service(runner, tool_set)))
    # What a solver has left in C's buffers is written at exit, and must not reach the client.
    os.dup2(2, 1)


async def _serve(service: Service) -> None:
    # Meanwhile the transport sends whatever else is printed, from C too, to standard error.
    async with stdio_server() as (incoming, outgoing):
        options = service.server.create_initialization_options()
        with service.thread:
            await service.server.run(incoming, outgoing, options)
