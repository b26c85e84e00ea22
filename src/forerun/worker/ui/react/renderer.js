// React's reconciler, configured to maintain HostNodes and to work only when `flush` is called.

import { createReconciler, DefaultEventPriority, flushScheduler, NoEventPriority, React } from "../../vendor/react.js";
import { getDomElement } from "../browser/dom_element.js";
import { resetFormAfterAction } from "../browser/forms.js";
import { HostNode, TEXT } from "../tree/host_node.js";
import { restoreSharedMutations } from "./mutations.js";

/** @import { HostProps } from "../tree/host_node.js" */

const CONCURRENT_ROOT = 1;
const HOST_CONTEXT = {};
const IDLE_FORM_STATUS = { pending: false, data: null, method: null, action: null };

const ignore = () => {};

const TREE_OPERATIONS = {
  /** @type {(type: string, props: HostProps, container: HostNode, context: unknown, fiber: unknown) => HostNode} */
  createInstance(type, props, container, _context, fiber) {
    const node = new HostNode(type, props, container.view, fiber);
    if (typeof props.children === "string") node.text = props.children;
    return node;
  },
  /** @type {(text: string, container: HostNode) => HostNode} */
  createTextInstance: (text, container) => Object.assign(new HostNode(TEXT, {}, container.view), { text }),
  /** @type {(type: string, props: HostProps) => boolean} */
  shouldSetTextContent: (_type, props) => typeof props.children === "string",
  /** @type {(node: HostNode, type: string, oldProps: HostProps, props: HostProps) => void} */
  commitUpdate(node, _type, oldProps, props) {
    const text = typeof props.children === "string" ? props.children : "";
    node.props = props;
    if (props.listLength !== oldProps.listLength) node.view?.resizedItems.set(node, oldProps.listLength ?? 0);
    if (node.interaction && props.data?.value != null) node.interaction.value = undefined;
    if (node.interaction && props.data?.checked != null) node.interaction.checked = undefined;
    const hasHandlers = props.handlers || oldProps.handlers;
    if (text !== node.text || props.json !== oldProps.json || hasHandlers || props.ref !== oldProps.ref) {
      setText(node, text);
    }
  },
  /** @type {(node: HostNode, oldText: string, text: string) => void} */
  commitTextUpdate: (node, _oldText, text) => setText(node, text),
  resetTextContent: (/** @type {HostNode} */ node) => setText(node, ""),
  /** @type {(parent: HostNode, child: HostNode) => void} */
  appendInitialChild(parent, child) {
    child.parent = parent;
    parent.children.push(child);
  },
  appendChild: insertChild,
  appendChildToContainer: insertChild,
  insertBefore: insertChild,
  insertInContainerBefore: insertChild,
  removeChild,
  removeChildFromContainer: removeChild,
  hideInstance: hideNode,
  hideTextInstance: hideNode,
  unhideInstance: unhideNode,
  unhideTextInstance: unhideNode,
  getPublicInstance: getDomElement,
  resetFormInstance: resetFormAfterAction,
  resetAfterCommit(/** @type {HostNode} */ container) {
    restoreSharedMutations();
    container.view?.handleCommit();
  },
};

const UNUSED_FEATURES = {
  getRootHostContext: () => HOST_CONTEXT,
  getChildHostContext: () => HOST_CONTEXT,
  prepareForCommit: () => null,
  finalizeInitialChildren: () => false,
  clearContainer: ignore,
  detachDeletedInstance: ignore,
  shouldAttemptEagerTransition: () => false,
  maySuspendCommit: () => false,
  maySuspendCommitOnUpdate: () => false,
  maySuspendCommitInSyncRender: () => false,
  startSuspendingCommit: ignore,
  suspendOnActiveViewTransition: ignore,
  waitForCommitToBeReady: () => null,
  createFragmentInstance: () => null,
};

/** @type {(parent: HostNode, child: HostNode, nextSibling?: HostNode) => void} */
function insertChild(parent, child, nextSibling) {
  parent.insertChild(child, nextSibling);
}

/** @type {(parent: HostNode, child: HostNode) => void} */
function removeChild(parent, child) {
  parent.removeChild(child);
}

/** @type {(node: HostNode, text: string) => void} */
function setText(node, text) {
  node.text = text;
  node.markChanged();
}

/** @param {HostNode} node */
function hideNode(node) {
  node.isHidden = true;
  node.parent?.markChanged();
}

/** @param {HostNode} node */
function unhideNode(node) {
  node.isHidden = false;
  node.parent?.markChanged();
}

export class Renderer {
  isFlushing = false;
  /** React's microtasks and timeouts. @type {Set<() => void>} */
  #tasks = new Set();
  #priority = NoEventPriority;
  #reconciler;
  #isPrimary;

  /**
   * Previews have a renderer that is not primary, so that rendering one never flushes the updates of a real view.
   * @param {{isPrimary: boolean, onUpdateScheduled: () => void}} options
   */
  constructor({ isPrimary, onUpdateScheduled }) {
    const scheduleTask = (/** @type {() => void} */ task) => {
      this.#tasks.add(task);
      if (!this.isFlushing) onUpdateScheduled();
      return task;
    };
    this.#isPrimary = isPrimary;
    this.#reconciler = createReconciler({
      ...TREE_OPERATIONS,
      ...UNUSED_FEATURES,
      isPrimaryRenderer: isPrimary,
      supportsMutation: true,
      supportsMicrotasks: true,
      scheduleMicrotask: scheduleTask,
      scheduleTimeout: scheduleTask,
      cancelTimeout: (/** @type {() => void} */ task) => this.#tasks.delete(task),
      noTimeout: -1,
      setCurrentUpdatePriority: (/** @type {number} */ priority) => this.#priority = priority,
      getCurrentUpdatePriority: () => this.#priority,
      resolveUpdatePriority: () => this.#priority || DefaultEventPriority,
      NotPendingTransition: IDLE_FORM_STATUS,
      HostTransitionContext: React.createContext(IDLE_FORM_STATUS),
    });
  }

  get hasPendingWork() {
    return this.#tasks.size > 0;
  }

  /**
   * @param {HostNode} container
   * @param {(error: unknown) => void} onUncaughtError
   * @returns {unknown}
   */
  createRoot(container, onUncaughtError) {
    const options = [null, false, null, "", onUncaughtError, ignore, ignore, ignore];
    return this.#reconciler.createContainer(container, CONCURRENT_ROOT, ...options);
  }

  /**
   * @param {unknown} root
   * @param {unknown} element
   */
  updateRoot(root, element) {
    this.#reconciler.updateContainerSync(element, root, null, null);
  }

  /**
   * Runs a form's `action` in a transition, after which React resets the form.
   * @param {HostNode} form
   * @param {(data: unknown) => unknown} action
   * @param {unknown} data
   */
  startFormAction(form, action, data) {
    this.#reconciler.startHostTransition(form.fiber, { pending: true, data, method: "get", action }, action, data);
  }

  /**
   * Calls `scheduleUpdates`, then renders, commits and runs effects until no work is left.
   * @param {() => void} scheduleUpdates
   */
  flush(scheduleUpdates) {
    this.isFlushing = true;
    try {
      scheduleUpdates();
      this.#reconciler.flushSyncWork();
      do {
        for (const task of this.#tasks) {
          this.#tasks.delete(task);
          task();
        }
      } while ((this.#isPrimary && flushScheduler()) || this.#tasks.size > 0);
    } finally {
      this.isFlushing = false;
    }
  }
}
