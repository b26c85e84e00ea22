// Executes a program's top-level statements. One unit follows another synchronously, with no microtask between them, so
// the program cannot observe that it was split.

import { uncurryThis } from "../platform/primordials.js";
import { interrupts } from "../runtime/interrupts.js";
import { Activation } from "./activation.js";
import { Await, createThrowCompletion, NORMAL, SourceWait } from "./completion.js";
import { executeStatement, waitForChild, waitForClose } from "./control_flow.js";
import { disposeResources } from "./disposal.js";

/** @import { Run } from "../run/run.js" */
/** @import { Completion, Steps } from "./completion.js" */
/** @import { StatementNode } from "./program.js" */

const GENERATOR = Object.getPrototypeOf(function* () {}).prototype;
const resumeWithValue = uncurryThis(GENERATOR.next);
const resumeWithError = uncurryThis(GENERATOR.throw);

export class Driver {
  /** No statement is executing or left to execute. */
  isFinished = false;
  /** @type {unknown} What the program returned, or else the value of its last statement. */
  value = undefined;
  #run;
  #program;
  #steps;

  /** @param {Run} run */
  constructor(run) {
    this.#run = run;
    this.#program = run.program;
    this.#steps = this.#executeProgram();
  }

  /**
   * Before its first statement, the program cannot observe the event loop. So it waits for source there without
   * blocking, and the views of earlier runs stay live while the model writes prose or function declarations.
   */
  get isParked() {
    const { activation, sourceStatus, sourceWait } = this.#program;
    return sourceWait !== null && activation === null && sourceStatus === "streaming" && this.#run.hooks.has("render");
  }

  /**
   * Continues until the program awaits or ends.
   * @param {unknown} [input]
   */
  resume(input, resumeSteps = resumeWithValue) {
    while (!interrupts.isStopping && !this.#program.isFinished) {
      this.#program.sourceWait = null;
      const { done, value: request } = resumeSteps(this.#steps, input);
      resumeSteps = resumeWithValue;
      if (done) {
        this.isFinished = true;
        return;
      }
      if (request instanceof SourceWait) {
        this.#program.sourceWait = request;
        if (this.isParked) return;
        this.#run.waitForSource();
      } else if (request instanceof Await) return void this.#resumeAfter(request.value);
      else if (!(input = this.#startActivation(request))) return;
    }
  }

  /**
   * Calls an entry function as if that were the program's last statement.
   * @param {StatementNode} node
   */
  callEntryFunction(node) {
    this.isFinished = false;
    this.#steps = this.#executeEntry(node);
    this.resume();
  }

  /** @returns {Steps<void>} */
  *#executeProgram() {
    const { root } = this.#program;
    let completion = NORMAL;
    for (let index = 0, node; completion === NORMAL && (node = yield* waitForChild(root, index)); index++) {
      if (node.instruction.isSilent) continue;
      const { type, value } = yield* executeStatement(node);
      this.value = type === "return" || (type === "normal" && node.kind === "value") ? value : undefined;
      if (type === "throw" && !this.#run.continuesOnError) {
        completion = createThrowCompletion(value);
        break;
      }
      if (type === "throw") this.#run.reportError(value);
      if (type === "return") completion = { type, value };
      else if (node.isOpen) yield* waitForClose(node);
      this.#run.reportStatementDone(node);
    }
    if (root.scope.resources) completion = yield* disposeResources(root.scope, completion);
    if (completion.type === "throw") this.#run.reportError(completion.value);
    else if (this.value !== undefined) yield* this.#awaitValue();
  }

  /** @type {(node: StatementNode) => Steps<void>} */
  *#executeEntry(node) {
    const { type, value } = yield new Activation(node, "unit", node.scope);
    if (type === "throw") return this.#run.reportError(value);
    this.value = value;
    yield* this.#awaitValue();
  }

  /** @returns {Steps<void>} */
  *#awaitValue() {
    try {
      this.value = yield new Await(this.value);
    } catch (error) {
      this.value = undefined;
      this.#run.reportError(error);
    }
  }

  /** @param {unknown} awaited */
  async #resumeAfter(awaited) {
    let resumeSteps = resumeWithValue;
    let outcome;
    try {
      outcome = await awaited;
    } catch (error) {
      outcome = error;
      resumeSteps = resumeWithError;
    }
    this.resume(outcome, resumeSteps);
  }

  /**
   * Returns the unit's completion if it ended without awaiting.
   * @param {Activation} activation
   */
  #startActivation(activation) {
    const run = this.#run;
    const { node } = activation;
    /** @type {Completion | undefined} */
    let completion;
    const finish = (/** @type {Completion} */ completed) => {
      if (!node.program.isFinished) run.render();
      // The unit's promise has the returned value.
      return completed.type === "return" ? { type: "return", value: activation.promise } : completed;
    };
    const start = () =>
      activation.start((type, value) => {
        completion = { type, value };
        if (activation.promise) this.resume(finish(completion));
      });
    node.program.activation = activation;
    run.reportStatementStart(node);
    if (node.instruction.isUnterminated) run.calls.runUnterminated(start, node.instruction.hasAssignment === true);
    else start();
    return completion && finish(completion);
  }
}
