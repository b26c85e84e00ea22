// Builds the event that a handler receives from the value of a user action.

import { getDomElement } from "./dom_element.js";
import { createSubmitTarget } from "./forms.js";

/** @import { HostNode } from "../tree/host_node.js" */

/** @type {Record<string, number | undefined>} */
const KEY_CODES = Object.assign(Object.create(null), {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Escape: 27,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Delete: 46,
});

/** The data of a drag, which lasts from `onDragStart` to `onDrop`. */
export class DataTransfer {
  /** @type {Map<string, string>} */
  #items = new Map();
  /** @type {never[]} */
  files = [];

  /** @type {(format: string, data: unknown) => void} */
  setData(format, data) {
    this.#items.set(format === "text" ? "text/plain" : format, String(data));
  }

  /** @param {string} format */
  getData(format) {
    return this.#items.get(format === "text" ? "text/plain" : format) ?? "";
  }

  setDragImage() {}
}

/** @type {(name: string, target: unknown, fields?: object) => any} */
function createBaseEvent(name, target, fields) {
  const type = name === "onDoubleClick" ? "dblclick" : name.slice(2).toLowerCase();
  const nativeEvent = { type, target, isComposing: false, defaultPrevented: false, cancelBubble: false, ...fields };
  return {
    type,
    target,
    currentTarget: target,
    nativeEvent,
    ...fields,
    get defaultPrevented() {
      return nativeEvent.defaultPrevented;
    },
    preventDefault: () => void (nativeEvent.defaultPrevented = true),
    stopPropagation: () => void (nativeEvent.cancelBubble = true),
    persist() {},
  };
}

/**
 * Returns the handler's argument, and the native event, which says whether propagation was stopped.
 * @param {HostNode} node
 * @param {string} name
 * @param {any} actionValue
 * @param {DataTransfer} dataTransfer
 */
export function createEvent(node, name, actionValue, dataTransfer) {
  if (name === "onSubmit") return createSubmitEvent(node, actionValue);
  const hasFields = typeof actionValue === "object" && !Array.isArray(actionValue);
  const { value, direct = true, width, height, ...fields } = hasFields ? actionValue ?? {} : { value: actionValue };
  const interaction = node.getInteraction();
  if (typeof value === "boolean") interaction.checked = value;
  else if (value != null) interaction.value = value;
  if (value != null) node.markChanged();
  if (width !== undefined) {
    interaction.rectangle = { x: fields.clientX - fields.offsetX, y: fields.clientY - fields.offsetY, width, height };
  }
  if (fields.key !== undefined) {
    const { key } = fields;
    fields.keyCode = fields.which = KEY_CODES[key] ?? (key.length === 1 ? key.toUpperCase().charCodeAt(0) : 0);
    fields.code ??= key === " " ? "Space" : key;
  } else if (name !== "onChange") fields.button ??= name === "onContextMenu" ? 2 : 0;
  if (name.startsWith("onTouch")) fields.touches = fields.changedTouches = [{ ...fields }];
  if (name.startsWith("onDr")) fields.dataTransfer = dataTransfer;
  const descendant = direct ? node : node.findNode((other) => other !== node && !other.isTransparent) ?? node;
  const event = createBaseEvent(name, getDomElement(descendant), fields);
  return { event, nativeEvent: event.nativeEvent };
}

/**
 * The submitted values also serve as the event: `values.to`, or `event.target.to.value`.
 * @type {(form: HostNode, values: Record<string, any>) => {event: any, nativeEvent: any}}
 */
function createSubmitEvent(form, values) {
  // A form without a field named "type" must not seem to have one.
  const { type: _type, ...members } = createBaseEvent("onSubmit", createSubmitTarget(form, values));
  const event = { ...values };
  for (const [name, value] of Object.entries(members)) {
    if (!Object.hasOwn(event, name)) Object.defineProperty(event, name, { value });
  }
  return { event, nativeEvent: members.nativeEvent };
}
