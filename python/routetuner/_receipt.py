"""What `load` needs of a receipt."""

import importlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import MachineError, RequestError

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Receipt:
    sha256: str
    backend: str
    version: str | None
    device: str
    has_plugins: bool
    hardware_compatible: bool
    run_settings: dict[str, str]

    @staticmethod
    def beside(engine: Path) -> "Receipt":
        file = Path(f"{engine}.receipt.json")
        if not file.is_file():
            raise RequestError(f"{engine} has no receipt. Copy {file.name} with it.")
        try:
            document = json.loads(file.read_bytes())
            if document["formatVersion"] == _FORMAT_VERSION:
                machine = document["machine"]
                return Receipt(
                    sha256=document["engine"]["sha256"],
                    backend=machine["backend"],
                    version=machine.get(machine["backend"]),
                    device=str(machine["device"]),
                    has_plugins=machine.get("plugins") is not None,
                    hardware_compatible=document["build"]["options"].get("hardwareCompatibility") is not None,
                    run_settings=dict(document["runSettings"]),
                )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RequestError(f"The receipt {file} is damaged ({error!r}). Copy it again.") from error
        raise RequestError(f"{file} has receipt format {document['formatVersion']!r}, which needs a later routetuner.")

    def library(self, module: str, package: str) -> Any:
        """Imports what the engine needs, which `pip install package` would give."""
        try:
            return importlib.import_module(module)
        except ImportError as error:
            raise MachineError(f"The engine needs {module} ({error}). Run pip install '{package}'.") from error

    def requirement(self, package: str) -> str:
        """That package in the engine's own version."""
        return f"{package}=={'.'.join(self.version.split('.')[:3])}.*" if self.version else package

    def other_device(self, device: str) -> RequestError:
        return RequestError(
            f"The engine was tuned on {self.device!r}, and this is {device!r}. Tune it here, or pass it through"
            " check(revalidate=True) and load it with allow_other_device=True."
        )
