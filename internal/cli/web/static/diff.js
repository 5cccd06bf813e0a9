// The diff: it loads the files of a large change as they come into view, and lets a person pick
// a line to comment on.
//
// For scripts: "belay:line" bubbles from the .line[data-path][data-line][data-side] that was
// picked, and "belay:lines" from a .file whose lines have just been loaded. What belongs under a
// line goes after it, as its sibling.
"use strict";
(() => {
  const LINE = ".line[data-line]";
  const PAGE_LINES = 20;

  // Each file has one button, which moves from line to line, and so is one stop for the Tab key.

  function buttonAt(line) {
    let button = line.closest(".file").querySelector(".line-button");
    if (!button) button = Object.assign(document.createElement("button"), { type: "button", className: "line-button", textContent: "+" });
    const { path, line: number, side } = line.dataset;
    button.setAttribute("aria-label", `Comment on ${side === "old" ? "deleted " : ""}line ${number} of ${path}`);
    if (button.parentElement !== line) line.append(button);
    return button;
  }

  // A comment needs a form to be sent with.
  const takesComments = () => document.getElementById("review-form") !== null;

  function pick(line) {
    buttonAt(line).focus({ preventScroll: true });
    line.dispatchEvent(new Event("belay:line", { bubbles: true }));
  }

  document.addEventListener("pointermove", ({ target, buttons }) => {
    const line = target.closest?.(LINE);
    if (!line || buttons || line.querySelector(".line-button") || !line.closest(".commentable")) return;
    if (!document.activeElement.matches(".line-button:focus-visible")) buttonAt(line);
  });

  document.addEventListener("click", ({ target }) => {
    // A click on the line itself, and not on its code, is one on its numbers.
    if (target.matches(`.commentable ${LINE}, .line-button`)) pick(target.closest(LINE));
  });

  const moves = new Map([["ArrowDown", 1], ["ArrowUp", -1], ["PageDown", PAGE_LINES], ["PageUp", -PAGE_LINES], ["End", Infinity], ["Home", -Infinity]]);
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!target.matches(".line-button") || !moves.has(key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const lines = [...target.closest(".file").querySelectorAll(LINE)];
    const to = lines.indexOf(target.parentElement) + moves.get(key);
    const line = lines[Math.max(0, Math.min(to, lines.length - 1))];
    buttonAt(line).focus({ preventScroll: true });
    line.scrollIntoView({ block: "nearest" });
  });

  // Loading a file.

  async function load(place) {
    if (place.hasAttribute("aria-busy")) return;
    const link = place.querySelector("a");
    const file = place.closest(".file");
    place.setAttribute("aria-busy", "true");
    place.querySelector("[role=alert]")?.remove();
    let problem = "The service did not answer. Run belay web in a terminal, then try again.";
    try {
      const response = await fetch(link.href, { signal: AbortSignal.timeout(60000) });
      const answer = new DOMParser().parseFromString(await response.text(), "text/html");
      const loaded = response.ok && answer.querySelector(".file");
      if (loaded) {
        const summary = file.querySelector("summary");
        const hadFocus = place.contains(document.activeElement);
        while (summary.nextSibling) summary.nextSibling.remove();
        for (const child of [...loaded.children].slice(1)) file.append(child);
        if (hadFocus) summary.focus({ preventScroll: true });
        prepare();
        file.dispatchEvent(new Event("belay:lines", { bubbles: true }));
        return;
      }
      problem = answer.getElementById("failure")?.textContent ?? `The service answered ${response.status}. Reload the page.`;
    } catch {
      // which is the problem above
    }
    const alert = Object.assign(document.createElement("span"), { className: "bad", textContent: " " + problem });
    alert.setAttribute("role", "alert");
    place.append(alert);
    place.removeAttribute("aria-busy");
  }

  const nearby = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      nearby.unobserve(target);
      load(target);
    }
  }, { rootMargin: "600px 0px" });

  document.addEventListener("click", (event) => {
    if (!event.target.matches(".file-load a")) return;
    event.preventDefault();
    load(event.target.parentElement);
  });

  // A file that is closed from its sticky head would leave the reader far below it.
  document.addEventListener("click", ({ target }) => {
    const file = target.closest(".file > summary")?.parentElement;
    if (file?.open && file.getBoundingClientRect().top < 0) file.scrollIntoView();
  });

  function prepare() {
    const diff = document.getElementById("diff");
    if (!diff) return;
    const commentable = takesComments();
    diff.classList.toggle("commentable", commentable);
    for (const file of diff.querySelectorAll(".file")) {
      const button = file.querySelector(".line-button");
      const first = file.querySelector(LINE);
      if (!commentable) button?.remove();
      else if (first && !button) buttonAt(first);
    }
    for (const place of diff.querySelectorAll(".file-load:not(.large, :has([role=alert]))")) nearby.observe(place);
  }

  document.addEventListener("belay:updated", prepare);
  prepare();
})();
