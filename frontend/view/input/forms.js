// Reads and writes form fields, whose state is in the page and not in the sandbox.

const BUTTON_TYPES = ["submit", "button", "reset"];
const TEXT_FIELD_SELECTOR =
  "textarea, input:not([type=checkbox], [type=radio], [type=range], [type=color], [type=hidden], [type=submit])";

/** Like `querySelectorAll`, which a field of that name would hide on a form. */
export function findAll(parent, selector) {
  return [...Element.prototype.querySelectorAll.call(parent, selector)];
}

export function isTextField(element) {
  return element instanceof Element && Element.prototype.matches.call(element, TEXT_FIELD_SELECTOR);
}

/** Takes a DOM element or a node's props. */
export function isToggle({ type }) {
  return type === "checkbox" || type === "radio";
}

export const getFieldName = (field) => field.dataset.name ?? field.name;

export function getFieldValue(field) {
  if (field.type === "select-multiple") return [...field.selectedOptions].map((option) => option.value);
  return isToggle(field) ? field.checked : field.value;
}

/** Changes a field as the user would, so that its `onChange` handler runs. */
export function enterFieldValue(field, value) {
  if (String(getFieldValue(field)) === String(value)) return;
  if (isToggle(field)) return void ((value || field.type === "checkbox") && field.click());
  if (Array.isArray(value)) { for (const option of field.options) option.selected = value.includes(option.value); }
  // React ignores the event after a plain assignment, because it intercepts the element's own setter.
  else Reflect.set(Object.getPrototypeOf(field), "value", value, field);
  field.dispatchEvent(new Event(field.localName === "select" ? "change" : "input", { bubbles: true }));
}

/**
 * A form's values by name. A lone checkbox gives false if unchecked, and otherwise its `value` or true. Several
 * checkboxes of one name give the list of the checked values.
 */
export function formValues(form, submitter) {
  const fields = findAll(form, ":is(input, textarea, select, button)[name]:enabled")
    .filter((field) => field === submitter || !BUTTON_TYPES.includes(field.type));
  const groups = Map.groupBy(fields, getFieldName);
  return Object.fromEntries(groups.entries().map(([name, group]) => [name, getGroupValue(group)]));
}

function getGroupValue(group) {
  const [first] = group;
  const checkedValues = group.filter((field) => field.checked).map((field) => field.value);
  if (first.type === "radio") return checkedValues[0] ?? null;
  if (first.type === "checkbox" && group.length > 1) return checkedValues;
  if (first.type === "checkbox") return first.checked && (first.getAttribute("value") || true);
  if (group.length > 1) return group.flatMap(getFieldValue);
  if (first.type === "number" || first.type === "range") return first.value === "" ? null : first.valueAsNumber;
  return getFieldValue(first);
}

/** Applies what a handler did to the form's fields in the sandbox. */
export function rewriteForm(form, { reset, values = {} }) {
  if (reset) HTMLFormElement.prototype.reset.call(form);
  for (const field of findAll(form, "[name]")) if (Object.hasOwn(values, field.name)) field.value = values[field.name];
}

export function getSubmitButton(form) {
  return findAll(form, "[type=submit]")[0];
}

/** The action that the browser will cause because Enter was pressed in `field`, if any. */
export function getEnterAction(field, hasModifier) {
  if (hasModifier) return undefined;
  if (field.localName === "textarea") return field.readOnly ? undefined : "onChange";
  if (field.localName !== "input" || !field.form || findAll(field.form, ":invalid").length > 0) return undefined;
  const button = getSubmitButton(field.form);
  const isImplicit = findAll(field.form, `input:is(${TEXT_FIELD_SELECTOR})`).length === 1;
  return (button ? !button.disabled : isImplicit) ? "onSubmit" : undefined;
}
