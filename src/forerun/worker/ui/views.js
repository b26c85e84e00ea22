// The views of a session: mounts and removes them, renders them, and sends what changed.

import { describeError } from "../run/errors.js";
import { assertEffectsAllowed } from "../runtime/interrupts.js";
import { WindowState } from "./browser/window.js";
import { getOrigin } from "./origin.js";
import { PinnedVariables } from "./pinned_variables.js";
import { createElement } from "./react/api.js";
import { runWithMutationTracking } from "./react/mutations.js";
import { Renderer } from "./react/renderer.js";
import { findReusedNodes } from "./tree/item_identity.js";
import { serializeProps } from "./tree/props.js";
import { Serializer } from "./tree/serializer.js";
import { View } from "./view.js";

/** @import { UiOptions } from "./extension.js" */
/** @import { HostNode } from "./tree/host_node.js" */

const MAX_PASSES = 5;
const MAX_ERROR_LENGTH = 500;
// An alert has its own space below the views, and stays on screen when that space is not.
const ALERT_CLASS_NAMES = "fixed inset-x-2 bottom-2 z-50 rounded-lg bg-background shadow-lg";
const SELECTABLE_TEXT_STYLE = { userSelect: "all", whiteSpace: "pre-wrap", maxHeight: 200, overflow: "auto" };

export class Views {
  /** The views from `mount`, by id, oldest first. @type {Map<string, View>} */
  mounted = new Map();
  /** The open forms of `ask`. @type {View[]} */
  asks = [];
  windowState = new WindowState();
  /** The id for a `mount` without one, outside handlers. It belongs to the run. @type {string | null} */
  defaultId = null;
  /** @type {{node: HostNode, name: string} | null} */
  lastAction = null;
  lastHookId = 0;
  mountCount = 0;
  /** The run was started by `act`, whose caller gets its errors. */
  returnsErrors = false;

  #worker;
  #serializer;
  /** @type {Renderer | undefined} */
  #renderer;
  /** @type {Renderer | undefined} */
  #previewRenderer;
  /** @type {View | null} */
  #alert = null;
  /** @type {View | null} */
  #preview = null;
  /** Removed from the tree, and waiting for the next render to run their cleanups. @type {View[]} */
  #removedViews = [];
  #lastViewNumber = 0;
  /** Since the last validation: whether nodes were sent, and the ids that were mounted. */
  #hasSentNodes = false;
  /** @type {Set<string>} */
  #mountedIds = new Set();

  /**
   * @param {import("../run/worker.js").Worker} worker
   * @param {UiOptions} options
   */
  constructor(worker, options) {
    this.options = options;
    this.pinnedVariables = new PinnedVariables(worker.topScope);
    this.#worker = worker;
    this.#serializer = new Serializer(options);
    this.root = this.#serializer.root;
    this.nodes = this.#serializer.nodes;
  }

