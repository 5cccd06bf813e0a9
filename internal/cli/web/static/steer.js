// What the forms that steer need beyond app.js: attachments, a way back from an edited plan, and
// a place for text whose form has gone.
"use strict";
(() => {
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function storage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  // Attachments. A page has at most one form that takes them, and its file field always holds them all.

  const KEPT = "belay-files:";
  const MAX_BYTES = 64 << 20; // beyond this the service hangs up, and cannot say why
  const box = () => document.querySelector("[data-attach]");
  let files = [];
  let restored = false;

  // Without a database, the files last as long as the page.
  const database = (use) => new Promise((resolve) => {
    const opening = indexedDB.open("belay", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onerror = () => resolve();
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", "readwrite");
      const request = use(transaction.objectStore("files"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => resolve();
      opening.result.close();
    };
  }).catch(() => {});

  // The mark in localStorage says whether the database counts, since a page that is left may not get to clear that.
  function setFiles(next, key = box().dataset.attach) {
    files = next;
    storage((s) => (next.length ? s.setItem(KEPT + key, "yes") : s.removeItem(KEPT + key)));
    database((table) => (next.length ? table.put(next, key) : table.delete(key)));
    showFiles();
  }

  function addFiles(added) {
    const next = [...files, ...added];
    box().querySelector("[role=alert]")?.remove();
    if (next.reduce((sum, file) => sum + file.size, 0) <= MAX_BYTES) return setFiles(next);
    const alert = element("p", { className: "notice bad" }, `With that, the files are larger than ${MAX_BYTES >> 20} MiB in all; attach the parts that matter.`);
    alert.setAttribute("role", "alert");
    box().append(alert);
    showFiles();
  }

  function fileItem(file) {
    const remove = element("button", { type: "button", className: "button" }, "Remove");
    remove.setAttribute("aria-label", "Remove " + file.name);
    remove.onclick = () => {
      setFiles(files.filter((other) => other !== file));
      box().querySelector("input").focus();
    };
    const item = element("li", {}, element("span", {}, `${file.name} · ${Math.ceil(file.size / 1024)} KiB`), remove);
    if (/^image\/(png|jpeg|gif|webp)$/.test(file.type)) item.prepend(element("img", { src: URL.createObjectURL(file), alt: "Preview of " + file.name }));
    return item;
  }

  function showFiles() {
    if (!box()) return;
    const carrier = new DataTransfer();
    for (const file of files) carrier.items.add(file);
    box().querySelector("input").files = carrier.files;
    for (const image of box().querySelectorAll("img")) URL.revokeObjectURL(image.src);
    box().querySelector("ul").replaceChildren(...files.map(fileItem));
  }

  async function restoreFiles() {
    if (!box()) return;
    if (!restored) {
      restored = true;
      const key = box().dataset.attach;
      const marked = storage((s) => s.getItem(KEPT + key));
      const kept = await database((table) => (marked ? table.get(key) : table.delete(key)));
      if (kept) setFiles([...kept, ...files], key);
    }
    if (box() && box().querySelector("ul").children.length !== files.length) showFiles();
  }

  const attaching = (target) => (box()?.closest("form").contains(target) ? box().closest("form") : null);

  document.addEventListener("change", ({ target }) => {
    if (target.type === "file" && attaching(target)) addFiles([...target.files].filter((file) => !files.includes(file)));
  });
  document.addEventListener("paste", (event) => {
    const pasted = [...(event.clipboardData?.files ?? [])];
    const meant = attaching(event.target) || (box()?.checkVisibility?.() && !event.target.matches?.("input, textarea"));
    if (!pasted.length || !meant) return;
    event.preventDefault();
    addFiles(pasted);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const form = attaching(event.target);
      if (!form || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type === "drop") addFiles([...event.dataTransfer.files]);
    });
  }
  document.addEventListener("belay:sent", ({ target: form }) => {
    const sentFiles = form.querySelector("[data-attach]");
    if (sentFiles) setFiles([], sentFiles.dataset.attach);
    form.closest("details")?.removeAttribute("open");
  });

  document.addEventListener("click", ({ target }) => {
    const field = target.dataset?.restore && document.getElementById(target.dataset.restore);
    if (!field) return;
    field.value = field.defaultValue;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });

  // A draft outlives its form when the question is answered elsewhere, or the task moves on. It
  // is shown to be copied, and never put into a later question's form.

  function showUnsent() {
    const place = document.getElementById("unsent");
    if (!place) return;
    const DRAFT = "belay-draft:";
    const own = `${DRAFT}steer/${document.getElementById("actions").dataset.task}/`;
    const live = [...document.querySelectorAll("[data-draft]")].map((field) => DRAFT + field.dataset.draft);
    const keys = (storage(Object.keys) ?? []).filter((key) => key.startsWith(own) && /\/(message|plan)$/.test(key) && !live.includes(key)).sort();
    if (place.dataset.keys === keys.join()) return;
    place.dataset.keys = keys.join();
    place.hidden = !keys.length;
    place.className = "steering notice wary";
    const discard = () => {
      for (const key of keys) localStorage.removeItem(key);
      showUnsent();
      document.getElementById("main").focus({ preventScroll: true });
    };
    place.replaceChildren(
      element("p", {}, "The task has moved on, so what you had typed was not sent. It is kept here until you discard it."),
      ...keys.map((key) => element("label", {}, key.endsWith("/plan") ? "Your unsent plan" : "Your unsent text",
        element("textarea", { readOnly: true, rows: 3, value: localStorage.getItem(key) }))),
      element("p", {}, element("button", { type: "button", className: "button", onclick: discard }, "Discard unsent text")),
    );
  }

  function refresh() {
    showUnsent();
    restoreFiles();
  }
  document.addEventListener("belay:updated", refresh);
  refresh();
})();
