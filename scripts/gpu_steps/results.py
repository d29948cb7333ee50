"""What a run has found so far. Each addition is saved at once, so a killed run keeps the rest."""

import json
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

PASSED, FAILED, CRASHED, OUT_OF_TIME = "passed", "FAILED", "CRASHED", "OUT OF TIME"
UNFINISHED, COULD_NOT_RUN, NOT_RUN = "UNFINISHED", "could not run", "not run"
WORST_FIRST = [CRASHED, FAILED, OUT_OF_TIME, UNFINISHED, COULD_NOT_RUN, NOT_RUN, PASSED]


def worst(states: list[str]) -> str:
    return min(states, key=WORST_FIRST.index, default=NOT_RUN)


@dataclass
class Findings:
    """Of one step."""

    rehearsal: bool
    repeat: str
    card: str = ""
    state: str = UNFINISHED
    seconds: float = 0
    checks: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The state and the details, by name."""
    table: list[str] = field(default_factory=list)


def load(folder: Path) -> dict[str, Findings]:
    saved = json.loads((folder / "results.json").read_text())
    return {step: Findings(**findings) for step, findings in saved.items()}


class Results:
    """A folder with results.json and log.txt. A step replaces only its own earlier findings."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.steps = load(folder) if (folder / "results.json").exists() else {}
        self.lock = threading.RLock()

    def log(self, text: str) -> None:
        with self.lock, (self.folder / "log.txt").open("a", encoding="utf-8") as file:
            print(text, file=file)

    def say(self, text: str) -> None:
        with self.lock:
            self.log(text)
            print(text, flush=True)

    def save(self) -> None:
        with self.lock:
            saved = {step: asdict(findings) for step, findings in self.steps.items()}
            draft = self.folder / "results.draft"
            draft.write_text(json.dumps(saved, indent=1))
            draft.replace(self.folder / "results.json")
