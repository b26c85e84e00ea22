// Connects the predictor to the worker's event loop. It predicts only while the worker would otherwise block.

import { getCpuTime, isPromise } from "../platform/deno.js";
import { isObject, max, min, now, Symbol, TypeError } from "../platform/primordials.js";
import { interrupts } from "../runtime/interrupts.js";
import { registerStandardGlobals } from "./builtin_table.js";
import { Predictor } from "./predictor.js";
import { ABSENT } from "./scope.js";

/** @import { IrProgram } from "./ir.js" */
/** @import { Activation } from "../interpreter/activation.js" */
/** @import { StatementNode } from "../interpreter/program.js" */
/** @import { PreviewPresenter } from "../preview/presenter.js" */
/** @import { Run } from "../run/run.js" */
/** @import { Worker } from "../run/worker.js" */
/** @import { ToolCall } from "../tools/call_table.js" */
/** @import { Tool } from "../tools/tool_function.js" */

/** @typedef {(worker: Worker, runGuarded: (action: () => any) => any) => PreviewPresenter | null} PresenterFactory */

// Token bucket: prediction may use this fraction of the elapsed time as CPU time, with a capacity of BURST_MS.
const TIME_FRACTION = 0.2;
const BURST_MS = 200;

const FAILED = Symbol("failed");

/**
 * Call an action in which every guest function throws as soon as it is entered, and no tool can be called. So the
 * predictor can use ordinary built-ins: if the program has replaced one, the prediction fails, and nothing else does.
 * @param {() => any} action
 */
function runGuarded(action) {
  return interrupts.runWithBudget(0, action);
}

/** @param {() => any} action */
function tryGuarded(action) {
  try {
    return runGuarded(action);
  } catch {
    return FAILED;
  }
}

/**
 * Generated code keeps this for a `for...of` loop that contains an `await`.
 * @param {any} items
 * @param {string} sourceText
 */
function trackIteration(items, sourceText) {
  // V8's own message would quote the generated code around the expression.
  const isIterable = isObject(items) ? Symbol.iterator in items : items?.[Symbol.iterator] !== undefined;
  if (!isIterable) throw new TypeError(`${sourceText} is not iterable`);
  return { items, index: -1 };
}

export class PredictionExtension {
  #worker;
  #createPresenter;
  /** @type {Predictor | null} */
  #predictor = null;
  /** @type {PreviewPresenter | null} */
  #presenter = null;
  /** The value of `run.progressCount` at which an update failed. */
  #failedProgressCount = -1;
  #availableMs = BURST_MS;
  #refillTime = now();

  /**
   * @param {Worker} worker
   * @param {PresenterFactory} [createPresenter]
   */
  constructor(worker, createPresenter) {
    this.#worker = worker;
    this.#createPresenter = createPresenter;
    registerStandardGlobals();
    worker.addGeneratedHelper("trackIteration", trackIteration);
    worker.addGeneratedHelper("readNothing", () => ABSENT);
  }

  /** @param {Run} run */
  onRunStart(run) {
    this.#presenter = this.#createPresenter?.(this.#worker, runGuarded) ?? null;
    this.#predictor = new Predictor(this.#worker, run, this.#presenter);
    this.#failedProgressCount = -1;
  }

  onRunEnd() {
    this.#predictor?.program.release();
    this.#predictor = this.#presenter = null;
  }

  /** @param {StatementNode} node */
  onStatementNode(node) {
    if (node.instruction.ir || node.instruction.op === "close") {
      this.#addSource((program) => node.prediction = program.addStatement(node));
    }
  }

  /** @param {any} instruction */
  onInstruction(instruction) {
    if (instruction.op === "openCode") this.#addSource((program) => program.applyOpenCode(instruction.events));
  }

  /** @type {(activation: Activation, offset: number, accessor: any, value: any) => void} */
  onAwait(activation, offset, accessor, promise) {
    if (isPromise(promise)) this.#predictor?.suspensions.add({ activation, offset, accessor, promise });
  }

  /** @type {(run: Run, tool: Tool, payload: string) => ToolCall | undefined} */
  claimCall(_, tool, payload) {
    return this.#predictor?.cache?.claim(tool, payload);
  }

  /** @type {(run: Run, tool: any, call: ToolCall) => void} */
  onToolCall(_, tool, call) {
    if (tool.needsApproval) this.#predictor?.approvalCalls.push(call);
  }

  onTimerStart() {
    this.#predictor?.cache?.discardAll();
  }

  /**
   * Returns the milliseconds after which to be called again.
   * @param {Run} run
   */
  onBlock(run) {
    const predictor = this.#predictor;
    if (!predictor) return Infinity;
    predictor.cache?.discardExpired();
    const isOutdated = run.progressCount !== this.#failedProgressCount && predictor.isOutdated;
    const updateDelayMs = isOutdated ? this.#updatePrediction(run, predictor) : Infinity;
    return min(updateDelayMs, predictor.cache?.discardExpired() ?? Infinity);
  }

  /**
   * Returns the milliseconds after which the rest of the update is due.
   * @param {Run} run
   * @param {Predictor} predictor
   */
  #updatePrediction(run, predictor) {
    const presenter = this.#presenter;
    const startTime = now();
    this.#availableMs = min(BURST_MS, this.#availableMs + (startTime - this.#refillTime) * TIME_FRACTION);
    this.#refillTime = startTime;
    if (this.#availableMs < 0) return max(1, -this.#availableMs / TIME_FRACTION);
    const startCpuTime = getCpuTime();
    const frame = tryGuarded(() => predictor.update());
    if (frame === FAILED) {
      this.#failedProgressCount = run.progressCount;
      predictor.pass = null;
    }
    if (frame) tryGuarded(() => presenter?.showFrame(frame === FAILED ? { kind: "", node: null } : frame));
    this.#availableMs -= getCpuTime() - startCpuTime;
    return presenter?.isOutdated ? max(1, presenter.frameDelay) : Infinity;
  }

  /** @param {(program: IrProgram) => unknown} action */
  #addSource(action) {
    const predictor = this.#predictor;
    if (!predictor) return;
    this.#presenter?.checkMounts(predictor.program);
    if (tryGuarded(() => action(predictor.program)) !== FAILED) return;
    // The tree is incomplete now. The reads that have started can still be claimed.
    predictor.isDisabled = true;
  }
}
