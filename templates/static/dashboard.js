// Follows a progress box, and loads the finished page. Without scripts, the page reloads itself instead.
const box = document.querySelector("[data-progress]");
const words = box.querySelector("[role=status]");
const title = words.querySelector("b").textContent;
const { again } = document.currentScript.dataset;
if (again) history.replaceState(null, "", again + location.hash);

async function follow() {
  let next;
  try {
    const response = await fetch(location.href, { headers: { "X-Following-Progress": "yes" } });
    if (!response.headers.get("Content-Type").startsWith("text/html")) {
      // The answer is a download, which leaves this page in place.
      response.body.cancel();
      words.textContent = "Done. The download is starting.";
      box.querySelector("progress").remove();
      return location.reload();
    }
    next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-progress]");
  } catch {
    words.textContent = "sitemon does not answer. Trying again…";
    return setTimeout(follow, 3000);
  }
  if (!next || next.querySelector("b").textContent !== title) return location.reload();
  const said = next.querySelector("[role=status]");
  if (said.textContent !== words.textContent) {
    words.replaceChildren(...said.childNodes);
    box.querySelector("progress").replaceWith(next.querySelector("progress"));
  }
  setTimeout(follow, 700);
}

setTimeout(follow, 300);
