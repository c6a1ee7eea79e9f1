// Follows a progress box, and loads the finished page. Without scripts, the page reloads itself instead.
const box = document.querySelector("[data-progress]");
const words = box.querySelector("[role=status]");
const title = words.querySelector("b").textContent;
const { again } = document.currentScript.dataset;
if (again) history.replaceState(null, "", again + location.hash);

// A reload would cancel a link that was just clicked. That may be a download, so the wait has an end.
let leftAt = -Infinity;
addEventListener("beforeunload", () => (leftAt = performance.now()));

function reload() {
  if (performance.now() - leftAt < 10000) setTimeout(reload, 1000);
  else location.reload();
}

async function follow() {
  let next;
  try {
    const response = await fetch(location.href, { headers: { "X-Following-Progress": "yes" } });
    if (!response.headers.get("Content-Type").startsWith("text/html")) {
      // The answer is a download, which leaves this page in place.
      response.body.cancel();
      words.textContent = "Done. The download is starting.";
      box.querySelector("progress").remove();
      return reload();
    }
    next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-progress]");
  } catch {
    words.textContent = "sitemon does not answer. Trying again…";
    return setTimeout(follow, 3000);
  }
  if (!next || next.querySelector("b").textContent !== title) return reload();
  const said = next.querySelector("[role=status]");
  if (said.textContent !== words.textContent) {
    words.replaceChildren(...said.childNodes);
    box.querySelector("progress").replaceWith(next.querySelector("progress"));
  }
  setTimeout(follow, 700);
}

setTimeout(follow, 300);
