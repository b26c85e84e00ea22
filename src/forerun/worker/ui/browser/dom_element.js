// What a ref or an event's target refers to: the parts of a DOM element that code written for React uses.

import { formNodes, getFieldValue, isChecked, isField, isMirrored, resetForm } from "./forms.js";

/** @import { HostNode } from "../tree/host_node.js" */

/** @param {HostNode} node */
export function getDomElement(node) {
  return node.getInteraction().element ??= new DomElement(node);
}

const SELECTOR_PART = /([.#]?)([\w-]+)|\[([\w-]+)(?:=["']?([^"'\]]*)["']?)?\]/g;

/**
 * Compiles a list of compound selectors, such as `li.done, [data-row="2"]`, to a predicate.
 * @param {string} selector
 * @returns {(node: HostNode) => boolean}
 */
function compileSelector(selector) {
  const alternatives = selector.split(",").map((item) => {
    if (item.trim().replace(SELECTOR_PART, "")) {
      throw new TypeError(`A selector may have only a tag, .class, #id and [attribute], not ${item}. Use a ref.`);
    }
    return [...item.matchAll(SELECTOR_PART)];
  });
  return ({ type, view, isTransparent, props: { data = {} } }) => {
    const matchesPart = (/** @type {string[]} */ [, prefix, name, attribute, value]) => {
      if (attribute) return attribute in data && (value === undefined || String(data[attribute]) === value);
      if (prefix === ".") return String(data.className).split(/\s+/).includes(name);
      return prefix === "#" ? data.id === name : type.toLowerCase() === name;
    };
    return !!view && !isTransparent && alternatives.some((parts) => parts.every(matchesPart));
  };
}

/** @type {(root: HostNode, selector: string | ((node: HostNode) => boolean)) => DomElement[]} */
export function findElements(root, selector) {
  const isMatch = typeof selector === "function" ? selector : compileSelector(selector);
  /** @type {HostNode[]} */
  const nodes = [];
  root.forEachNode((node) => node !== root && isMatch(node) && nodes.push(node));
  if (nodes.some((node) => isField(node) && !isMirrored(node) && !node.props.handlers?.onChange)) {
    throw new TypeError("The value of that field is not known here. Give it a ref, or value and onChange.");
  }
  return nodes.map(getDomElement);
}

export class DomElement {
  #node;
  /** Assignments are accepted and have no effect. */
  style = { setProperty() {}, removeProperty() {} };
  classList = {
    add: () => this.#reportClassChange(),
    remove: () => this.#reportClassChange(),
    toggle: () => this.#reportClassChange(),
    contains: (/** @type {string} */ name) => String(this.#data.className).split(/\s+/).includes(name),
  };

  /** @param {HostNode} node */
  constructor(node) {
    this.#node = node;
    if (node.isForm) formNodes.set(this, node);
  }

  get #data() {
    return this.#node.props.data ?? {};
  }

  #reportClassChange() {
    this.#node.view?.reportNote("An element's classList cannot be changed. Compute className from state.");
  }

  get tagName() {
    return this.#node.type === "Checkbox" ? "INPUT" : this.#node.type.toUpperCase();
  }

  /** @returns {DomElement | null} */
  get parentElement() {
    const parent = this.#node.parentElement;
    return parent?.view ? getDomElement(parent) : null;
  }

  get parentNode() {
    return this.parentElement;
  }

  get id() {
    return this.#data.id ?? "";
  }

  get name() {
    return this.#data.name ?? "";
  }

  get type() {
    return this.#node.type === "Checkbox" ? "checkbox" : this.#data.type;
  }

  get dataset() {
    const toKey = (/** @type {string} */ name) => name.slice(5).replace(/-(.)/g, (_, letter) => letter.toUpperCase());
    const entries = Object.entries(this.#data).filter(([name]) => name.startsWith("data-"));
    return Object.fromEntries(entries.map(([name, value]) => [toKey(name), String(value)]));
  }

  get value() {
    return getFieldValue(this.#node);
  }

  set value(text) {
    this.#node.getInteraction().value = `${text ?? ""}`;
    this.#node.markChanged();
  }

  get valueAsNumber() {
    return parseFloat(this.value);
  }

  get checked() {
    return isChecked(this.#node);
  }

  set checked(value) {
    this.#node.getInteraction().checked = !!value;
    this.#node.markChanged();
  }

  get selectedOptions() {
    return [this.#node.interaction?.value ?? this.value].flat().map((value) => ({ value, selected: true }));
  }

  get textContent() {
    let text = "";
    this.#node.forEachNode((node) => text += node.text);
    return text;
  }

  get innerText() {
    return this.textContent;
  }

  get clientWidth() {
    return this.getBoundingClientRect().width;
  }

  get clientHeight() {
    return this.getBoundingClientRect().height;
  }

  get offsetWidth() {
    return this.clientWidth;
  }

  get offsetHeight() {
    return this.clientHeight;
  }

  // The worker knows no layout, so `element.scrollTop = element.scrollHeight` is recognized by this value.
  get scrollHeight() {
    return Number.MAX_SAFE_INTEGER;
  }

  get scrollTop() {
    return 0;
  }

  set scrollTop(offset) {
    if (offset < Number.MAX_SAFE_INTEGER / 2) return;
    this.#node.children.at(-1)?.findNode((node) => !node.isTransparent)?.incrementCounter("scroll");
  }

  /** @param {any} options */
  scrollTo(options, top = options?.top) {
    this.scrollTop = top ?? 0;
  }

  focus() {
    this.#node.incrementCounter("focus");
  }

  select() {
    this.focus();
  }

  scrollIntoView() {
    this.#node.incrementCounter("scroll");
  }

  reset() {
    if (this.#node.isForm) resetForm(this.#node);
  }

  /** @param {string} name */
  getAttribute(name) {
    return Object.hasOwn(this.#data, name) ? String(this.#data[name]) : null;
  }

  /** @param {unknown} other */
  contains(other) {
    return other instanceof DomElement && !!other.#node.findClosest((node) => node === this.#node);
  }

  /** @param {string} selector */
  closest(selector) {
    const node = this.#node.findClosest(compileSelector(selector));
    return node ? getDomElement(node) : null;
  }

  /** All zero until a mouse event on the element has brought its size. */
  getBoundingClientRect() {
    const { x, y, width, height } = this.#node.getInteraction().rectangle;
    return { x, y, width, height, left: x, top: y, right: x + width, bottom: y + height };
  }

  /** @param {string} name */
  setAttribute(name) {
    this.#node.view?.reportNote(`setAttribute("${name}") has no effect. Compute the prop from state.`);
  }

  blur() {}

  setPointerCapture() {}

  releasePointerCapture() {}

  setSelectionRange() {}

  checkValidity() {
    return true;
  }

  reportValidity() {
    return true;
  }

  /** @param {string} type */
  addEventListener(type) {
    this.#node.view?.reportNote(`A "${type}" listener on an element is never called. Use a prop such as onClick.`);
  }

  removeEventListener() {}

  // For the empty box that replaces <audio> and <video>.
  play() {
    return Promise.resolve();
  }

  pause() {}

  load() {}

  click() {
    throw new TypeError("An element has no click() here, and a view cannot open files. Call the handler directly.");
  }

  getContext() {
    throw new TypeError("A view has no canvas. Draw with <svg>, or with recharts.");
  }

  requestSubmit() {
    throw new TypeError("A form has no requestSubmit here. Call its submit handler directly.");
  }

  /** @param {string} selector */
  querySelector(selector) {
    return findElements(this.#node, selector)[0] ?? null;
  }

  /** @param {string} selector */
  querySelectorAll(selector) {
    return findElements(this.#node, selector);
  }
}
