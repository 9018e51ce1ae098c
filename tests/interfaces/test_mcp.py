"""The server, as a process of its own, through the official client and through a bare pipe."""

import asyncio
import json
import os
import shutil
import subprocess
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path

import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.toy import COMMAND, ROOT
from tieline.capabilities.brief import ADDED_FIELDS
from tieline.capabilities.files import client_files
from tieline.capabilities.registry import all_capabilities
from tieline.common.errors import InputError
from tieline.interfaces.mcp import tools, watch


@asynccontextmanager
async def connected(folder, *options, mode="auto"):
    command, *arguments = [*COMMAND, "mcp", *map(str, options)]
    server = StdioServerParameters(
        command=command, args=arguments, cwd=folder, env=dict(os.environ)
    )
    with (folder / "stderr").open("w") as log:
        async with Client(stdio_client(server, log), mode=mode) as client:
            yield client


async def answer(client, name, **arguments):
    """The client has checked it against the tool's output schema."""
    reply = await client.call_tool(name, arguments)
    assert not reply.is_error, reply.content[0].text
    assert json.loads(reply.content[0].text) == reply.structured_content
    return reply.structured_content


async def refusal(client, name, **arguments):
    reply = await client.call_tool(name, arguments)
    assert reply.is_error
    return reply.content[0].text


def size(content):
    return len(json.dumps(content, separators=(",", ":")))


def test_a_client_solves_drills_down_and_is_told_its_mistakes(tmp_path, tieline):
    async def session():
        async with connected(tmp_path, "--study", "study.tieline") as client:
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert listed.keys() == {*all_capabilities(), "toy_total", "toy_edit"}
            assert listed["solve_base_case"].annotations.read_only_hint
            assert not listed["export_case"].annotations.read_only_hint

            flow = await answer(client, "solve_base_case", case="case118", q_limits=False)
            assert flow["losses_mw"] == pytest.approx(132.863, abs=1e-3)  # as MATPOWER prints
            assert flow["shortened"]["buses"] == 118
            assert size(flow) < 2500
            page = await answer(
                client, "query_result", result_id=flow["result_id"], table="buses", offset=110
            )
            assert [row["bus"] for row in page["rows"]] == list(range(111, 119))

            assert "p_mw: Input should be" in await refusal(client, "toy_edit", p_mw="much")
            assert "no tool solve" in await refusal(client, "solve")
            assert len(await refusal(client, "toy_total", case="x" * 100_000)) < 2100
            asked = await refusal(client, "toy_edit", p_mw=1, then="ask")
            assert asked == "Ask the user: Which circuit?"
            assert "fault of its own" in await refusal(client, "toy_edit", p_mw=1, then="fail")
            assert (await answer(client, "list_edits"))["edit_count"] == 0

    asyncio.run(session())
    assert tieline("replay", tmp_path / "study.tieline", "--json").json["status"] == "same"


def test_progress_grows_and_a_cancelled_call_leaves_nothing(tmp_path):
    heard, started = [], asyncio.Event()

    async def hear(progress, total, message):
        heard.append((progress, total, message))
        started.set()

    async def session():
        async with connected(tmp_path) as client:
            await answer(client, "toy_total", case="case14")
            await client.call_tool("toy_edit", {"p_mw": 1, "steps": 8}, progress_callback=hear)
            await answer(client, "list_edits")
            assert heard[-1] == (pytest.approx(8, abs=0.1), pytest.approx(8, abs=0.1), "Toying")
            assert all(earlier[0] < later[0] for earlier, later in pairwise(heard))

            started.clear()
            endless = {"p_mw": 2, "steps": 20_000}
            call = asyncio.create_task(client.call_tool("toy_edit", endless, None, hear))
            await started.wait()
            call.cancel()
            with suppress(asyncio.CancelledError):
                await call
            total = await asyncio.wait_for(answer(client, "toy_total"), 60)
            assert total["total_mw"] == pytest.approx(260)

            together = [answer(client, "toy_edit", p_mw=p_mw) for p_mw in range(10, 20)]
            totals_mw = [each["total_mw"] for each in await asyncio.gather(*together)]
            assert totals_mw == pytest.approx(range(269, 279))

    asyncio.run(session())
    assert "Traceback" not in (tmp_path / "stderr").read_text()


