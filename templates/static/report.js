// Filters and pages a report's lists. Rows are only ever built as text nodes, never parsed as markup.
(() => {
  "use strict";

  const FIRST_ROWS = 15;
  const MORE_ROWS = 200;
  const PRINTED_ROWS = 5000;
  const isLink = (url) => /^https?:\/\/[^…\ufffd]+$/i.test(url);
  const number = (value) => value.toLocaleString("en-US");

  // Addresses are shown decoded, so a pasted one is too. Escapes of ASCII stay, as they do there.
  function searchable(text) {
    const decoded = text.replace(/(%[89a-f][0-9a-f])+/gi, (escapes) => {
      try {
        return decodeURIComponent(escapes);
      } catch {
        return escapes;
      }
    });
    return decoded.normalize().toLowerCase();
  }

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  function address(url, origin) {
    if (!isLink(url)) return element("span", "address", url);
    const isOwn = origin && url.startsWith(origin + "/") && url !== origin + "/";
    const parts = isOwn ? [element("span", "origin", origin), url.slice(origin.length)] : [url];
    return Object.assign(element("a", "address", ...parts), { href: url, rel: "noreferrer" });
  }

  function marked(pieces, tag) {
    return element("bdi", "", ...pieces.map((piece, index) => (index % 2 && piece ? element(tag, "", piece) : piece)));
  }

  // The same markup as the change_row macro.
  function rowElement([url, verdict, to, title, notes, diffs], origin) {
    const shared = !to || [url, to].every((end) => end.startsWith(origin + "/")) ? origin : "";
    const label = (text) => element("span", "label", text);
    const text = element("div", "");
    if (title) text.append(element("p", "page-title", element("bdi", "", title)));
    text.append(element("p", "", address(url, shared)));
    if (to) text.append(element("p", "", label("→"), " ", address(to, shared)));
    for (const [name, note] of notes) text.append(element("p", "note", label(name), " ", note));
    for (const [name, went, came] of diffs) {
      const sides = [element("span", "old", marked(went, "del")), " ", element("span", "new", marked(came, "ins"))];
      text.append(element("p", "diff", label(name), " ", ...sides));
    }
    return element("li", "", text, verdict ? element("span", `verdict ${verdict}`, verdict) : "");
  }

  class List {
    constructor(root, rows, origin) {
      Object.assign(this, { root, rows, origin, matches: rows, isFiltered: false });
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
      if (this.isFiltered) this.texts ??= this.rows.map((row) => searchable(row.flat(3).join(" ")));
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
      this.items.append(...this.matches.slice(start, start + count).map((row) => rowElement(row, this.origin)));
      const shown = this.items.children.length;
      const total = this.isFiltered ? this.matches.length : Number(this.root.dataset.total);
      const paging = this.button.parentElement;
      paging.firstChild.textContent = `Showing ${number(shown)} of ${number(total)}${this.isFiltered ? " that match" : ""}`;
      paging.hidden = shown >= total && !this.isFiltered;
      this.button.hidden = shown >= this.matches.length;
    }
  }

  function listsOf(group, origin) {
    const data = group.querySelector("script");
    const rows = data ? JSON.parse(data.textContent).flat() : [];
    return [...group.querySelectorAll(".list")].map((root) => {
      const rule = Number(root.dataset.rule);
      return new List(root, rows.filter(([under]) => under === rule).map(([, row]) => row), origin);
    });
  }

  for (const report of document.querySelectorAll(".report")) {
    const filter = report.querySelector(".filter");
    if (!filter) continue;
    const groups = [...report.querySelectorAll(".group")].map((group) => [group, listsOf(group, report.dataset.origin)]);
    addEventListener("beforeprint", () => {
      const undo = groups.flatMap(([, lists]) => lists).map((list) => list.unfold());
      addEventListener("afterprint", () => undo.forEach((fold) => fold()), { once: true });
    });
    filter.hidden = false;
    const field = filter.querySelector("input");
    const apply = () => {
      const words = searchable(field.value).split(/\s+/).filter(Boolean);
      let total = 0;
      for (const [group, lists] of groups) {
        const found = lists.reduce((sum, list) => sum + list.filter(words), 0);
        // A list that was cut stays in view: what is sought may be in the part that this file lacks.
        group.hidden = words.length > 0 && !found && !group.querySelector(":scope > .cut");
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
