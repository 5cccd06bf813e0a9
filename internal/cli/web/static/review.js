// Comments on the diff's lines. They wait in localStorage, by task and commit, until the review
// form sends them as one amendment. Each is shown under its line, and again in that form.
"use strict";
(() => {
  const reviewForm = () => document.getElementById("review-form");
  const prefix = () => `belay-review:${document.getElementById("review").dataset.task}:`;
  const currentKey = () => prefix() + reviewForm().elements.commit.value;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }
  const button = (textContent, onclick, more = "") => element("button", { type: "button", className: "button " + more, textContent, onclick });

  // A comment is {id, file, line, removed, code, text}. While it is edited it also has a draft,
  // and inList if that began in the form. Storage is read each time, since another tab may write.

  const unstored = new Map(); // what storage has refused lasts as long as the page

  function load(key) {
    try {
      return unstored.get(key) ?? JSON.parse(localStorage.getItem(key)) ?? [];
    } catch {
      return [];
    }
  }

  function store(key, comments) {
    try {
      if (comments.length) localStorage.setItem(key, JSON.stringify(comments));
      else localStorage.removeItem(key);
      unstored.delete(key);
    } catch {
      unstored.set(key, comments);
    }
  }

  function earlierKeys() {
    try {
      return Object.keys(localStorage).filter((key) => key.startsWith(prefix()) && key !== currentKey());
    } catch {
      return [];
    }
  }

  // A comment that has neither text nor a draft is gone.
  function change(key, id, fields) {
    store(key, load(key).map((c) => (c.id === id ? { ...c, ...fields } : c)).filter((c) => c.text || c.draft !== undefined));
  }

  const place = (c) => `${c.file}:${c.line}${c.removed ? " (removed)" : ""}`;
  const codeOf = (line) => [...line.querySelectorAll("code")].map((code) => code.textContent).join("");

  // The whole change and the last amendment number their old lines differently, so the code must agree too.
  function lineOf(c) {
    const selector = `#diff .line[data-path="${CSS.escape(c.file)}"][data-line="${Number(c.line)}"][data-side="${c.removed ? "old" : "new"}"]`;
    const line = document.querySelector(selector);
    return line && codeOf(line) === c.code ? line : null;
  }

  const boxOf = (id, inList) => document.getElementById(`${inList ? "listed" : "comment"}-${id}`);

  function edit(key, c, inList) {
    change(key, c.id, { draft: c.draft ?? c.text, inList });
    render();
    boxOf(c.id, inList)?.querySelector("textarea")?.focus();
  }

  // Ends an edit, and leaves the focus where the person can go on from.
  function settle(key, c, text, inList) {
    const file = boxOf(c.id, inList).closest(".file");
    change(key, c.id, { text, draft: undefined });
    render();
    (boxOf(c.id, inList)?.querySelector("button") ?? file?.querySelector(".line-button") ?? reviewForm()?.elements.message)?.focus();
  }

  function editor(key, c, inList) {
    const field = element("textarea", { id: "editing-" + c.id, rows: 3, value: c.draft });
    const save = () => settle(key, c, field.value.trim(), inList);
    const discard = () => settle(key, c, c.text, inList);
    field.oninput = () => change(key, c.id, { draft: field.value });
    field.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save();
      else if (event.key === "Escape" && field.value.trim() === c.text) discard(); // a slip of the hand loses no text
      else return;
      event.preventDefault();
    };
    return [
      element("label", { htmlFor: field.id }, "Comment on " + place(c)),
      field,
      element("div", { className: "row" }, button(c.text ? "Save comment" : "Add comment", save, "primary"), button("Discard", discard)),
    ];
  }

  function heading(c, inList, state) {
    const pill = element("span", { className: "pill wary" }, state);
    if (!inList) return [pill];
    return [element("div", { className: "row" }, element("code", { className: "strong" }, place(c)), pill), element("pre", {}, c.code)];
  }

  function pending(key, c, inList) {
    return [
      ...heading(c, inList, "pending"),
      element("p", {}, c.text),
      element("div", { className: "row" }, button("Edit", () => edit(key, c, inList)), button("Delete", () => settle(key, c, "", inList), "danger")),
    ];
  }

  // A comment on work that has since changed is never sent by itself.
  function outdated(key, c) {
    const text = c.draft || c.text;
    const toNote = () => {
      const note = reviewForm().elements.message;
      note.value = `${note.value}\n\n${c.file}\n> ${c.code}\n\n${text}`.trim();
      note.dispatchEvent(new Event("input", { bubbles: true }));
      settle(key, c, "", true);
    };
    return [
      ...heading(c, true, "on earlier work: will not be sent"),
      element("p", {}, text),
      element("div", { className: "row" }, button("Move to the note", toNote), button("Delete", () => settle(key, c, "", true), "danger")),
    ];
  }

  // Touches only the boxes that differ, so that one in which the person types stays as it is.
  function render() {
    const left = new Set(document.querySelectorAll(".comment"));
    const show = (c, inList, state, content, insert) => {
      let box = boxOf(c.id, inList);
      if (!box) {
        box = element("div", { id: `${inList ? "listed" : "comment"}-${c.id}`, className: "comment" });
        box.setAttribute("role", "group");
        box.setAttribute("aria-label", "Your comment at " + place(c));
        insert(box);
      }
      if (box.dataset.state !== state) box.replaceChildren(...content());
      box.dataset.state = state;
      left.delete(box);
    };
    if (reviewForm()) {
      const key = currentKey();
      const toList = (box) => document.getElementById("review-comments").append(box);
      for (const c of load(key)) {
        const line = lineOf(c);
        for (const inList of line ? [false, true] : [true]) {
          const insert = inList ? toList : (box) => line.after(box);
          if (c.draft !== undefined && inList === (c.inList || !line)) show(c, inList, "editing", () => editor(key, c, inList), insert);
          else if (c.text) show(c, inList, "pending " + c.text, () => pending(key, c, inList), insert);
        }
      }
      for (const earlier of earlierKeys()) {
        for (const c of load(earlier)) if (c.draft || c.text) show(c, true, "outdated", () => outdated(earlier, c), toList);
      }
      const count = load(key).filter((c) => c.text).length;
      document.getElementById("review-title").textContent = "Your review" + (count ? `: ${count} comment${count === 1 ? "" : "s"}` : "");
    }
    for (const box of left) box.remove();
  }

  document.addEventListener("belay:line", ({ target: line }) => {
    if (!reviewForm()) return;
    if (!new URLSearchParams(location.search).has("amendment") && line.closest("#diff").dataset.commit !== reviewForm().elements.commit.value) {
      render();
      const notice = element("p", { className: "comment" }, "This work was never delivered, so an amendment would not start from it. Say what should change when you retry.");
      notice.setAttribute("role", "alert");
      line.after(notice);
      return;
    }
    const key = currentKey();
    let comment = load(key).find((c) => lineOf(c) === line);
    if (!comment) {
      const id = Date.now().toString(36) + Math.random().toString(36).slice(2, 6);
      comment = { id, file: line.dataset.path, line: Number(line.dataset.line), removed: line.dataset.side === "old", code: codeOf(line), text: "", draft: "" };
      store(key, [...load(key), comment]);
    }
    edit(key, comment, false);
  });

  // What is still in an editor goes too. A comment that is begun while they are on their way stays.
  let sent = null;
  document.addEventListener("submit", ({ target: form }) => {
    if (form !== reviewForm() || form.hasAttribute("aria-busy")) return;
    const comments = load(currentKey());
    sent = { key: currentKey(), ids: comments.map((c) => c.id) };
    form.elements.comments.value = JSON.stringify(comments
      .map(({ file, line, removed, code, text, draft }) => ({ file, line, removed, code, text: (draft ?? text).trim() }))
      .filter((c) => c.text));
  });
  document.addEventListener("belay:sent", ({ target: form }) => {
    if (form.id !== "review-form" || !sent) return;
    store(sent.key, load(sent.key).filter((c) => !sent.ids.includes(c.id)));
    render();
  });

  document.addEventListener("belay:updated", render);
  document.addEventListener("belay:lines", render);
  window.addEventListener("storage", render);
  render();
})();
