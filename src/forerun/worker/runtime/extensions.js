// The hooks through which optional features attach to the core. An entry script lists the extensions to load, so a
// worker without prefetch or UI contains neither.

import { apply, bind, forEach, List, min, withoutPrototype } from "../platform/primordials.js";

/** @import { Activation } from "../interpreter/activation.js" */
/** @import { Scope, Variable } from "../interpreter/bindings.js" */
/** @import { Program, StatementNode } from "../interpreter/program.js" */
/** @import { Run } from "../run/run.js" */
/** @import { Worker } from "../run/worker.js" */
/** @import { ToolCall } from "../tools/call_table.js" */
/** @import { Tool } from "../tools/tool_function.js" */

/**
 * Hooks are called at the same points in a replay, and must then do the same, unless marked "live only".
 * @typedef {object} Hooks
 * @property {(run: Run) => void} onRunStart
 * @property {(run: Run, wasStopped: boolean) => void} onRunEnd
 * @property {(instruction: any, program: Program) => void} onInstruction An instruction that the core does not know.
 * @property {(node: StatementNode) => void} onStatementNode
 * @property {(run: Run) => number | void} onBlock
 *   Live only, and unrecorded: the worker is about to block. May return a delay after which to be called again.
 * @property {(run: Run) => void} onTimerStart
 * @property {(activation: Activation, offset: number, accessor: any, value: unknown) => unknown} onAwait
 * @property {(run: Run, tool: Tool, payload: string) => ToolCall | void} claimCall
 *   Live only: the program makes a call. May return a prefetch to use in its place.
 * @property {(run: Run, tool: Tool, call: ToolCall) => (() => void) | void} onToolCall
 *   In the caller's async context. May return a function to call when the call settles.
 * @property {(run: Run) => number | void} render
 *   After each statement and each event. May return a delay after which to be called again.
 * @property {(run: Run, action: any) => "stale" | "busy" | null} checkAction Returns why a user's action is refused.
 * @property {(run: Run, action: any) => Promise<unknown> | void} handleAction
 * @property {(run: Run, error: unknown) => void} onCallbackError A callback failed, and the run continues.
 * @property {() => boolean} isAwaitingUser A question is open, which keeps the run open.
 * @property {() => boolean} isInteractive A user's action could settle what the program awaits.
 * @property {() => boolean} isViewContext The current async context belongs to a view, so an error is not fatal.
 * @property {(run: Run, kind: string, delayMs: number, id: number) => boolean} isBackgroundTimer
 * @property {(run: Run, delayMs: number) => void} onTimerPause
 *   Live only: the run waits for the user, so the next background timer, due in `delayMs`, fires only after an action.
 * @property {(oldValue: unknown, value: unknown) => boolean} allowsAssignment For a variable, in read-only mode.
 * @property {() => boolean} keepsTimers Intervals and background timers outlive the run.
 * @property {(name: string, program: Program, scope: Scope) => {variable?: Variable} | null} findViewVariable
 *   Overrides what a name in `program` refers to. An undefined variable means the global.
 * @property {(name: string, program: Program) => boolean} isVariablePinned
 *   `findViewVariable` may override the name later, so it must be resolved on every use.
 * @property {(specifier: string) => object | undefined} importModule
 */

/** @typedef {Partial<Hooks> & {importHint?: string}} Extension */
/** @typedef {(worker: Worker) => Extension | null} ExtensionFactory */

/** @type {(keyof Hooks)[]} */
// deno-fmt-ignore
const HOOK_NAMES = [
  "onRunStart", "onRunEnd", "onInstruction", "onStatementNode", "onBlock", "onTimerStart", "onAwait", "claimCall",
  "onToolCall", "render", "checkAction", "handleAction", "isAwaitingUser", "isInteractive", "isViewContext",
  "isBackgroundTimer", "keepsTimers", "importModule", "onCallbackError", "findViewVariable", "isVariablePinned",
  "onTimerPause", "allowsAssignment",
];

export class HookTable {
  importHint = "";
  /** @type {Record<string, Function[]>} */
  #hooks = withoutPrototype({});

  /** @param {Extension[]} extensions */
  constructor(extensions) {
    forEach(HOOK_NAMES, (name) => {
      const hooks = this.#hooks[name] = new List();
      forEach(extensions, (extension) => extension[name] && hooks.push(bind(extension[name], extension)));
    });
    forEach(extensions, (extension) => this.importHint ||= extension.importHint ?? "");
  }

  /** @param {keyof Hooks} name */
  has(name) {
    return this.#hooks[name].length > 0;
  }

  /**
   * Calls each extension's hook, and returns the first truthy result.
   * @template {keyof Hooks} Name
   * @param {Name} name
   * @param {Parameters<Hooks[Name]>} args
   * @returns {Exclude<ReturnType<Hooks[Name]>, void> | undefined}
   */
  call(name, ...args) {
    const hooks = this.#hooks[name];
    let firstResult;
    for (let index = 0; index < hooks.length; index++) {
      const result = apply(hooks[index], undefined, args);
      firstResult ||= result;
    }
    return firstResult;
  }

  /**
   * Calls each extension's hook, and returns the shortest delay that one requested, or Infinity.
   * @param {"onBlock" | "render"} name
   * @param {Run} run
   */
  collectDelay(name, run) {
    const hooks = this.#hooks[name];
    let delayMs = Infinity;
    for (let index = 0; index < hooks.length; index++) delayMs = min(delayMs, hooks[index](run) ?? Infinity);
    return delayMs;
  }
}
