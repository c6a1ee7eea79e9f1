"""Every file under a site's roots: downloaded in parallel, parsed and handed over one at a time."""

from bisect import insort
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

from sitemon.model.address import page_key, path_of
from sitemon.model.file import Failure
from sitemon.model.memory import FileRead, Place, Scope
from sitemon.parse.collector import MAX_FILES
from sitemon.sitemaps.reader import Attempt, Fetched, Reader, Task, failed

MAX_DEPTH = 10

_THREADS = 4
_DOWNLOADS_AHEAD = 12  # each waits in a temporary file


class Walk:
    def __init__(
        self,
        reader: Reader,
        roots: list[Task | Attempt],
        scope: Scope,
        doubtful_folder: Task | None = None,
        timed_out_at: Mapping[str, datetime] = {},
    ) -> None:
        """A `doubtful_folder` fails if no page lies under it, since any mistyped path reads as a folder.

        Files in `timed_out_at` go last, in the order of those times. A host is given up after a few
        time-outs, and files that always hang must not keep the same others from being read each time.
        """
        self._reader = reader
        is_ignored = doubtful_folder and scope.skips_file(doubtful_folder.place.key)
        self._doubtful_folder = None if is_ignored else doubtful_folder
        self._pages_elsewhere = 0
        self._scope = scope
        self._seen: set[str] = set()
        self._waiting: deque[Task] = deque()
        self._timed_out_at = timed_out_at
        self._postponed: list[Task] = []
        self._already_read: deque[Attempt] = deque()
        self._past_limit: str | None = None
        for root in roots:
            if isinstance(root, Task):
                self._queue(root)
            elif self._is_wanted(root.task.place.key):
                self._already_read.append(root)

    @property
    def files_found(self) -> int:
        return len(self._seen)

    def __iter__(self) -> Iterator[Attempt]:
        """A file's listings are emptied when the next is asked for, so that no site waits with them."""
        for attempt in self._attempts():
            if self._doubtful_folder:
                self._look_for_folder(attempt)
            yield attempt
            if attempt.parsed:
                attempt.parsed.document.listings.clear()
        if self._doubtful_folder and self._pages_elsewhere:
            listed = f"{self._pages_elsewhere:,} listed"
            cause = f"it is no sitemap, and none of the {listed} pages is under {self._scope.folder}/"
            yield failed(self._doubtful_folder, Failure(f"{cause}. Check the URL"))

    def _look_for_folder(self, attempt: Attempt) -> None:
        is_inside = Scope(self._scope.folder).page_filter() or bool
        keys = [listing[0] for listing in attempt.parsed.document.listings] if attempt.parsed else []
        self._pages_elsewhere += len(keys)
        if not attempt.parsed or any(map(is_inside, keys)):
            self._doubtful_folder = None

    def _attempts(self) -> Iterator[Attempt]:
        while self._already_read:
            yield self._followed(self._already_read.popleft())
        pool = ThreadPoolExecutor(_THREADS, "download")
        running: deque[tuple[Task, Future[Fetched]]] = deque()
        try:
            while self._waiting or running or self._postponed:
                if not (self._waiting or running):
                    self._waiting, self._postponed = deque(self._postponed), []
                while self._waiting and len(running) < _DOWNLOADS_AHEAD:
                    task = self._waiting.popleft()
                    if refusal := self._refusal(task):
                        yield refusal
                    else:
                        running.append((task, pool.submit(self._reader.download, task)))
                if running:
                    task, reply = running.popleft()
                    yield self._followed(self._reader.interpret(task, reply.result()))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _refusal(self, task: Task) -> Attempt | None:
        if task.depth > MAX_DEPTH:
            return failed(task, Failure(f"it lies deeper than the limit of {MAX_DEPTH} levels of index"))
        if self._past_limit:
            refusal = failed(task, _TOO_MANY)
            return refusal._replace(read=replace(refusal.read, under=self._past_limit))
        return None

    def _followed(self, attempt: Attempt) -> Attempt:
        task, content = attempt.task, attempt.read.content
        if content is None or not content.children:
            return attempt
        children = {key: url for url in content.children if (key := page_key(url)) and key not in self._seen}
        if self._is_another_index(attempt.read, children):
            return failed(task, _NOTHING_OF_ITS_OWN.after_redirect(attempt.read.redirected_to))
        if len(self._seen) + len(children) > MAX_FILES:
            self._past_limit = task.place.url
            return failed(task, _TOO_MANY.after_redirect(attempt.read.redirected_to))
        for key, url in children.items():
            self._queue(Task(Place(url, key, task.place.source, task.place.key), depth=task.depth + 1))
        return attempt

    def _is_another_index(self, read: FileRead, new_children: Iterable[str]) -> bool:
        """Whether a child answers with some other file's index. Roots may be several URLs of one."""
        place = read.place
        if place.parent is None or read.content is None:
            return False
        adds_nothing = all(map(self._scope.skips_file, new_children))
        if read.redirected_to:
            return adds_nothing or page_key(read.redirected_to) in self._seen
        lists_itself = place.key in map(page_key, read.content.children)
        return adds_nothing and lists_itself and path_of(place.key) != path_of(place.parent)

    def _queue(self, task: Task) -> None:
        if not self._is_wanted(task.place.key):
            return
        if task.place.key in self._timed_out_at:
            insort(self._postponed, task, key=lambda one: self._timed_out_at[one.place.key])
        else:
            self._waiting.append(task)

    def _is_wanted(self, key: str) -> bool:
        if key in self._seen or self._scope.skips_file(key):
            return False
        self._seen.add(key)
        return True


_NOTHING_OF_ITS_OWN = Failure("the answer is an index of the other sitemaps, with no pages of its own")
_TOO_MANY = Failure(f"the site has more than the limit of {MAX_FILES:,} files")
