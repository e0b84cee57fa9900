import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("model", ["sface", "classic"])
def test_demo_names_enrolled_people_and_rejects_impostor(model, monkeypatch):
    monkeypatch.setenv("FACECONE_MODEL", model)
    demo_path = Path(__file__).parents[2] / "examples" / "demo.py"
    output = subprocess.run([sys.executable, demo_path], capture_output=True, text=True, check=True)
    labels = [line.split()[2] for line in output.stdout.splitlines() if line.startswith(" 0:")]
    assert [label for label in labels if label not in ("unknown", "unclear")] == [
        "Ada",
        "Bo",
        "Cy",
        "Ada",
    ]
    assert len(labels) == 5
