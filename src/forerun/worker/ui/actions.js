// Checks user actions against the current tree, and calls their handlers.

import { isPromise } from "../platform/deno.js";
import { getDomElement } from "./browser/dom_element.js";
import { createEvent, DataTransfer } from "./browser/events.js";
import { getFormDataClass } from "./browser/forms.js";
import { getOrigin, runWithOrigin } from "./origin.js";
import { getHandlerVersion } from "./tree/serializer.js";

/** @import { Origin } from "./origin.js" */
/** @import { HostNode } from "./tree/host_node.js" */
/** @import { View } from "./view.js" */
/** @import { Views } from "./views.js" */

/**
 * @typedef {object} Action
 * @property {number} node
 * @property {string} name
 * @property {number} version From the handler's id.
 * @property {number} settledCount The node's field when Python accepted the action.
 * @property {any} value
 */

const NON_BUBBLING_HANDLER = /^on(Mouse|Pointer)(Enter|Leave)$/;

/** Whether a second such action must be refused while the first one's handler waits for a tool. */
const isGuarded = (/** @type {Action} */ { name, value }) =>
  name === "onClick" || name === "onSubmit" || (name === "onKeyDown" && value?.key === "Enter");

export class Actions {
  #views;
  #dataTransfer = new DataTransfer();

  /** @param {Views} views */
  constructor(views) {
    this.#views = views;
  }

