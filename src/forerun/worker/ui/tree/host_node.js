// The instances that React's reconciler creates and mutates, in place of DOM nodes.

/** @import { View } from "../view.js" */
/** @import { DomElement } from "../browser/dom_element.js" */
/** @import { Origin } from "../origin.js" */

// Nodes of these types are not sent: their children take their position.
export const VIEW = "#view";
export const LIST_ITEM = "#item";
export const TEXT = "#text";

/**
 * The props of a host element after `adaptOutput`.
 * @typedef {object} HostProps
 * @property {string} [json] The data props, as the members of a JSON object.
 * @property {Record<string, any>} [data] The data props.
 * @property {Record<string, Function> | null} [handlers]
 * @property {any} [source] The element as the code wrote it.
 * @property {any} [ref]
 * @property {any} [children]
 * @property {number} [listLength] On a LIST_ITEM that is identified only by its index.
 */

/** What user actions and refs leave on a node. Most nodes never need it. */
export class InteractionState {
  /** The node fields `edits`, `handled`, `focus`, `scroll` and `settledCount`. @type {Record<string, number>} */
  counters = {};
  /** By handler name, the tool calls that it waits for. @type {Record<string, number>} */
  pendingCallCounts = {};
  /** Part of the id of each of the node's handlers. */
  version = 0;
  /** The value of a field, as far as the worker knows it. @type {string | string[] | undefined} */
  value;
  /** @type {boolean | undefined} */
  checked;
  /** The action that `preventDefault()` on a key has cancelled. @type {string | null} */
  preventedAction = null;
  /** A form's `rewrite` prop. @type {{count: number, reset?: boolean, values: Record<string, string>} | undefined} */
  rewrite;
  /** What handlers did to a form since it was submitted. @type {{reset?: boolean, values: Record<string, string>}} */
  fieldChanges = { values: {} };
  /** A form's last submitted values. @type {Record<string, any>} */
  submittedValues = {};
  /** The element's size in the last mouse event. */
  rectangle = { x: 0, y: 0, width: 0, height: 0 };
  /** @type {Origin | undefined} */
  submitOrigin;
  /** @type {DomElement | undefined} */
  element;
}

export class HostNode {
  /** @type {HostNode | null} */
  parent = null;
  /** @type {HostNode[]} */
  children = [];
  /** The content of a TEXT node, or of an element that contains only text. */
  text = "";
  isHidden = false;
  /** @type {InteractionState | null} */
  interaction = null;

  // The serializer's record of what Python has.
  id = -1;
  json = "";
  byteCount = 0;
  /** @type {HostNode[]} */
  sentChildren = [];
  /** By type, the children that have been given an id. @type {Map<string, number> | null} */
  childCounts = null;
  depth = 0;
  /** The source text of each click or submit handler that the node has had. @type {string[] | null} */
  handlerSources = null;

  /**
   * @param {string} type
   * @param {HostProps} props
   * @param {View | null} view
   * @param {unknown} [fiber]
   */
  constructor(type, props, view, fiber) {
    this.type = type;
    this.props = props;
    this.view = view;
    this.fiber = fiber;
  }

  get isTransparent() {
    return this.type === VIEW || this.type === LIST_ITEM || this.type === TEXT;
  }

  get isForm() {
    return this.type === "form" || this.type === "Form";
  }

  /** The nearest ancestor that is sent. @returns {HostNode | null} */
  get parentElement() {
    let parent = this.parent;
    while (parent?.isTransparent) parent = parent.parent;
    return parent;
  }

  getInteraction() {
    return this.interaction ??= new InteractionState();
  }

  /** @param {string} name */
  incrementCounter(name) {
    const { counters } = this.getInteraction();
    counters[name] = (counters[name] ?? 0) + 1;
    this.markChanged();
  }

  /** Have the node, or the element that contains it, serialized again. */
  markChanged() {
    const element = this.isTransparent ? this.parentElement : this;
    if (element && element.id >= 0) this.view?.changedNodes.add(element);
  }

  /**
   * @param {HostNode} child
   * @param {HostNode} [nextSibling]
   */
  insertChild(child, nextSibling) {
    if (child.parent) this.removeChild(child);
    child.parent = this;
    if (nextSibling) this.children.splice(this.children.indexOf(nextSibling), 0, child);
    else this.children.push(child);
    this.markChanged();
  }

  /** @param {HostNode} child */
  removeChild(child) {
    this.children.splice(this.children.indexOf(child), 1);
    child.parent = null;
    this.markChanged();
  }

  /**
   * The first node in this subtree, in document order, that satisfies `predicate`.
   * @param {(node: HostNode) => unknown} predicate
   * @returns {HostNode | undefined}
   */
  findNode(predicate) {
    if (predicate(this)) return this;
    for (const child of this.children) {
      const node = child.findNode(predicate);
      if (node) return node;
    }
  }

  /** @param {(node: HostNode) => unknown} visit */
  forEachNode(visit) {
    this.findNode((node) => void visit(node));
  }

  /**
   * This node or its nearest ancestor that satisfies `predicate`.
   * @param {(node: HostNode) => unknown} predicate
   * @returns {HostNode | undefined}
   */
  findClosest(predicate) {
    return predicate(this) ? this : this.parent?.findClosest(predicate);
  }
}
