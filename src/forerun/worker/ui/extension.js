// Connects views to the worker's event loop: decides when to render, what to report, and which timers outlive a run.

import { now } from "../platform/primordials.js";
import { Actions } from "./actions.js";
import { createBrowserGlobals } from "./browser/window.js";
import { IMPORT_HINT, importModule } from "./modules.js";
import { getOrigin } from "./origin.js";
import { React } from "./react/api.js";
import { getRenderingView } from "./react/components.js";
import { hooks } from "./react/hooks.js";
import { getCurrentFrame } from "./react/render_frame.js";
import { Table } from "./table.js";
import { Views } from "./views.js";

/** @import { Scope, Variable } from "../interpreter/bindings.js" */
/** @import { Program } from "../interpreter/program.js" */
/** @import { Run } from "../run/run.js" */
/** @import { Worker } from "../run/worker.js" */
/** @import { Action } from "./actions.js" */
/** @import { View } from "./view.js" */

/**
 * `UiController.config` in Python.
 * @typedef {object} UiOptions
 * @property {string[]} componentNames
 * @property {string[]} customNames Those that the host renders.
 * @property {Record<string, string[]>} slots By component, the props that may hold JSX.
 * @property {string[]} origins From which images may be loaded.
 * @property {number} maxNodes
 * @property {number} maxDepth
 * @property {number} maxBytes
 * @property {number} maxViews
 */

// A token bucket: rendering may use RENDER_TIME_FRACTION of wall-clock time, with a capacity of BURST_MS. An update
// also costs UPDATE_MS + characterCount / CHARACTERS_PER_MS, for the work in Python and in the page.
const RENDER_TIME_FRACTION = 0.2;
const BURST_MS = 300;
const UPDATE_MS = 3;
const CHARACTERS_PER_MS = 8000;

// A timeout keeps the run open if an async handler may be waiting for it, or if a handler started it with at most
// this delay.
const MAX_HANDLER_TIMEOUT_MS = 5000;
// So do the other timeouts of views, up to this total in a run: a debounce fits, and a countdown does not.
const TIMEOUT_BUDGET_MS = 900;
const MAX_EFFECT_RENDERS = 3;

const COMPONENT_NAME = /^[A-Z]/;

// A later run may declare a variable, but a missing component, hook or export is a mistake.
const NEVER_DECLARED = /^([A-Z][a-z]\w*|use[A-Z]\w*) is not defined|has no export named/;

/** @param {Worker} worker */
export function createUiExtension(worker) {
  return worker.options.ui ? new UiExtension(worker, worker.options.ui) : null;
}

class UiExtension {
  importHint = IMPORT_HINT;
  #views;
  #actions;
  #topScope;
  #creditMs = BURST_MS;
  #creditedAt = now();
  #isRenderPending = false;
  #hasRendered = false;
  #hasAction = false;
  #effectRenderCount = 0;
  #timeoutBudgetMs = 0;
  /** @type {Set<() => void>} */
  #pendingCallCallbacks = new Set();

  /**
   * @param {Worker} worker
   * @param {UiOptions} options
   */
  constructor(worker, options) {
    const views = this.#views = new Views(worker, options);
    this.#topScope = worker.topScope;
    this.#actions = new Actions(views);
    const { createContext, forwardRef, Fragment, memo, startTransition } = React;
    this.globals = {
      ...createBrowserGlobals(views),
      ...hooks,
      ...{ React, createContext, forwardRef, Fragment, memo, startTransition, Table },
      ...Object.fromEntries(options.componentNames.map((name) => [name, name])),
      mount: views.mount.bind(views),
      unmount: views.unmount.bind(views),
      ask: views.ask.bind(views),
    };
    worker.addGlobals(this.globals);
  }

  /** @param {Run} run */
  onRunStart(run) {
    const views = this.#views;
    if (!run.isHandlerRun && !run.followsFailedRun) views.defaultId = null;
    views.pinnedVariables.startRun(run, views.mounted.values());
    if (run.followsFailedRun && !run.isHandlerRun && !views.isEmpty) views.resendAll();
    this.#timeoutBudgetMs = run.isHandlerRun ? 0 : TIMEOUT_BUDGET_MS;
    this.#effectRenderCount = 0;
    this.#hasRendered = this.#hasAction = views.returnsErrors = false;
  }

