const $ = selector => document.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const DEBOUNCE_MS = 400;
const dirtyForms = new Map();  // each unsaved form, with extra fields for its next request
const subjects = new Map($$("form").map(form => [form, JSON.parse(form.dataset.subject)]));
let taskQueue = Promise.resolve(), saveTimer, pendingRequestCount = 0, needsRefresh = false, isNavigating = false;

function showStatus(text, isError) {
  $("#save-status").textContent = text;
  $("#save-status").className = isError ? "notice" : "muted";
}

// Tasks run sequentially, so that a quick key press cannot overtake a save.
function enqueueTask(task) {
  taskQueue = taskQueue.then(() => document.body.inert || task()).catch(error => showStatus(`Not saved: ${error.message}`, true));
}

async function postJson(url, body) {
  const request = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  pendingRequestCount++;
  const response = await fetch(url, request).catch(() => null).finally(() => pendingRequestCount--);
  if (!response || response.status === 403) throw new Error("the review has stopped. Start it again, and open its new address.");
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), result);
  return result;
}

function readFields(form) {
  const {score, comment, full} = form.elements;
  const items = $$("[name=item]:checked", form).map(checkbox => checkbox.value);
  return {score: score?.value ?? "", comment: comment.value, deductions: items.length || full?.checked ? items : null};
}

async function flushForms() {
  clearTimeout(saveTimer);
  for (const [form, extraFields] of dirtyForms) {
    const subject = subjects.get(form);
    if (form.querySelector(".conflict")) throw new Error("choose which mark stays.");
    dirtyForms.delete(form);
    try {
      subject.revision = (await postJson("grade", {...subject, ...readFields(form), ...extraFields})).revision;
    } catch (error) {
      dirtyForms.set(form, extraFields);
      if (error.revision !== undefined) showConflict(form, error);
      throw error;
    }
    needsRefresh = true;
    if (!dirtyForms.size) showStatus("Saved.");
  }
}

// Neither tab's grade is discarded until the user has seen both and chosen one.
function showConflict(form, {revision, current_grade: currentGrade}) {
  const createButton = (textContent, onclick) => Object.assign(document.createElement("button"), {type: "button", textContent, onclick});
  const notice = Object.assign(document.createElement("p"), {className: "notice conflict pre-wrap"});
  const overwriteButton = createButton("Save mine instead", () => {
    subjects.get(form).revision = revision;
    notice.remove();
    scheduleSave(form);
  });
  const discardButton = createButton("Keep that", () => {
    dirtyForms.delete(form);
    enqueueTask(() => navigateTo());
  });
  notice.append(`Meanwhile, another tab gave: ${currentGrade}\n`, overwriteButton, " ", discardButton);
  form.prepend(notice);
}

// Copy totals, progress and flags from a fresh page, so that only the server computes them.
async function refreshElements() {
  if (!needsRefresh) return;
  needsRefresh = false;
  const html = await fetch(location.href).then(response => response.text(), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const element of $$("[data-refresh]")) {
    const replacement = page.getElementById(element.id);
    if (replacement && !replacement.isEqualNode(element)) element.replaceWith(replacement);
  }
}

function scheduleSave(form, extraFields = {}, delay = 0) {
  dirtyForms.set(form, extraFields);
  showStatus("Saving…");
  clearTimeout(saveTimer);
  saveTimer = setTimeout(() => enqueueTask(() => flushForms().then(refreshElements)), delay);
}

// Save all forms, then open `url`. Without `url`, reload the page.
async function navigateTo(url) {
  await flushForms();
  document.body.inert = true;
  setTimeout(() => document.body.inert = false, 3000);  // in case the navigation is cancelled
  if (!url || new URL(url, location.href).href === location.href) location.reload();
  else location.assign(url);
}

// Key presses are ignored until the next page loads, because they are meant for the next student.
function followShortcut(key) {
  isNavigating = true;
  const clickControl = () => $(`[data-key="${key}"]`)?.click();
  enqueueTask(() => flushForms().then(refreshElements).then(clickControl).finally(() => void taskQueue.then(() => isNavigating = false)));
}

