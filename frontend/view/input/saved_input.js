// Restores what the user entered: after a reload, and when `ask()` shows the same form again.

import { enterFieldValue, findAll, getFieldName, getFieldValue, isTextField } from "./forms.js";

const FIELD_SELECTOR = "[data-field]:not([type=hidden], [type=submit])";

const describeField = (field) =>
  [field.type, getFieldName(field), field.labels?.[0]?.firstChild?.textContent].join("|");
const describeFields = (fields) => fields.map(describeField).join("\n");
const getFieldKey = (field) => `${field.dataset.field}|${describeField(field)}`;

/** Saves the fields to `sessionStorage` when the page or the view goes. Returns the function to call after a render. */
export function preserveAcrossReload(view, store, { signal }) {
  const editedFields = new WeakSet();
  let restoredSession = null;
  const getStorageKey = () => `forerun:input:${store.getSnapshot().session}`;

  function saveFields() {
    if (restoredSession === null) return;
    const { nodes, drafts } = store.getSnapshot();
    const fields = findAll(view, FIELD_SELECTOR).filter((field) => {
      const { onChange, value, checked } = nodes[field.dataset.field]?.props ?? {};
      const isInSandbox = onChange && (value ?? checked) !== undefined && !drafts.has(field.dataset.field);
      return editedFields.has(field) && !isInSandbox;
    });
    const entries = fields.map((field) => [getFieldKey(field), getFieldValue(field)]);
    withStorage((storage) => storage.setItem(getStorageKey(), JSON.stringify(entries)));
  }

  function restoreFields() {
    const { session, nodes } = store.getSnapshot();
    if (session === null || session === restoredSession || nodes[0].children.length === 0) return;
    restoredSession = session;
    const saved = new Map(withStorage((storage) => JSON.parse(storage.getItem(getStorageKey()))));
    withStorage((storage) => storage.removeItem(getStorageKey()));
    for (const field of findAll(view, FIELD_SELECTOR)) {
      if (saved.has(getFieldKey(field))) enterFieldValue(field, saved.get(getFieldKey(field)));
    }
  }

  for (const type of ["input", "change"]) {
    view.addEventListener(type, ({ target }) => editedFields.add(target), { signal });
  }
  addEventListener("pagehide", saveFields, { signal });
  document.addEventListener("visibilitychange", saveFields, { signal });
  signal.addEventListener("abort", saveFields);
  return () => queueMicrotask(restoreFields);
}

// Storage throws where it is blocked or full, which must not break the view.
function withStorage(callback) {
  try {
    return callback(sessionStorage);
  } catch {
    return null;
  }
}

/** Fills an `ask()` form that repeats the one just submitted. Returns the function to call after a render. */
export function preserveAcrossAsk(view, { signal }) {
  let submitted = null;

  function recordSubmission({ target: form }) {
    const part = Element.prototype.closest.call(form, ".fr-part[data-ask]");
    if (!part) return;
    const fields = findAll(part, FIELD_SELECTOR);
    const focusIndex = fields.indexOf(view.getRootNode().activeElement);
    const [values, defaults] = [fields.map(getFieldValue), fields.map((field) => field.defaultValue)];
    submitted = { part, description: describeFields(fields), texts: getTexts(part), values, defaults, focusIndex };
  }

  function refillForm() {
    const part = submitted && !submitted.part.isConnected && view.querySelector(".fr-part[data-ask]:not([inert])");
    if (!part) return;
    const { description, texts, values, defaults, focusIndex } = submitted;
    submitted = null;
    const fields = findAll(part, FIELD_SELECTOR);
    // Added text is an error message. Changed text is another question.
    if (describeFields(fields) !== description || !texts.isSubsetOf(getTexts(part))) return;
    fields.forEach((field, index) => {
      const hasNewDefault = field.defaultValue && field.defaultValue !== defaults[index];
      if (!hasNewDefault) enterFieldValue(field, values[index]);
    });
    if (view.getRootNode().activeElement === document.body) fields[focusIndex]?.focus();
    // In a loop that asks for one item after another, typing then replaces the previous item.
    fields.find((field) => isTextField(field) && field.matches(":focus"))?.select();
  }

  view.addEventListener("submit", recordSubmission, { capture: true, signal });
  return () => queueMicrotask(refillForm);
}

function getTexts(part) {
  const elements = findAll(part, ":not(textarea, .fr-alert, .fr-alert *, .fr-danger, [role=alert], [role=alert] *)");
  const textNodes = elements.flatMap((element) => [...element.childNodes].filter((node) => node instanceof Text));
  return new Set(textNodes.map((node) => node.data));
}
