from pathlib import Path

import pytest
from huggingface_hub import snapshot_download


@pytest.fixture(scope="session")
def smollm2_folder():
    patterns = ["*.json", "model.safetensors"]
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=patterns))
