// Converts a node's checked props to those of a DOM element.

import { createElement } from "react";
import { createListener } from "../input/events.js";
import { isTextField, isToggle, rewriteForm } from "../input/forms.js";
import { convertStyle } from "../styling/inline_styles.js";
import { registerClasses } from "../styling/tailwind.js";
import { expectsPreflight } from "../styling/traits.js";
import { scopeIds } from "./ids.js";

const VOID_TAGS = new Set(["br", "hr", "wbr", "col", "img", "input", "textarea"]);
const FIELD_TAGS = new Set(["input", "textarea", "select"]);
const NATIVE_CONTROLS = new Set([...FIELD_TAGS, "button", "label", "summary", "option", "form"]);

const appliedCounters = new WeakMap(); // by element

const ignoreEvent = () => {};

/**
 * `entry` is the node's entry in the element tree. `ownClass` is a class of the default catalog, which Tailwind need
 * not compile.
 */
export function renderTag(tag, { entry, ownClass, rewrite, autoFocus, ...props }, children = [], key = undefined) {
  const { node, isPending, namespace } = entry;
  scopeIds(props, namespace);
  props.key = key;
  if (props.className) {
    if (expectsPreflight(props.className)) props["data-tw"] = "";
    props.className = registerClasses(props.className);
  }
  if (ownClass) props.className = props.className ? `${ownClass} ${props.className}` : ownClass;
  if (props.style) props.style = scopeIds(convertStyle(props.style), namespace);
  if (node.busy?.length) props["aria-busy"] = true;
  const { onClick } = props;
  for (const name in props) if (typeof props[name] === "function") props[name] = createListener(name, props[name]);
  if (tag === "a") Object.assign(props, { target: "_blank", rel: "noopener noreferrer" });
  else if (tag === "img") props.referrerPolicy = "no-referrer";
  else if (tag === "button") props.type ??= onClick ? "button" : "submit";
  else if (tag === "form") props.onSubmit ??= (event) => event.preventDefault();
  else if (FIELD_TAGS.has(tag)) prepareField(tag, props, entry);
  if (onClick && !NATIVE_CONTROLS.has(tag) && !props.href) addKeyboardActivation(props);
  if (tag === "form" || tag === "select" || autoFocus || node.focus || node.scroll) {
    const counters = { focus: isPending ? 0 : (node.focus ?? 0) + (autoFocus ? 1 : 0), scroll: node.scroll ?? 0 };
    props.ref = (element) => void (element && applyCommands(element, counters, rewrite, props.defaultValue));
  }
  return VOID_TAGS.has(tag) ? createElement(tag, props) : createElement(tag, props, ...children);
}

function prepareField(tag, props, { id, isPending }) {
  props["data-field"] = id;
  for (const name of tag === "select" ? ["value", "defaultValue"] : []) {
    if (name in props) props[name] = props.multiple ? [props[name]].flat() : String(props[name]);
  }
  // Given a number, React leaves "1.0" alone while the user types "1.05".
  if (props.type === "number" && String(Number(props.value)) === props.value) props.value = Number(props.value);
  const [name, defaultName] = isToggle(props) ? ["checked", "defaultChecked"] : ["value", "defaultValue"];
  if (props[name] === undefined || props.onChange) return;
  if (isPending || props.onClick || props.readOnly || props.disabled || props.type === "hidden") {
    props.onChange = ignoreEvent;
  } else {
    // Without onChange the sandbox never learns of an edit, so its value can only be the initial one.
    props[defaultName] = props[name];
    delete props[name];
  }
}

function addKeyboardActivation(props) {
  const { onKeyDown } = props;
  if (props["aria-hidden"]) return;
  props.tabIndex ??= 0;
  props["data-pressable"] = "";
  props.onKeyDown = (event) => {
    onKeyDown?.(event);
    if (event.target !== event.currentTarget || (event.key !== " " && event.key !== "Enter")) return;
    event.preventDefault();
    // A handler of its own most likely does the same as the click.
    if (!onKeyDown) event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  };
}

/** Does what the code asked of its ref, once for each increment of a counter. */
function applyCommands(element, { focus, scroll }, rewrite, defaultValue) {
  const applied = appliedCounters.get(element);
  appliedCounters.set(element, { focus, scroll, rewrite: rewrite?.count ?? 0 });
  if (applied && rewrite?.count > applied.rewrite) rewriteForm(element, rewrite);
  if (element instanceof HTMLSelectElement && defaultValue !== undefined) selectDefaults(element, defaultValue);
  if (focus > (applied?.focus ?? 0)) focusElement(element);
  if (scroll > (applied?.scroll ?? 0)) element.scrollIntoView({ block: "nearest", container: "nearest" });
}

// React applies a select's defaultValue once, but its options may arrive later.
function selectDefaults(select, defaultValue) {
  for (const option of select.options) {
    const isDefault = [defaultValue].flat().includes(option.value);
    if (option.defaultSelected !== isDefault) option.defaultSelected = isDefault;
  }
}

/** Does nothing while the user is typing outside the view, since the next keys would go to the sandbox. */
export function focusElement(element) {
  const { activeElement } = element.ownerDocument;
  const isTyping = isTextField(activeElement) || activeElement?.isContentEditable;
  if (element === activeElement || (isTyping && !activeElement.closest(".fr-view"))) return;
  element.focus();
  if (typeof element.selectionStart === "number") element.selectionStart = element.value.length;
}
