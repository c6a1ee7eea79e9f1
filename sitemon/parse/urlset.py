"""The entries of a urlset or an index, with their extensions."""

from functools import lru_cache

from sitemon.model.entry import Details, Video
from sitemon.model.file import FileKind
from sitemon.parse.collector import Collector, Damaged, date_problem, plain_details
from sitemon.parse.stream import Element, Stream, name_of, split_tag, text_of

_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_FIELDS = frozenset({"loc", "lastmod", "changefreq", "priority"})
_EXTENSIONS = frozenset({"image", "video", "news", "link"})
# Each extension needs one tag of every group.
_REQUIRED = {
    "image": [["loc"]],
    "video": [["thumbnail_loc"], ["title"], ["description"], ["content_loc", "player_loc"]],
    "news": [["name"], ["language"], ["publication_date"], ["title"]],
}
_NOTICE_TAGS = frozenset({"br", "b", "font", "script", "style"})


def read_entries(stream: Stream, collector: Collector) -> None:
    before = collector.entries
    is_index = stream.root.kind is FileKind.INDEX
    has_junk = False
    for element in stream:
        name = name_of(element)
        if name == "url" and not is_index:
            _read_page(element, stream, collector)
        elif name in _NOTICE_TAGS:
            _refuse_nested_entries(element, stream)
            has_junk = True
        elif is_index or name == "sitemap":
            _read_child(element, stream, collector)
        else:
            _refuse_nested_entries(element, stream)
            collector.add_unusable(f"<{name}>")
    if has_junk or stream.loose_text:
        if collector.entries == before:
            raise Damaged(
                f"<{stream.root.tag}> at line {stream.root.line} holds other text in place of entries"
            )
        collector.remark_on_file("malformed-xml", "there is other text between the entries")


def remark_on_namespace(namespace: str, collector: Collector) -> None:
    if namespace != _NAMESPACE:
        declared = namespace and not namespace.startswith("urn:undeclared:")
        collector.remark_on_file("wrong-namespace", f"it is {namespace}" if declared else "there is none")


@lru_cache(maxsize=256)
def _role_of(tag: str, entry_tag: str) -> str:
    """An extension's own `loc` names no page, even if it has strayed out of its parent."""
    namespace, name = split_tag(tag)
    is_extension = namespace != split_tag(entry_tag)[0] and ("image" in namespace or "video" in namespace)
    return "" if is_extension and name in _FIELDS else name


def _read_child(entry: Element, stream: Stream, collector: Collector) -> None:
    for part in entry:
        _refuse_nested_entries(part, stream)
    entry_tag = str(entry.tag)
    urls = [text_of(part) for part in entry if _role_of(str(part.tag), entry_tag) == "loc"]
    if len(urls) != 1 or name_of(entry) != "sitemap" or stream.root.kind is not FileKind.INDEX:
        collector.remark_on_file("malformed-xml", "an index must list each file as one <loc> in a <sitemap>")
    for url in urls or [(entry.text or "").strip()]:
        collector.add_child(url)
    lastmod = next((text_of(part) for part in entry if name_of(part) == "lastmod"), "")
    if urls and lastmod and (problem := date_problem(lastmod)):
        collector.remark("invalid-lastmod", urls[0], problem)


def _read_page(entry: Element, stream: Stream, collector: Collector) -> None:
    fields: dict[str, str] = {}
    extensions: list[Element] = []
    entry_tag = str(entry.tag)
    for part in entry:
        role = _role_of(str(part.tag), entry_tag)
        if role in _FIELDS:
            if role == "loc" and "loc" in fields:
                collector.remark_on_file("malformed-xml", "a <url> has more than one <loc>")
                _add_page(fields, extensions, collector)
                fields, extensions = {}, []
            fields[role] = text_of(part)
        elif role in _EXTENSIONS:
            extensions.append(part)
        elif role == "url" or len(part):
            _refuse_nested_entries(part, stream)
    if "loc" not in fields:
        fields["loc"] = (entry.text or "").strip()
        if fields["loc"]:
            collector.remark_on_file("malformed-xml", "a <url> has its URL outside of a <loc>")
    _add_page(fields, extensions, collector)


def _refuse_nested_entries(element: Element, stream: Stream) -> None:
    """Skipping an element that holds entries would look as if their pages had left."""
    for entry in element.iter("{*}url", "{*}sitemap"):
        if entry.find("{*}loc") is not None:
            raise Damaged(f"the entry at line {stream.line_of(entry)} is inside another element")


def _add_page(fields: dict[str, str], extensions: list[Element], collector: Collector) -> None:
    url = fields["loc"]
    changefreq, priority = fields.get("changefreq") or None, fields.get("priority") or None
    if extensions:
        details = Details(changefreq, priority, *_read_extensions(extensions, url, collector)).pack()
    else:
        details = plain_details(changefreq, priority)
    collector.add_page(url, fields.get("lastmod") or None, details)


def _read_extensions(
    extensions: list[Element], page: str, collector: Collector
) -> tuple[tuple[str, ...], tuple[Video, ...], tuple[tuple[str, str], ...]]:
    images, videos, alternates = [], [], []
    is_news = False
    for element in extensions:
        name = name_of(element)
        if name == "link":
            language = element.get("hreflang")
            if language is not None and element.get("rel", "alternate").strip().lower() == "alternate":
                alternates.append((language.strip(), element.get("href", "").strip()))
            continue
        values = {name_of(part): text_of(part) for part in element.iterdescendants()}
        if missing := [" or ".join(names) for names in _REQUIRED[name] if not any(map(values.get, names))]:
            collector.remark(f"incomplete-{name}", page or collector.url, "missing: " + ", ".join(missing))
        if name == "news":
            is_news = True
        elif name == "image" and values.get("loc"):
            images.append(values["loc"])
        elif name == "video" and any(video := Video(*(values.get(field, "") for field in Video._fields))):
            videos.append(video)
    collector.news_entries += is_news
    return tuple(images), tuple(videos), tuple(alternates)