  get run() {
    return /** @type {import("../run/run.js").Run} */ (this.#worker.run);
  }

  get renderer() {
    const onUpdateScheduled = () => this.#worker.run?.requestRender();
    return this.#renderer ??= new Renderer({ isPrimary: true, onUpdateScheduled });
  }

  /** The real views, in the order in which they are shown. */
  get all() {
    return [...this.mounted.values(), ...this.#alert ? [this.#alert] : [], ...this.asks];
  }

  get isEmpty() {
    return this.mounted.size === 0 && !this.#alert && this.asks.length === 0 && this.#removedViews.length === 0;
  }

  /** @param {unknown} error */
  reportError(error) {
    this.showError(error);
    this.run.reportError(error, { isFatal: false });
  }

  /**
   * Tells the page of an error, unless it gets the error from `act`.
   * @param {unknown} error
   */
  showError(error) {
    if (this.returnsErrors || this.isEmpty || this.run.isStopping) return;
    const { name, message } = describeError(error);
    const count = (this.windowState.error?.count ?? 0) + 1;
    this.windowState.error = { count, message: `${name}: ${message}`.slice(0, MAX_ERROR_LENGTH) };
  }

  /**
   * @param {unknown} content
   * @param {{id?: unknown}} [options]
   */
  mount(content, options) {
    assertEffectsAllowed("call mount");
    if (options != null && typeof options !== "object") {
      throw new TypeError(`mount: the second argument must be { id: "name" }, not a ${typeof options}.`);
    }
    const id = options?.id == null ? this.#getDefaultId() : String(options.id).toWellFormed();
    if (content == null) return this.unmount(id);
    const view = this.mounted.get(id) ?? new View(this, this.renderer, id);
    view.setContent(content);
    this.mountCount++;
    this.mounted.set(id, view);
    this.#mountedIds.add(id);
    if (!getOrigin()) this.pinnedVariables.handleMount(view);
    this.defineProcess();
    if (this.mounted.size > this.options.maxViews) this.#evictOldestView(`there may be ${this.options.maxViews} views`);
  }

  /** Bundlers define `process.env` for components. Until code mounts or imports one, it sees that this is not Node. */
  defineProcess() {
    if (!("process" in globalThis)) this.#worker.addGlobals({ process: { env: {} } });
  }

  /** @param {unknown} [id] */
  unmount(id) {
    assertEffectsAllowed("call unmount");
    const view = this.mounted.get(id == null ? this.#getDefaultId() : String(id).toWellFormed());
    if (view) this.removeView(view);
    else if (id != null) {
      const ids = [...this.mounted.keys()].map((id) => JSON.stringify(id)).join(", ") || "none";
      this.run.addNote(`unmount: no view has the id ${JSON.stringify(String(id))}. The mounted views are: ${ids}.`);
    }
  }

  /** @param {unknown} content */
  ask(content) {
    assertEffectsAllowed("call ask");
    const view = new View(this, this.renderer, `ask-${++this.#lastViewNumber}`);
    view.setContent(content);
    this.mountCount++;
    this.asks.push(view);
    if (!getOrigin()) this.pinnedVariables.handleMount(view);
    return new Promise((resolve) => view.answer = resolve);
  }

  /** @type {(message: string, selectableText?: string) => void} */
  showAlert(message, selectableText) {
    assertEffectsAllowed("call alert");
    const view = this.#alert ??= new View(this, this.renderer, "alert");
    const button = createElement("Button", { onClick: () => this.removeView(view) }, "OK");
    const row = createElement("Row", { justify: "between" }, createElement("span", null, message), button);
    const text = selectableText && createElement("pre", { style: SELECTABLE_TEXT_STYLE }, selectableText);
    const box = createElement("div", { className: ALERT_CLASS_NAMES }, createElement("Alert", null, row, text));
    view.setContent(createElement("div", { className: text ? "h-20" : "h-14" }, box));
  }

  /** Runs no guest code. @param {View} view */
  removeView(view) {
    if (this.mounted.get(view.id) === view) this.mounted.delete(view.id);
    if (this.#alert === view) this.#alert = null;
    this.asks = this.asks.filter((other) => other !== view);
    this.windowState.removeListeners(view);
    this.pinnedVariables.removeView(view);
    for (const id of view.intervalIds) this.run.timers.clear(id);
    this.#removedViews.push(view);
  }

  /** Renders every view, and returns the size of the update. */
  render() {
    let characterCount = 0;
    let views = this.all;
    for (let passCount = 0; passCount < MAX_PASSES && (passCount === 0 || views.length > 0); passCount++) {
      this.#flush(this.renderer, () => {
        for (const view of this.#removedViews.splice(0)) view.scheduleUnmount();
        for (const view of views) view.schedulePass();
      });
      characterCount += this.sendChanges();
      views = this.all.filter((view) => view.needsAnotherPass);
    }
    return characterCount;
  }

  /**
   * Shows `element` after the real views, as a preview. Null removes the preview.
   * @param {unknown} element
   */
  showPreview(element) {
    if (this.#renderer?.isFlushing) return; // An effect is waiting for source text.
    if (element == null) this.#preview = null;
    else {
      const renderer = this.#previewRenderer ??= new Renderer({ isPrimary: false, onUpdateScheduled() {} });
      const preview = this.#preview ??= new View(this, renderer, "preview", true);
      preview.setContent(element);
      this.#flush(renderer, () => preview.schedulePass());
    }
    this.#serializePreview();
    this.#sendUpdate();
  }

  /** Serializes what changed, sends it, and returns its size. Runs no guest code. */
  sendChanges() {
    const shownViews = this.all.filter((view) => view.isNew && view.container.children.length > 0);
    for (const view of shownViews) view.isNew = false;
    if (shownViews.some((view) => view !== this.#alert)) this.#preview = null;
    this.root.props = { json: serializeProps(this.windowState.getRootProps(), "window") };
    this.#serializeRoot();
    for (const view of this.all) this.#serializeView(view);
    const error = this.#enforceLimits();
    if (this.#serializer.isPreviewStale) this.#preview?.container.forEachNode((n) => this.#serializer.releaseNode(n));
    this.#serializer.isPreviewStale = false;
    this.#serializePreview();
    const characterCount = this.#sendUpdate();
    this.#hasSentNodes ||= characterCount > 0;
    if (error) this.run.reportError(error, { isFatal: true });
    return characterCount;
  }

  /** Python hides what it refuses at once, but fails the run only if that is still there when this is called. */
  requestValidation() {
    if (!this.#hasSentNodes && this.#mountedIds.size === 0) return;
    this.run.send(["ViewUpdate"], JSON.stringify({ validate: [...this.#mountedIds] }));
    this.#hasSentNodes = false;
    this.#mountedIds.clear();
  }

  resendAll() {
    this.#serializer.resendAll();
  }

  #getDefaultId() {
    const view = getOrigin()?.view;
    if (view && !view.answer) return view.id;
    return this.defaultId ??= `view-${++this.#lastViewNumber}`;
  }

  /** @type {(renderer: Renderer, scheduleUpdates: () => void) => void} */
  #flush(renderer, scheduleUpdates) {
    const getVariableValues = () => {
      /** @type {unknown[]} */
      const values = [];
      this.#worker.topScope.variables.forEach((variable) => variable.isInitialized && values.push(variable.cell.v));
      return values;
    };
    runWithMutationTracking(getVariableValues, () => renderer.flush(scheduleUpdates));
  }

  #serializeRoot() {
    const views = this.#preview ? [...this.all, this.#preview] : this.all;
    this.root.children = views.map(({ container }) => Object.assign(container, { parent: this.root }));
    this.#serializer.updateNode(this.root);
  }

  #serializePreview() {
    const preview = this.#preview;
    this.#serializeRoot();
    if (!preview) return;
    for (const node of preview.changedNodes) this.#serializer.updateNode(node);
    preview.changedNodes.clear();
    preview.resizedItems.clear();
    if (preview.isTooDeep || this.#describeExcess([...this.all, preview])) {
      this.#preview = null;
      this.#serializeRoot();
    }
  }

  /** @param {View} view */
  #serializeView({ changedNodes, resizedItems }) {
    /** @type {Map<HostNode, string>} */
    const previousJson = new Map();
    for (const node of changedNodes) {
      const json = this.#serializer.updateNode(node);
      if (json) previousJson.set(node, json);
    }
    for (const node of findReusedNodes(previousJson, resizedItems, this.lastAction)) {
      node.getInteraction().version++;
      this.#serializer.updateNode(node);
    }
    changedNodes.clear();
    resizedItems.clear();
  }

  /** Removes a view that exceeds a limit, and returns the error. Old views make room for a new one. */
  #enforceLimits() {
    let error;
    for (const view of this.all) {
      const excess = view.isTooDeep
        ? `is nested more than ${this.options.maxDepth} deep. Flatten it`
        : this.#describeExcess([view]);
      if (!excess) continue;
      error = Object.assign(new RangeError(`The view ${excess}.`), { name: "ViewError" });
      this.removeView(view);
    }
    while (this.#describeExcess(this.all)) this.#evictOldestView("the views together were too large");
    return error;
  }

  /** @param {View[]} views */
  #describeExcess(views) {
    const { maxNodes, maxBytes } = this.options;
    if (views.reduce((count, view) => count + view.nodeCount, 0) > maxNodes) {
      return `has more than ${maxNodes} elements. Show fewer at a time`;
    }
    // The margin is for the root, and for numbers that Python formats differently.
    if (views.reduce((count, view) => count + view.byteCount, 0) > maxBytes * 0.99) {
      return `is larger than ${maxBytes / 2 ** 20} MiB. Show less at a time`;
    }
  }

  /** @param {string} reason */
  #evictOldestView(reason) {
    const [view] = this.all;
    this.removeView(view);
    this.run.addNote(`The oldest view, ${JSON.stringify(view.id)}, was removed because ${reason}.`);
  }

  #sendUpdate() {
    const changes = this.#serializer.takeChanges();
    if (changes) this.run.send(["ViewUpdate"], `{"nodes":${changes}}`);
    return changes.length;
  }
}