def test_a_blind_client_has_eight_tools_and_whole_replies_that_lead_nowhere(tmp_path, tieline):
    shutil.copytree(ROOT / "tests/cases/hydro/hub", root := tmp_path / "hub")
    shutil.copy(root / "scenarios.csv", tmp_path)
    text = (root / "case.toml").read_text()
    (root / "reaching.toml").write_text(text.replace("scenarios.csv", "../scenarios.csv"))
    cut = {"stage": 1, "intercepts": [1e8], "coefficients_per_mwh": [[-150, -150]]}
    calls = {
        "load_hydro_case": {"case": "case.toml"},
        "get_topology": {},
        "get_horizon": {},
        "get_scenario_statistics": {},
        "set_cuts": cut,
        "simulate_stage": {"stage": 1, "scenario": 2, "storage_gwh": [300, 100]},
        "simulate_scenario": {"scenario": 2},
        "simulate_all": {},
    }

    async def session():
        async with connected(tmp_path, "--tools", "blind", "--root", root) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == calls.keys()
            for other in ("train_sddp_policy", "query_result", "simulate_stage_batch"):
                assert "There is no tool" in await refusal(client, other)
            await refusal(client, "load_hydro_case", case="reaching.toml")
            return [await answer(client, name, **given) for name, given in calls.items()]

    replies = asyncio.run(session())
    assert not any(reply.keys() & {"result_id", *ADDED_FIELDS} for reply in replies)
    calls["load_hydro_case"]["case"] = str(root / "reaching.toml")
    for (name, given), reply in zip(calls.items(), replies, strict=True):
        printed = tieline("call", name, json.dumps(given), "--json", "--study", tmp_path / "study")
        assert reply == printed.json


def test_files_are_confined_to_the_root_and_never_replaced(tmp_path):
    (root := tmp_path / "cases").mkdir()
    for folder in (tmp_path, root):
        shutil.copy(ROOT / "tests/cases/grid/shunts/case.m", folder)
    (root / "link.m").symlink_to(tmp_path / "case.m")

    async def session():
        async with connected(tmp_path, "--root", root, "--tools", "grid", mode="legacy") as client:
            await answer(client, "check_case", case="case.m")
            for outside in ("../case.m", str(tmp_path / "case.m"), "link.m"):
                assert "outside" in await refusal(client, "check_case", case=outside)
            assert "outside" in await refusal(client, "export_case", path="../new.m")
            assert "exists already" in await refusal(client, "export_case", path="case.m")
            await answer(client, "export_case", path="new.m")

    asyncio.run(session())
    assert [path.parent for path in tmp_path.rglob("new.m")] == [root]


def test_a_server_started_at_the_top_of_the_file_system_takes_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "cwd", lambda: Path(tmp_path.anchor))
    with pytest.raises(InputError, match="--root FOLDER"):
        client_files(None).path(tmp_path / "case.m")
    with pytest.raises(InputError, match="not a folder"):
        client_files(tmp_path / "missing")


def test_the_handshake_loads_no_solver_and_only_protocol_is_printed(tmp_path):
    executable, *arguments = COMMAND
    with (tmp_path / "stderr").open("w") as log:
        server = subprocess.Popen(
            [executable, "-X", "importtime", *arguments, "mcp"],
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def request(method, **params):
        send(id=method, method=method, params=params)
        while "id" not in (reply := json.loads(server.stdout.readline())):
            pass
        return reply["result"]

    client = {"name": "test", "version": "1"}
    greeting = request(
        "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
    )
    assert greeting["serverInfo"]["name"] == "tieline"
    send(method="notifications/initialized")
    assert request("tools/list")["tools"]
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "stderr").open()}
    assert "mcp" in imported
    assert not imported & {"numba", "scipy", "casadi", "highspy", "pydantic_ai", "matplotlib"}

    request("tools/call", name="toy_total", arguments={"case": "case14"})
    noisy = request("tools/call", name="toy_edit", arguments={"p_mw": 1, "then": "print"})
    assert noisy["structuredContent"]["total_mw"] == pytest.approx(260)
    assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0
    printed = (tmp_path / "stderr").read_text()
    assert "noise from C" in printed
    assert "noise from Python" in printed


def test_every_tool_has_valid_schemas():
    for capability in tools.served("all").values():
        tool = tools.describe(capability)
        assert tool.description
        for schema in (tool.input_schema, tool.output_schema):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object"


def test_progress_keeps_growing_through_stages_and_silences(monkeypatch):
    monkeypatch.setattr(watch, "_LONGEST_SILENCE_SECONDS", 0.01)
    monkeypatch.setattr(watch, "_SHORTEST_GAP_SECONDS", -1)
    heard = []

    async def session():
        async def hear(progress, total, message):
            heard.append((progress, total))
            if len(heard) == 6:
                watched.finish(None)

        watched = watch.Watch()
        for report in [
            ("Outages", 5, 10),
            ("Outages", 10, 10),
            ("Again", 1, 4),
            ("Again", 0, None),
        ]:
            watched.progress(*report)
        await watched.relay(hear)

    asyncio.run(session())
    assert heard[:3] == [(5, 10), (10, 10), (11, 14)]
    assert all(earlier[0] < later[0] for earlier, later in pairwise(heard))
