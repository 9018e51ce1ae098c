"""A .json case, which is pandapower's or PowerModels'. It is read as plain data."""

import json
from pathlib import Path

from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.readers import pandapower, powermodels
from tieline.grid.readers.source import read_text


def read(path: Path) -> Network:
    name, edition = path.stem, f"file {path.name}"
    try:
        data = json.loads(read_text(path))
        if isinstance(data, dict) and data.get("_class") == "pandapowerNet":
            return pandapower.network_from_json(data, name, edition)
        if isinstance(data, dict) and ("baseMVA" in data or "nw" in data):
            return powermodels.network_from_json(data, name, edition)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: this is not JSON ({error.msg}).") from error
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        RecursionError,
    ) as error:
        # JSON can hold any shape in any place. Values are checked, with their element, on reading.
        raise InputError(
            f"the file is not laid out as its format requires ({error!r:.100}). Export it again."
        ) from error
    raise InputError("this is neither pandapower's to_json output nor a PowerModels network.")