  /**
   * Returns why the action is refused, or null. Python has checked it already, against a tree that may be older.
   * @param {Action} action
   * @returns {"stale" | "busy" | null}
   */
  checkAction(action) {
    const { name } = action;
    const node = this.#views.nodes.get(action.node);
    if (!node) return "stale";
    if (node === this.#views.root) return null;
    const { pendingCallCounts, counters } = node.getInteraction();
    const isWaiting = pendingCallCounts[name] || (counters.settledCount ?? 0) !== action.settledCount;
    const isBusy = isGuarded(action) && (isWaiting || (name === "onSubmit" && isSubmitting(node)));
    if (!isBusy && !node.props.data?.disabled && getHandlerVersion(node, name) === action.version) return null;
    acknowledgeAction(node, name);
    if (name === "onChange") node.incrementCounter("edits");
    return isBusy ? "busy" : "stale";
  }

  /**
   * Returns a promise if a handler is async. It never rejects.
   * @param {Action} action
   */
  dispatchAction(action) {
    const { name } = action;
    const node = /** @type {HostNode} */ (this.#views.nodes.get(action.node));
    this.#views.lastAction = { node, name };
    const results = node === this.#views.root ? this.#callWindowListeners(action) : this.#callHandlers(node, action);
    // The page shows what the user typed until the view has answered every edit.
    const answerEdit = () => void (name === "onChange" && node.incrementCounter("edits"));
    const promises = results.filter(isPromise);
    return promises.length > 0 ? Promise.all(promises).then(answerEdit) : answerEdit();
  }

  /** Returns a function to call when the tool call that is starting has settled, if a guarded handler makes it. */
  trackToolCall() {
    const { node, guardedHandler } = getOrigin() ?? {};
    if (!node || !guardedHandler) return;
    const { pendingCallCounts } = node.getInteraction();
    pendingCallCounts[guardedHandler] = (pendingCallCounts[guardedHandler] ?? 0) + 1;
    node.markChanged();
    return () => {
      pendingCallCounts[guardedHandler]--;
      node.incrementCounter("settledCount");
    };
  }

  /** @type {(node: HostNode, action: Action) => unknown[]} */
  #callHandlers(target, action) {
    const { name, value } = action;
    const interaction = target.getInteraction();
    acknowledgeAction(target, name);
    if (interaction.preventedAction === name) {
      interaction.preventedAction = null;
      return [];
    }
    // The handlers of the host's components and of charts take a value, not an event.
    if (this.#takesValues(target)) {
      return [callHandler(target, action, () => target.props.handlers?.[name]?.(value))];
    }
    if (name === "onDragStart") this.#dataTransfer = new DataTransfer();
    if (name === "onSubmit") this.#answerAsk(/** @type {View} */ (target.view), value);
    const { event, nativeEvent } = createEvent(target, name, value, this.#dataTransfer);
    const results = [];
    for (let node = /** @type {HostNode | null} */ (target); node?.view; node = node.parentElement) {
      const handler = node.props.handlers?.[name];
      const isBusy = isGuarded(action) && node.interaction?.pendingCallCounts[name];
      if (!handler || isBusy || node.props.data?.disabled || this.#takesValues(node)) continue;
      if (name !== "onSubmit") event.currentTarget = getDomElement(node);
      results.push(callHandler(node, action, () => handler(event)));
      if (nativeEvent.cancelBubble || NON_BUBBLING_HANDLER.test(name)) break;
    }
    if (name === "onKeyDown" && nativeEvent.defaultPrevented) preventDefaultAction(target, value.causes);
    if (name === "onSubmit" && !nativeEvent.defaultPrevented) {
      results.push(this.#startFormAction(target, action, event));
    }
    return results;
  }

  /** @param {HostNode} node */
  #takesValues({ type }) {
    return type === "RechartsChart" || this.#views.options.customNames.includes(type);
  }

  /** @type {(view: View, values: object) => void} */
  #answerAsk(view, values) {
    if (!view.answer) return;
    view.answer({ ...values });
    this.#views.removeView(view);
  }

  /** @type {(form: HostNode, action: Action, event: any) => unknown} */
  #startFormAction(form, action, event) {
    const formAction = form.props.handlers?.action;
    if (!formAction) return;
    const view = /** @type {View} */ (form.view);
    return callHandler(form, action, () => {
      let result;
      const data = new (getFormDataClass())(Object.hasOwn(action.value, "target") ? getDomElement(form) : event.target);
      this.#views.renderer.startFormAction(form, () => result = view.catchErrors(() => formAction(data)), data);
      return result;
    });
  }

  /** @param {Action} action */
  #callWindowListeners({ name, value: { view: focusedId, value: _text, ...key } }) {
    const { root, windowState, mounted } = this.#views;
    const { event, nativeEvent } = createEvent(root, name, key, this.#dataTransfer);
    const results = [];
    for (const [listener, view] of [...windowState.getListeners(event.type)]) {
      if (view && mounted.has(focusedId) && view.id !== focusedId) continue;
      results.push(runHandler({ view }, () => listener(event), (error) => this.#views.reportError(error)));
    }
    if (name === "onKeyDown" && nativeEvent.defaultPrevented) windowState.preventedKeys.add(key.key);
    return results;
  }
}

/** Whether a form's handler is still running, and has disabled a button of the form. @param {HostNode} form */
function isSubmitting(form) {
  const isDisabledButton = (/** @type {HostNode} */ { type, props }) => /^button$/i.test(type) && props.data?.disabled;
  return form.interaction?.submitOrigin?.isPending && form.findNode(isDisabledButton);
}

/** The page holds back keystrokes after Enter until `handled` grows. @type {(node: HostNode, name: string) => void} */
function acknowledgeAction(node, name) {
  if (name === "onSubmit" || name === "onKeyDown") node.incrementCounter("handled");
}

/** @type {(node: HostNode, action: Action, call: () => unknown) => unknown} */
function callHandler(node, action, call) {
  const view = /** @type {View} */ (node.view);
  const origin = { view, node, guardedHandler: isGuarded(action) ? action.name : undefined };
  if (action.name === "onSubmit") node.getInteraction().submitOrigin = origin;
  return runHandler(origin, call, (error) => view.reportError(error));
}

/** @type {(origin: Origin, call: () => any, reportError: (error: unknown) => void) => unknown} */
function runHandler(origin, call, reportError) {
  origin.isHandler = origin.isSynchronous = true;
  return runWithOrigin(origin, () => {
    try {
      const result = call();
      if (!isPromise(result)) return;
      origin.isPending = true;
      return result.catch(reportError).then(() => origin.isPending = false);
    } catch (error) {
      reportError(error);
    } finally {
      origin.isSynchronous = false;
    }
  });
}

/**
 * The page cannot wait for `preventDefault()`. It says which action the key causes, and that action is then dropped.
 * @type {(field: HostNode, causedAction: string | undefined) => void}
 */
function preventDefaultAction(field, causedAction) {
  const node = causedAction === "onSubmit" ? field.findClosest((node) => node.isForm) : field;
  if (node && causedAction) node.getInteraction().preventedAction = causedAction;
}
