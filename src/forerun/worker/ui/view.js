// One view: a React root, and what went wrong while it rendered.
//
// Guest code can reach a View through React's fibers, so no public member may lead to the run or the worker.

import { isPromise } from "../platform/deno.js";
import { React } from "../vendor/react.js";
import { getOrigin } from "./origin.js";
import { createElement } from "./react/api.js";
import { ComponentHost, Instance, isComponentType, PassContext } from "./react/components.js";
import { adaptOutput } from "./react/elements.js";
import { HostNode, VIEW } from "./tree/host_node.js";

/** @import { Renderer } from "./react/renderer.js" */
/** @import { Views } from "./views.js" */

const MAX_COMMITS_PER_PASS = 500;
const UPDATE_LOOP_MESSAGE = "The view sets its own state in every render. Give the effect dependencies.";
const UPDATE_LOOP_ERROR = /^Minified React error #(185|301);/;

/** @type {(props: {content: unknown}) => unknown} */
const ViewRoot = ({ content }) => content;

export class View {
  container = new HostNode(VIEW, {}, this);
  /** For the form of an `ask`: resolves its promise. @type {((values: unknown) => void) | null} */
  answer = null;
  /** The view was mounted, and has shown nothing since. */
  isNew = true;

  // Written while React renders and commits.
  /** @type {unknown[]} */
  renderErrors = [];
  /** @type {Set<string>} */
  renderNotes = new Set();
  /** @type {Set<HostNode>} */
  changedNodes = new Set();
  /** @type {Map<HostNode, number>} */
  resizedItems = new Map();
  elementCount = 0;
  hasRunEffects = false;
  needsAnotherPass = false;

  // Written by the serializer.
  nodeCount = 0;
  byteCount = 0;
  isTooDeep = false;

  /** The errors and notes that the model has been given. @type {Set<string>} */
  reportedMessages = new Set();
  /** The intervals that its effects and handlers started. @type {Set<number>} */
  intervalIds = new Set();
  adaptOutput = adaptOutput;

  #views;
  #renderer;
  #root;
  #rootInstance;
  /** @type {unknown} */
  #element = null;
  #passCount = 0;
  #commitCount = 0;
  #reloadCount = 0;
  #lastPreviewHookId = 0;

  /**
   * @param {Views} views
   * @param {Renderer} renderer
   * @param {string} id
   */
  constructor(views, renderer, id, isPreview = false) {
    this.id = id;
    this.isPreview = isPreview;
    this.options = views.options;
    this.#views = views;
    this.#renderer = renderer;
    this.#rootInstance = new Instance(this, null, null, 0);
    this.#root = renderer.createRoot(this.container, (error) => this.renderErrors.push(explainError(error)));
  }

  get isStopping() {
    return this.#views.run.isStopping;
  }

  /** The run is ending or waits for the user, so missing data can no longer be expected. */
  get isNeeded() {
    return this.#views.run.isEnding || this.#views.asks.length > 0;
  }

  /** @param {unknown} content An element or a component. */
  setContent(content) {
    this.#element = createElement(ViewRoot, { content: isComponentType(content) ? createElement(content) : content });
    this.isNew = true;
    this.reportedMessages.clear();
  }

  /** Mounts the same content with fresh state, for `location.reload()`. */
  reload() {
    this.#reloadCount++;
  }

  /** Schedules a render of every component. A preview renders only the elements that changed. */
  schedulePass() {
    this.renderErrors = [];
    this.renderNotes.clear();
    this.#commitCount = this.elementCount = 0;
    this.needsAnotherPass = false;
    const props = { key: this.#reloadCount, element: this.#element, parent: this.#rootInstance };
    const content = React.createElement(React.Suspense, null, React.createElement(ComponentHost, props));
    const value = this.isPreview ? 0 : ++this.#passCount;
    this.#renderer.updateRoot(this.#root, React.createElement(PassContext, { value }, content));
  }

  scheduleUnmount() {
    this.#renderer.updateRoot(this.#root, null);
  }

  handleCommit() {
    this.elementCount = 0;
    if (++this.#commitCount === MAX_COMMITS_PER_PASS) this.reportError(new RangeError(UPDATE_LOOP_MESSAGE));
  }

  admitEffect() {
    return !this.isPreview && this.#commitCount < MAX_COMMITS_PER_PASS;
  }

  /** @param {string} text A sentence for the model. */
  reportNote(text) {
    this.#views.run.addNote(text);
  }

  createId() {
    return this.isPreview ? `p${++this.#lastPreviewHookId}` : `r${++this.#views.lastHookId}`;
  }

  /**
   * Adds the error of a handler or an effect to the run's result, and lets the run continue.
   * @param {unknown} error
   */
  reportError(error) {
    const origin = getOrigin();
    if (origin) origin.hasFailed = true;
    if (!this.isPreview) this.#views.reportError(explainError(error));
  }

  /**
   * Calls `action`. If it throws or rejects, reports the error and returns `fallback`.
   * @param {() => any} action
   * @param {unknown} [fallback]
   */
  catchErrors(action, fallback) {
    const handleError = (/** @type {unknown} */ error) => (this.reportError(error), fallback);
    try {
      const result = action();
      return isPromise(result) ? result.catch(handleError) : result;
    } catch (error) {
      return handleError(error);
    }
  }
}

/** React's production build has only a number for each of its errors. @param {unknown} error */
function explainError(error) {
  return error instanceof Error && UPDATE_LOOP_ERROR.test(error.message) ? new RangeError(UPDATE_LOOP_MESSAGE) : error;
}
