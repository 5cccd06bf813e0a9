// What every page does: it stays current, sends its forms, keeps drafts and takes keys.
//
// For templates:
//   data-live, with an id  is replaced when the server's copy differs from its last one. With
//                          data-version or data-commit, only when that differs.
//   data-draft="KEY"       keeps a field's text until its form has succeeded.
//   data-row               is a stop for j and k.
// For scripts: "belay:updated" reaches the document after a replacement, and "belay:sent"
// bubbles from a form that has succeeded.
"use strict";
(() => {
  const main = document.getElementById("main");
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  // Drafts. Without storage, text still survives an update, though not a reload.

  const DRAFT = "belay-draft:";
  const isToggle = (field) => field.type === "checkbox" || field.type === "radio";

  function isEdited(field) {
    if (isToggle(field)) return field.checked !== field.defaultChecked;
    if (field.options) return field.selectedIndex !== Math.max([...field.options].findIndex((o) => o.defaultSelected), 0);
    return field.value !== field.defaultValue;
  }

  function storage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  function restoreDrafts() {
    for (const field of all(main, "[data-draft]")) {
      const draft = storage((s) => s.getItem(DRAFT + field.dataset.draft));
      if (draft === null || isEdited(field)) continue;
      if (isToggle(field)) field.checked = draft === "true";
      else if (!field.options || [...field.options].some((o) => o.value === draft)) field.value = draft;
      if (isEdited(field)) field.closest("details")?.setAttribute("open", "");
    }
  }

  document.addEventListener("input", ({ target: field }) => {
    if (!field.dataset?.draft) return;
    const key = DRAFT + field.dataset.draft;
    storage((s) => (isEdited(field) ? s.setItem(key, isToggle(field) ? field.checked : field.value) : s.removeItem(key)));
  });

  // Replacing what has changed.

  const LIVE = "[data-live][id]";
  const FIELDS = "input:not([type=hidden]), textarea, select";
  const FOCUSABLE = "a, button, summary, [tabindex]";
  const SCROLLERS = "pre, textarea, ol, ul, [tabindex]";
  const regionsIn = (root) => all(root, LIVE).filter((e) => e.parentElement.closest(`${LIVE}, main`) === root);

  // The server's word on a region, apart from the regions within it. Of main, only which those are.
  function signature(region) {
    if (region.id === "main") return regionsIn(region).map((e) => e.id).join(" ");
    const version = region.dataset.version ?? region.dataset.commit;
    if (version !== undefined) return version;
    return regionsIn(region).reduce((html, inner) => html.replace(inner.outerHTML, () => inner.id), region.outerHTML);
  }
  const signatures = (root) => new Map([root, ...all(root, LIVE)].map((e) => [e.id, signature(e)]));
  let shown = signatures(main);

  // Maps each element by a name that its next copy has too.
  function named(root, selector) {
    const found = new Map();
    for (const e of all(root, selector)) {
      const label = e.matches("details") ? e.querySelector("summary")?.textContent : e.matches("button, summary") ? e.textContent : "";
      const name = e.dataset.draft || e.id ||
        [e.parentElement.closest("[id]")?.id, e.tagName, e.form?.getAttribute("action"), e.getAttribute("name"), e.getAttribute("href"), label?.replace(/\d+/g, "")].join("|");
      let n = 0;
      while (found.has(name + n)) n++;
      found.set(name + n, e);
    }
    return found;
  }

  // Swaps a region for its next copy, which takes over what the person has done to it.
  function replace(old, next, kept) {
    const focused = document.activeElement;
    const pairs = (selector) => {
      const copies = named(next, selector);
      return [...named(old, selector)].map(([name, e]) => [e, copies.get(name)]).filter(([e, copy]) => copy && !kept.some((k) => k.contains(e)));
    };
    const [details, fields, stops, forms] = ["details", FIELDS, FOCUSABLE, "form"].map(pairs);
    const scrolled = pairs(SCROLLERS).map(([e, copy]) => [e, copy, e.scrollTop, e.scrollLeft]);

    for (const [e, copy] of details) copy.open = e.open;
    for (const [e, copy] of fields) if (isEdited(e) || e === focused) copy.replaceWith(e);
    for (const [e, copy] of forms) {
      copy.append(...all(e, ".form-error"));
      if (e.hasAttribute("aria-busy")) copy.setAttribute("aria-busy", "true");
    }
    for (const region of kept) next.querySelector("#" + CSS.escape(region.id)).replaceWith(region);
    if (old === main) main.replaceChildren(...next.childNodes);
    else old.replaceWith(next);

    for (const [e, copy, top, left] of scrolled) if (top || left) (e.isConnected ? e : copy).scrollTo(left, top);
    if (focused !== document.activeElement) {
      (focused.isConnected ? focused : stops.find(([e]) => e === focused)?.[1] ?? main).focus({ preventScroll: true });
    }
  }

  function show(page) {
    const nextMain = page.getElementById("main");
    const latest = signatures(nextMain);
    const { scrollX, scrollY } = window;
    const height = main.offsetHeight;
    let changed = false;
    // A region that is replaced takes in those within it as they are, and they then have their turn.
    const update = (old, next) => {
      const inner = regionsIn(next).map((copy) => [document.getElementById(copy.id), copy]).filter(([e]) => e && old.contains(e));
      if (latest.get(next.id) !== shown.get(next.id)) {
        replace(old, next, inner.map(([e]) => e));
        changed = true;
      }
      for (const [e, copy] of inner) update(e, copy);
    };
    update(main, nextMain);
    shown = latest;
    document.title = page.title;
    if (!changed) return;
    restoreDrafts();
    document.dispatchEvent(new Event("belay:updated"));
    if (main.offsetHeight === height) window.scrollTo(scrollX, scrollY); // otherwise the browser's anchoring knows better
  }

  // Staying current. A hidden tab asks nothing, so it does not keep the service alive.

  const POLL_MS = 1500;
  const REFRESH_MS = 20000; // for what the server's stamp misses, such as a merge by hand
  const TIMEOUT_MS = 30000;
  let stamp = null;
  let refreshedAt = Date.now();
  let settled = true;
  let sending = 0;
  let sends = 0;
  let polling = false;

  function banner(name, why = "") {
    const reason = document.getElementById("banner-stale-why");
    if (reason.textContent !== why) reason.textContent = why;
    for (const e of all(document, ".banners > *")) e.hidden = e.id !== "banner-" + name;
  }

  class Refusal extends Error {
    constructor(response, text) {
      const html = response.headers.get("Content-Type")?.startsWith("text/html");
      super((html ? parse(text).getElementById("failure")?.textContent : text.trim()) || `The service answered ${response.status}.`);
      this.status = response.status;
    }
  }

  async function ask(url, options) {
    const response = await fetch(url, options);
    const text = await response.text();
    if (!response.ok) throw new Refusal(response, text);
    return { text, url: new URL(response.url) };
  }
  const get = async (url) => (await ask(url, { signal: AbortSignal.timeout(TIMEOUT_MS) })).text;

  async function poll() {
    if (polling || sending || document.hidden) return;
    polling = true;
    const sendsBefore = sends;
    try {
      const latest = await get("/live?path=" + encodeURIComponent(location.pathname));
      // A workflow writes its record a moment before it says the same, so each change is fetched twice.
      if (main.querySelector(LIVE) && (latest !== stamp || !settled || Date.now() - refreshedAt > REFRESH_MS)) {
        const page = parse(await get(location.pathname + location.search));
        if (sends !== sendsBefore) return; // a form's answer is newer
        show(page);
        [settled, stamp, refreshedAt] = [stamp === null || latest === stamp, latest, Date.now()];
      }
      banner("");
    } catch (err) {
      settled = false;
      if (err.status === 401) banner("signed-out");
      else if (err instanceof Refusal) banner("stale", err.message);
      else if (err.name === "TimeoutError") banner("stale", "The service does not answer.");
      else banner("disconnected");
    } finally {
      polling = false;
    }
  }
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);

  // Forms.

  function showError(form, text) {
    const error = Object.assign(document.createElement("p"), { className: "notice bad form-error", textContent: text });
    error.setAttribute("role", "alert");
    // The form itself may be gone with the next update, as when its question was answered elsewhere.
    const region = form.closest(LIVE);
    if (!form.isConnected) main.prepend(error);
    else form.append(error);
    error.scrollIntoView({ block: "nearest" });
    if (!region?.isConnected) return;
    const outlive = () => {
      if (!error.dataset.dismissed && !error.isConnected) (document.getElementById(region.id) ?? main.firstElementChild).before(error);
      if (error.dataset.dismissed) document.removeEventListener("belay:updated", outlive);
    };
    document.addEventListener("belay:updated", outlive);
  }

  async function send(form, submitter) {
    const data = new FormData(form, submitter);
    // A field named "action" would hide the form's property.
    const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
    const body = form.getAttribute("enctype") === "multipart/form-data" ? data : new URLSearchParams(data);
    const { text, url } = await ask(action, { method: "POST", body });
    for (const field of form.elements) if (field.dataset.draft) storage((s) => s.removeItem(DRAFT + field.dataset.draft));
    HTMLFormElement.prototype.reset.call(form);
    form.dispatchEvent(new Event("belay:sent", { bubbles: true }));
    form.removeAttribute("aria-busy");
    if (url.pathname !== location.pathname || !main.querySelector(LIVE)) {
      location.assign(url);
      return;
    }
    history.replaceState(null, "", url.pathname + url.search + location.hash);
    show(parse(text));
  }

  // On the window, so that other scripts have seen the event first.
  window.addEventListener("submit", async (event) => {
    const form = event.target;
    if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    for (const error of all(main, ".form-error")) {
      error.dataset.dismissed = "true";
      error.remove();
    }
    form.setAttribute("aria-busy", "true");
    sending++;
    sends++;
    try {
      await send(form, event.submitter);
    } catch (err) {
      showError(form, err instanceof Refusal ? err.message :
        "The service did not answer, so this may not have arrived. Run belay web in a terminal and look before you send it again. Your text is kept.");
    } finally {
      form.removeAttribute("aria-busy");
      sending--;
      settled = false;
    }
  });

  // Keys.

  const help = document.getElementById("keys");
  const helpButton = document.getElementById("keys-button");
  helpButton.hidden = false;
  helpButton.addEventListener("click", () => help.showModal());

  function step(by) {
    const rows = all(main, "[data-row], .diff summary").filter((e) => e.offsetParent);
    const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const beyond = rows.filter((e) => document.activeElement.compareDocumentPosition(e) & side);
    beyond.at(by > 0 ? 0 : -1)?.focus();
  }

  function search() {
    const field = document.getElementById("search");
    if (!field) return location.assign("/#search");
    field.focus();
    field.select();
  }

  const shortcuts = new Map([["/", search], ["j", () => step(1)], ["k", () => step(-1)], ["?", () => help.showModal()]]);
  window.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const modified = event.ctrlKey || event.metaKey;
    if (event.defaultPrevented || help.open) return;
    if (modified && key === "Enter" && target.matches("textarea") && target.form) {
      const buttons = [...target.form.elements].filter((e) => e.type === "submit");
      if (buttons.length === 1) buttons[0].click();
    } else if (!modified && !event.altKey && !target.matches(FIELDS) && shortcuts.has(key)) {
      event.preventDefault();
      shortcuts.get(key)();
    }
  });

  restoreDrafts();
})();
