"""The folders of C++ source, in the order of docs/architecture.md."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = [
    "base",
    "models",
    "topologies",
    "loads",
    "engine",
    "deployment",
    "sim",
    "check",
    "plan",
    "validate",
    "report",
    "server",
    "cli",
]
