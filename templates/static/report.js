// Filters and pages a report's lists. Rows are only ever built as text nodes, never parsed as markup.
(() => {
  "use strict";

  const FIRST_ROWS = 15;
  const MORE_ROWS = 200;
  const PRINTED_ROWS = 5000;
  const isLink = (url) => /^https?:\/\/[^…\ufffd]+$/i.test(url);
  const number = (value) => value.toLocaleString("en-US");

  // URLs are shown decoded, so a pasted one is too. Escapes of ASCII, and of signs that do not print, stay.
  function decoded(text) {
    return text.replace(/(%[89a-f][0-9a-f])+/gi, (escapes) => {
      try {
        const signs = decodeURIComponent(escapes);
        return /[\p{C}\p{Z}]/u.test(signs) ? escapes : signs;
      } catch {
        return escapes;
      }
    });
  }

  const searchable = (text) => decoded(text).normalize().toLowerCase();

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  function link(url, text, originLength) {
    if (!isLink(url)) return element("span", "address", text || decoded(url));
    const origin = originLength ? element("span", "origin", url.slice(0, originLength)) : "";
    const made = element("a", "address", origin, text || decoded(url.slice(originLength)));
    return Object.assign(made, { href: url, rel: "noreferrer" });
  }

  // Every second piece goes into the tag.
  function marked(pieces, tag, className = "") {
    return pieces.map((piece, index) => (index % 2 && piece ? element(tag, className, piece) : piece));
  }

  function nodesOf(span) {
    if (typeof span === "string") return marked(span.split(/`([^`]+)`/), "code");
    return span[0] === "a" ? [link(...span.slice(1))] : [element(...span)];
  }

  // The same markup as item_of in render/html.py.
  function rowElement([lines, badge, title, diffs]) {
    const text = element("div", "");
    if (title) text.append(element("p", "page-title", element("bdi", "", title)));
    text.append(...lines.map((spans, index) => element("p", index ? "note" : "", ...spans.flatMap(nodesOf))));
    for (const [name, went, came, isNeutral] of diffs) {
      const old = element("span", "old", element("bdi", "", ...marked(went, "del", isNeutral ? "neutral" : "")));
      const now = element("span", "new", element("bdi", "", ...marked(came, "ins")));
      text.append(element("p", "diff", element("span", "label", name), " ", old, " ", now));
    }
    return element("li", "", text, badge ? element(...badge) : "");
  }

  function wordsOf([lines, badge, title, diffs]) {
    const said = (span) => (typeof span === "string" ? span : span[0] === "a" ? `${span[1]} ${span[2]}` : span[2]);
    const edits = diffs.map(([name, went, came]) => `${name} ${went.join("")} ${came.join("")}`);
    return [...lines.map((spans) => spans.map(said).join("")), badge && said(badge), title, ...edits].join(" ");
  }

  class List {
    constructor(root) {
      const rows = JSON.parse(root.querySelector("script").textContent).flat();
      Object.assign(this, { root, rows, matches: rows, isFiltered: false });
      this.items = root.querySelector("ul");
      this.button = root.querySelector("button");
      this.rule = root.closest("details");
      this.button.addEventListener("click", () => {
        const firstNew = this.items.children.length;
        this.extend(MORE_ROWS);
        this.items.children[firstNew].querySelector("a")?.focus();
      });
      this.filter([]);
    }

    filter(words) {
      const wasFiltered = this.isFiltered;
      this.isFiltered = words.length > 0;
      if (this.isFiltered) this.texts ??= this.rows.map((row) => searchable(wordsOf(row)));
      const fits = (_, index) => words.every((word) => this.texts[index].includes(word));
      this.matches = this.isFiltered ? this.rows.filter(fits) : this.rows;
      (this.rule ?? this.root).hidden = this.isFiltered && !this.matches.length;
      if (this.rule && (this.isFiltered || wasFiltered)) this.rule.open = this.isFiltered;
      // A rule whose rows all lie past the file's cap keeps its example.
      if (this.rows.length) this.items.replaceChildren();
      this.extend(FIRST_ROWS);
      return this.matches.length;
    }

    // Paper has no "Show more", and nothing on it can be unfolded. Returns what undoes this.
    unfold() {
      const [shown, wasOpen] = [this.items.children.length, this.rule?.open];
      this.extend(Math.max(0, PRINTED_ROWS - shown));
      if (this.rule) this.rule.open = true;
      return () => {
        this.items.replaceChildren(...[...this.items.children].slice(0, shown));
        this.extend(0);
        if (this.rule) this.rule.open = wasOpen;
      };
    }

    extend(count) {
      const start = this.items.children.length;
      this.items.append(...this.matches.slice(start, start + count).map(rowElement));
      const shown = this.items.children.length;
      const total = this.isFiltered ? this.matches.length : Number(this.root.dataset.total);
      const paging = this.button.parentElement;
      paging.firstChild.textContent = `Showing ${number(shown)} of ${number(total)}${this.isFiltered ? " that match" : ""}`;
      paging.hidden = shown >= total && !this.isFiltered;
      this.button.hidden = shown >= this.matches.length;
    }
  }

  const listsIn = new Map([...document.querySelectorAll(".list")].map((root) => [root, new List(root)]));
  addEventListener("beforeprint", () => {
    const undo = [...listsIn.values()].map((list) => list.unfold());
    addEventListener("afterprint", () => undo.forEach((fold) => fold()), { once: true });
  });

  for (const filter of document.querySelectorAll(".filter")) {
    const report = filter.parentElement;
    const listsOf = (group) => [...group.querySelectorAll(".list")].map((root) => listsIn.get(root));
    const groups = [...report.querySelectorAll(".group")].map((group) => [group, listsOf(group)]);
    filter.hidden = false;
    const field = filter.querySelector("input");
    const apply = () => {
      const words = searchable(field.value).split(/\s+/).filter(Boolean);
      let total = 0;
      for (const [group, lists] of groups) {
        const found = lists.reduce((sum, list) => sum + list.filter(words), 0);
        group.hidden = words.length > 0 && !found;
        total += found;
      }
      const matches = words.length ? `${number(total)} ${total === 1 ? "match" : "matches"}` : "";
      filter.querySelector("output").value = matches;
      report.querySelector(".printed-filter").textContent = matches && `Filtered by “${field.value.trim()}”: ${matches}`;
    };
    field.addEventListener("input", apply);
    // After Back, the browser fills the field in again, and sends no input event.
    addEventListener("pageshow", () => setTimeout(() => field.value && apply()));
  }
})();
