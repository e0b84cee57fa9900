"""Reports a benchmark's measurements against its targets."""

import sys


class Targets:
    """Prints each check's result. On exit, fails the process if any target was missed."""

    def __enter__(self) -> Targets:
        self._missed_count = 0
        return self

    def check(self, is_met: object, summary: str) -> None:
        self._missed_count += not is_met
        print(f"{'ok    ' if is_met else 'MISSED'} {summary}", flush=True)

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None and self._missed_count:
            sys.exit(f"{self._missed_count} targets missed")
