// Converts DOM events to the values that handlers take. Only the innermost node with a handler gets an event: the
// sandbox does the bubbling, so that `stopPropagation()` works.

import { formValues, getEnterAction, getFieldValue } from "./forms.js";

const NON_BUBBLING_EVENT = /^on(Mouse|Pointer)(Enter|Leave)$/;
const CONTINUOUS_EVENT = /^on(MouseMove|PointerMove|DragOver)$/;
const PREVENTED_EVENT = /^on(Submit|ContextMenu|DragOver|Drop)$/;
const CONTINUOUS_INTERVAL_MS = 50;

const claimedNames = new WeakMap(); // by native event
let lastContinuousTime = 0;
let lastClickHandler = null;

/** Creates the DOM listener for the handler prop `name`. `action(value)` sends it, and `action.handler` is its id. */
export function createListener(name, action) {
  return (event) => {
    if (PREVENTED_EVENT.test(name)) event.preventDefault();
    if (!NON_BUBBLING_EVENT.test(name) && !claimEvent(event.nativeEvent, name)) return;
    if (event.nativeEvent.isComposing && name.startsWith("onKey")) return;
    if (name === "onClick" && isMisdirectedClick(event, action.handler)) return;
    if (CONTINUOUS_EVENT.test(name)) {
      if (event.timeStamp - lastContinuousTime < CONTINUOUS_INTERVAL_MS) return;
      lastContinuousTime = event.timeStamp;
    }
    action(getEventValue(name, event));
  };
}

function claimEvent(nativeEvent, name) {
  const names = claimedNames.get(nativeEvent) ?? new Set();
  if (names.has(name)) return false;
  claimedNames.set(nativeEvent, names.add(name));
  return true;
}

// The second click of a double click can land on an element that has only just moved under the pointer.
function isMisdirectedClick({ detail: clickCount }, handler) {
  const isMisdirected = clickCount === 2 && handler !== lastClickHandler;
  lastClickHandler = handler;
  return isMisdirected;
}

function getEventValue(name, event) {
  if (name === "onChange") return getFieldValue(event.target);
  if (name === "onSubmit") return formValues(event.target, event.nativeEvent.submitter);
  if (name === "onBlur") return typeof event.target.value === "string" ? event.target.value : null;
  if (name === "onFocus") return null;
  return name.startsWith("onKey") ? getKeyValue(event.nativeEvent) : getMouseValue(event);
}

export function getKeyValue({ type, key, code, repeat, shiftKey, ctrlKey, metaKey, altKey, target }) {
  const isEnter = key === "Enter" && type === "keydown";
  const causes = isEnter ? getEnterAction(target, ctrlKey || metaKey || altKey) : undefined;
  const value = typeof target.value === "string" ? target.value : undefined;
  return { key, code, repeat, shiftKey, ctrlKey, metaKey, altKey, causes, value };
}

function getMouseValue(event) {
  const { button, shiftKey, ctrlKey, metaKey, altKey, target, currentTarget } = event;
  const { left, top, width, height } = Element.prototype.getBoundingClientRect.call(currentTarget);
  const { clientX = left, clientY = top } = event.changedTouches?.[0] ?? event;
  const position = { clientX, clientY, offsetX: clientX - left, offsetY: clientY - top, width, height };
  return { button, shiftKey, ctrlKey, metaKey, altKey, ...position, direct: target === currentTarget };
}
