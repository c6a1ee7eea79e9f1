"""What the gate before a deploy counted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gate:
    max_removed: int
    removed: int
    moved: int  # with no redirect that is known of. 0 if moves are allowed
    moved_to_other_hosts: int
    example: tuple[str, str] | None  # the old and new URL of one of `moved`
    hosts: tuple[str, str] | None  # the old and new host of most that changed theirs
    is_of_a_build: bool  # the new side is a folder, so its redirects were read
    complete: bool
    file_before_rule: str | None = None  # one that is served at a moved page's old URL, in place of its rule

    @property
    def total(self) -> int:
        return self.removed + self.moved + self.moved_to_other_hosts

    @property
    def exit_status(self) -> int:
        if self.total > self.max_removed:
            return 1
        return 0 if self.complete else 3