for (const form of $$("form.grade")) {
  form.oninput = ({target}) => {
    const {score, full} = form.elements;
    if (target.type === "checkbox") score.value = "";
    if (target === full) $$("[name=item]", form).forEach(checkbox => checkbox.checked = false);
    else if (full && target.name !== "comment") full.checked = false;
    scheduleSave(form, {}, target.type === "checkbox" ? 0 : DEBOUNCE_MS);
  };
  form.onsubmit = event => {
    event.preventDefault();
    form.elements.score.blur();
    followShortcut("n");
  };
  form.onclick = ({target}) => {
    const action = target.closest("[data-action]")?.dataset.action;
    if (action === "clear") $$("input, textarea", form).forEach(input => input.type === "checkbox" ? input.checked = false : input.value = "");
    if (action) scheduleSave(form, {rejoin_group: action === "rejoin"});
    if (action === "rejoin") enqueueTask(() => navigateTo());
  };
}

for (const form of $$("form.rubric-item")) {
  form.onsubmit = event => {
    event.preventDefault();
    const item = {...subjects.get(form), text: form.elements.text.value, points: form.elements.points.value};
    enqueueTask(() => flushForms().then(() => postJson("rubric", item)).then(() => navigateTo()));
  };
}
$("#rubric")?.addEventListener("toggle", ({target}) => target.open && $$("[name=text]", target).at(-1).focus());

document.addEventListener("click", event => {
  const link = event.target.closest("a[href]:not([download], [href^='#'])");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    enqueueTask(() => navigateTo(link.href));
  } else if (event.target.closest("#toggle-names")) {
    document.cookie = `anonymous=${$("#toggle-names").dataset.anonymous ? "" : 1}; SameSite=Strict`;
    enqueueTask(() => navigateTo());
  } else if (event.target.closest("#undo")) {
    enqueueTask(async () => {
      await flushForms().then(refreshElements);
      await navigateTo((await postJson("undo", JSON.parse($("#undo").dataset.request))).url);
    });
  }
});

document.addEventListener("keydown", event => {
  const {key, target} = event, hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isNavigating || document.body.inert) return;
  if (key === "Escape") return target.blur();
  if (key === "Enter" && hasModifier) return target.blur(), followShortcut("n");
  if (hasModifier || event.repeat || target.matches("textarea, select, input:not([type=checkbox])")) return;
  const control = $$("[data-key]").find(element => element.dataset.key === key);
  if (!control && key !== "u") return;
  event.preventDefault();
  if (!control || control.matches("a, #undo")) followShortcut(key);
  else if (control.matches("textarea, [name=score], .submission")) control.focus();
  else control.click();
  if (control?.name === "score") control.select();
  if (control?.name === "comment") control.selectionStart = control.value.length;
});

addEventListener("beforeunload", event => {
  if (!dirtyForms.size && !pendingRequestCount) return;
  enqueueTask(flushForms);
  event.preventDefault();
});
addEventListener("pageshow", event => event.persisted && location.reload());

const submissionPane = $(".submission"), faultyLine = $(".submission mark");
const getOffsetInPane = element => element.getBoundingClientRect().top - submissionPane.getBoundingClientRect().top;
if (faultyLine) submissionPane.scrollTop = getOffsetInPane(faultyLine) - submissionPane.clientHeight / 2;
addEventListener("hashchange", () => {
  const fileHeading = $$("[data-parts]").find(heading => JSON.parse(heading.dataset.parts).includes($(":target")?.id));
  if (fileHeading) submissionPane.scrollTop += getOffsetInPane(fileHeading);
});

// Rendering is slow, so request images only after the page has been open for 300 ms.
const imageContainers = $$("[data-images-url]");
if (imageContainers.length) setTimeout(async () => {
  const {parts, error} = await fetch(imageContainers[0].dataset.imagesUrl).then(response => response.json(), () => ({}));
  if (error) imageContainers[0].textContent = `No pictures: ${error}`;
  for (const container of parts ? imageContainers : []) {
    container.innerHTML = container.dataset.part ? parts[container.dataset.part] ?? "" : Object.values(parts).join("");
  }
}, 300);