  /**
   * Runs no guest code.
   * @type {(run: Run, wasStopped: boolean) => void}
   */
  onRunEnd(_run, wasStopped) {
    const views = this.#views;
    this.#isRenderPending ||= wasStopped;
    for (const view of views.asks) views.removeView(view);
    for (const callback of this.#pendingCallCallbacks) callback();
    views.lastAction = null;
    views.showPreview(null);
    if (!views.isEmpty) views.sendChanges();
  }

  /**
   * Renders, unless rendering has recently used too much time. Then returns the milliseconds until it may.
   * @param {Run} run
   */
  render(run) {
    const views = this.#views;
    if (run.isEnding && !run.isHandlerRun && views.pinnedVariables.commitRun()) this.#isRenderPending = true;
    if (views.isEmpty || (run.progressCount === 0 && !run.isEnding)) return;
    // The last event has been rendered already. A view that threw renders again, for its error boundaries.
    const isCurrent = this.#hasRendered && !this.#isRenderPending &&
      views.all.every((view) => !view.renderErrors.length);
    if (run.isEnding && isCurrent && !views.renderer.hasPendingWork) return this.#checkViews(run);
    const delayMs = run.isEnding ? 0 : run.trace.record(() => this.#getRenderDelay());
    this.#isRenderPending = delayMs > 0;
    if (delayMs > 0) return delayMs;
    this.#renderViews(run);
  }

  /** @type {(run: Run, action: Action & {tick?: boolean}) => "stale" | "busy" | null} */
  checkAction(run, action) {
    if (action.tick) return null;
    if (this.#isRenderPending) this.#renderViews(run); // A handler must see the state that earlier actions left.
    return this.#actions.checkAction(action);
  }

  /** @type {(run: Run, action: Action & {tick?: boolean}) => Promise<void> | undefined} */
  handleAction(run, action) {
    if (!this.#hasAction) this.#views.returnsErrors = run.isHandlerRun && !action.tick;
    this.#hasAction = true;
    if (action.tick) return; // The event loop fires the timers that are due.
    this.#timeoutBudgetMs = TIMEOUT_BUDGET_MS;
    this.#effectRenderCount = 0;
    return this.#actions.dispatchAction(action);
  }

  /**
   * Returns a function to call when the call has settled.
   * @type {(run: Run, tool: {prefetch?: boolean}) => (() => void) | undefined}
   */
  onToolCall(_run, tool) {
    const onSettled = tool.prefetch ? undefined : this.#actions.trackToolCall();
    if (!onSettled) return;
    const callback = () => void (this.#pendingCallCallbacks.delete(callback) && onSettled());
    this.#pendingCallCallbacks.add(callback);
    return callback;
  }

  /** @type {(run: Run, kind: string, delayMs: number, id: number) => boolean} */
  isBackgroundTimer(_run, kind, delayMs, id) {
    const origin = getOrigin();
    if (!origin) return false;
    if (kind === "interval") origin.view?.intervalIds.add(id);
    if (kind !== "timeout") return true;
    if (origin.isPending) return false;
    const isDirect = origin.isHandler && (origin.isSynchronous || !origin.hasTimer);
    origin.hasTimer = true;
    if (isDirect) return delayMs > MAX_HANDLER_TIMEOUT_MS;
    if (delayMs > this.#timeoutBudgetMs) return true;
    this.#timeoutBudgetMs -= Math.max(delayMs, 10);
    return false;
  }

  /** @type {(run: Run, error: unknown) => void} */
  onCallbackError(_run, error) {
    this.#views.showError(error);
  }

  /** @type {(name: string, program: Program, scope: Scope) => {variable: Variable | undefined} | null} */
  findViewVariable(name, program, scope) {
    const view = getRenderingView() ?? getOrigin()?.view;
    const pin = view ? this.#views.pinnedVariables.findVariable(view, name, program.id) : null;
    return pin && scope.find(name) === this.#topScope.find(name) ? pin : null;
  }

  /** @type {(name: string, program: Program) => boolean} */
  isVariablePinned(name, program) {
    return this.#views.pinnedVariables.isPinned(name, program.id);
  }

  /** @param {string} specifier */
  importModule(specifier) {
    const module = importModule(specifier);
    if (module) this.#views.defineProcess();
    return module;
  }

  /**
   * Components take ids from counters, as in `useState(() => nextId++)`. Extra renders leave only gaps between the ids.
   * @type {(oldValue: unknown, value: unknown) => boolean}
   */
  allowsAssignment(oldValue, value) {
    const isIncrement = typeof oldValue === "number" && value === oldValue + 1;
    return isIncrement && COMPONENT_NAME.test(getCurrentFrame()?.instance.type.name ?? "");
  }

  /** Python's ticker sends a tick after `delayMs` if a page is watching. @type {(run: Run, delayMs: number) => void} */
  onTimerPause(run, delayMs) {
    run.send(["ViewUpdate"], JSON.stringify({ nextTimerMs: delayMs }));
  }

  keepsTimers() {
    return this.#views.mounted.size > 0;
  }

  isViewContext() {
    return getOrigin() !== undefined;
  }

  isAwaitingUser() {
    return this.#views.asks.length > 0;
  }

  isInteractive() {
    const views = this.#views;
    const hasHandler = views.mounted.values().some(({ container }) =>
      container.findNode((node) => node.props.handlers)
    );
    if (hasHandler && views.run.calls.pendingCount === 0) views.requestValidation();
    return hasHandler;
  }

  /** The calls of `mount` and `ask` so far. */
  get mountCount() {
    return this.#views.mountCount;
  }

  /** @param {{children: unknown[]}[]} previews An empty list removes the preview. */
  showPreviews(previews) {
    this.#views.showPreview(previews.length > 0 ? previews.flatMap(({ children }) => children) : null);
  }

  #getRenderDelay() {
    const time = now();
    this.#creditMs = Math.min(BURST_MS, this.#creditMs + (time - this.#creditedAt) * RENDER_TIME_FRACTION);
    this.#creditedAt = time;
    return this.#creditMs < 0 ? Math.ceil(-this.#creditMs / RENDER_TIME_FRACTION) : 0;
  }

  /** @param {Run} run */
  #renderViews(run) {
    const views = this.#views;
    const startedAt = now();
    this.#isRenderPending = false;
    this.#hasRendered = true;
    const characterCount = views.render();
    const costMs = now() - startedAt + (characterCount && UPDATE_MS + characterCount / CHARACTERS_PER_MS);
    this.#creditMs = Math.max(-BURST_MS, this.#creditMs - costMs);
    // An effect may have assigned a plain variable.
    const hasRunEffects = views.all.some((view) => view.hasRunEffects);
    for (const view of views.all) view.hasRunEffects = false;
    this.#effectRenderCount = hasRunEffects ? this.#effectRenderCount + 1 : 0;
    if (hasRunEffects && this.#effectRenderCount <= MAX_EFFECT_RENDERS) run.requestRender();
    this.#checkViews(run);
  }

  /** @param {Run} run */
  #checkViews(run) {
    const views = this.#views;
    if (run.isStopping) return;
    const emptyAsk = views.asks.find(({ container }) => !container.findNode((node) => node.isForm));
    if (emptyAsk) {
      const [error = new TypeError("ask() needs a <Form> to show, and there is none in its view.")] =
        emptyAsk.renderErrors;
      return run.reportError(error, { isFatal: true });
    }
    if (run.isEnding || views.asks.length > 0) views.requestValidation();
    if (run.isEnding) { for (const view of views.all) reportRenderProblems(run, view); }
  }
}

/**
 * Until the run ends a view may lack its data, so only the errors of its last render count, each once.
 * @type {(run: Run, view: View) => void}
 */
function reportRenderProblems(run, view) {
  const { renderErrors, renderNotes, reportedMessages } = view;
  const [error] = renderErrors;
  const message = error instanceof Error ? error.message : "The view threw.";
  for (const note of renderNotes) if (!reportedMessages.has(note)) run.addNote(note);
  if (renderErrors.length > 0 && !reportedMessages.has(message)) {
    const isPending = error instanceof ReferenceError && !NEVER_DECLARED.test(message);
    if (isPending) run.print(`The view is not fully shown yet: ${message}\n`);
    else run.reportError(error, { isFatal: false });
  }
  view.reportedMessages = new Set([...renderNotes, ...renderErrors.length > 0 ? [message] : []]);
}
