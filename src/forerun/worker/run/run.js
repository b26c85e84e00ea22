// One run: its parts, its state, and its reports to the host.

import { Driver } from "../interpreter/driver.js";
import { Program } from "../interpreter/program.js";
import { includes, Map, now, Set } from "../platform/primordials.js";
import { encode } from "../protocol/values.js";
import { ProgramClock } from "../runtime/clock.js";
import { RunConsole } from "../runtime/console.js";
import { inspectValue } from "../runtime/format.js";
import { interrupts, STOP } from "../runtime/interrupts.js";
import { NativeOperations } from "../runtime/native_operations.js";
import { Output } from "../runtime/output.js";
import { RandomGenerator } from "../runtime/random.js";
import { Trace } from "../runtime/trace.js";
import { CallTable } from "../tools/call_table.js";
import { reportError } from "./errors.js";
import { EventLoop } from "./event_loop.js";
import { Inputs } from "./inputs.js";
import { runReadOnly } from "./read_only.js";
import { getNextState } from "./state.js";

/** @import { SourceStatus, StatementNode } from "../interpreter/program.js" */
/** @import { StartRun, WorkerMessage } from "../protocol/messages.d.ts" */
/** @import { RunState } from "./state.js" */
/** @import { Worker } from "./worker.js" */

const CLEARED_INTERVAL_NOTE = "An interval was still running when the program ended, and was cleared. Code that was " +
  "waiting for it did not continue. To let it finish, await it at the top level.";

export class Run {
  /** @type {RunState} */
  state = "ACTIVE";
  /** Increases whenever guest code may have run or a variable was set. */
  progressCount = 0;
  needsRender = false;
  /** The value of `now()` at which a postponed render is due. */
  renderDueTime = Infinity;
  /** @type {Map<Promise<unknown>, unknown>} Unhandled rejections. A later statement may still handle one. */
  rejections = new Map();
  nativeOperations = new NativeOperations();
  /** @type {Set<string> | null} */
  #notes = null;
  #isStatementRunning = false;
  #replayEndTimeMs = 0;

  /**
   * @param {Worker} worker
   * @param {StartRun} message
   */
  constructor(worker, { 1: id, 2: startTimeMs, 3: seed, 4: isHandlerRun, 5: followsFailedRun }) {
    const { options } = worker;
    this.worker = worker;
    this.id = id;
    /** It has no source, and exists only to handle a user's actions or a view's timers. */
    this.isHandlerRun = isHandlerRun;
    this.followsFailedRun = followsFailedRun;
    this.hooks = worker.hooks;
    this.timers = worker.timers;
    this.continuesOnError = options.continueOnError === true;
    this.maxCalls = options.maxCalls ?? Infinity;
    this.output = new Output(options.maxOutput ?? Infinity);
    this.console = new RunConsole(this.output);
    this.random = new RandomGenerator(seed);
    this.trace = new Trace(this.output, () => this.#continueLive());
    this.clock = new ProgramClock(startTimeMs, this.trace);
    this.inputs = new Inputs(this);
    this.calls = new CallTable(this);
    this.program = new Program(this, worker.topScope);
    this.driver = new Driver(this);
    this.eventLoop = new EventLoop(this);
  }

  get isStopping() {
    return this.state === "STOPPING";
  }

  get isAwaitingSource() {
    return this.program.sourceWait !== null;
  }

  get isEnding() {
    return this.state === "ENDING";
  }

  /** @param {{trace: string, endTimeMs: number} | null} recording */
  start(recording) {
    interrupts.reset();
    this.timers.startRun(this);
    if (recording) {
      this.#replayEndTimeMs = recording.endTimeMs;
      this.trace.startReplay(recording.trace);
    }
    this.hooks.call("onRunStart", this);
    this.driver.resume();
    this.eventLoop.finishTask();
  }

  /**
   * Continues a suspended or replayed run in real time.
   * @param {number} timeMs Milliseconds since the Unix epoch.
   */
  resume(timeMs) {
    this.clock.resume(timeMs);
    this.timers.resume();
    this.calls.resume();
    this.inputs.resetWait();
  }

  /**
   * @param {string} payload
   * @param {SourceStatus} status
   */
  addSource(payload, status) {
    this.inputs.push("source", () => {
      this.program.addInstructions(payload, status);
      if (status !== "streaming") this.calls.releaseHeldCalls();
    });
  }

  /** @param {string} payload Instructions that only extensions read. They are not part of the trace. */
  addPredictions(payload) {
    this.inputs.pushUnrecorded(() => this.program.addInstructions(payload, "streaming"));
  }

  stop() {
    this.state = getNextState(this.state, "stop");
    interrupts.stop();
  }

  /** @param {WorkerMessage} reason */
  stopWith(reason) {
    if (!this.isStopping) this.send(reason);
    this.stop();
  }

  /** Stops from inside guest code that needs source which will never arrive. The host knows why. */
  stopAndUnwind() {
    this.stop();
    throw STOP;
  }

  /** @param {WorkerMessage} header */
  send(header, payload = "") {
    this.output.send(header, payload);
  }

  /** @param {string} text */
  print(text) {
    if (!this.isStopping) this.output.print(text);
  }

  /** @param {string} text A sentence for the model. */
  addNote(text) {
    if (!(this.#notes ??= new Set()).has(text)) this.send(["Note", text]);
    this.#notes.add(text);
  }

  /** @param {unknown} error An error that the program did not catch. */
  reportError(error, { isFatal } = { isFatal: !this.continuesOnError }) {
    reportError(this, error, isFatal);
  }

  /**
   * Reports the error of a timer, microtask or event listener. That of a view must not stop the rest of the program.
   * @param {unknown} error
   */
  reportCallbackError(error, isFromView = false) {
    const isFatal = !(this.continuesOnError || isFromView || this.isHandlerRun || this.hooks.call("isViewContext"));
    reportError(this, error, isFatal);
    if (!this.isStopping) this.hooks.call("onCallbackError", this, error);
  }

  reportRejections() {
    this.rejections.forEach((reason) => this.reportCallbackError(reason));
    this.rejections.clear();
  }

  /** @param {StatementNode} node */
  reportStatementStart({ instruction, end }) {
    this.#isStatementRunning = true;
    this.progressCount++;
    interrupts.markStackEmpty();
    if (this.trace.isReplaying) return;
    this.send(["StatementStarted", instruction.start, end || instruction.headerEnd]);
    // If this statement gets the worker killed, the output of the earlier ones must not be lost.
    if (this.output.hasUnflushedText) this.output.flush();
    this.clock.measure();
    this.clock.startSample();
  }

  reportStatementPause() {
    if (this.#isStatementRunning && this.isAwaitingSource) this.send(["StatementPaused"]);
    this.#isStatementRunning &&= !this.isAwaitingSource;
  }

  /** @param {StatementNode} node */
  reportStatementDone({ instruction, end }) {
    this.#isStatementRunning = false;
    if (!this.trace.isReplaying) this.send(["StatementDone", instruction.start, end]);
  }

  /** Call this before the event loop runs guest code. */
  startTask() {
    this.progressCount++;
    interrupts.markStackEmpty();
    this.inputs.resetWait();
    this.calls.schedule.invalidateLag();
    this.clock.measure();
    this.clock.startSample();
  }

  /** Blocks for one input, between two statements. */
  waitForSource() {
    if (this.program.sourceStatus === "failed") return this.stop();
    this.inputs.waitOnce("source");
    this.eventLoop.dispatchActionsSynchronously();
    if (this.needsRender) this.render();
  }

  /**
   * @param {number} iterationCount
   * @param {number} time
   */
  handleInterrupt(iterationCount, time) {
    if (interrupts.isRecorded) this.clock.measure(iterationCount, time);
    this.inputs.handleInterrupt(time);
  }

  /** @type {<T>(action: () => T) => T} */
  runUnmetered(action) {
    return this.clock.runUnmetered(action);
  }

  requestRender() {
    this.needsRender = true;
    this.renderDueTime = Infinity;
  }

  render() {
    this.needsRender = false;
    if (!this.hooks.has("render") || this.isStopping) return;
    try {
      this.renderDueTime = this.runUnmetered(() => this.hooks.collectDelay("render", this)) + now();
    } catch (error) {
      this.reportError(error);
    }
  }

  /** Returns the value of `now()` at which to call the hooks again. */
  callBlockHooks() {
    if (!this.hooks.has("onBlock") || this.program.sourceStatus === "failed") return Infinity;
    return interrupts.runUnrecorded(() => this.runUnmetered(() => this.hooks.collectDelay("onBlock", this))) + now();
  }

  /** The source is complete and nothing is pending. Takes the next step toward the end. */
  finishProgram() {
    const entryNode = this.program.entryNodes.shift();
    if (entryNode) return this.#handleEntryFunction(entryNode);
    if (this.state === "ACTIVE") {
      this.state = getNextState(this.state, "drain");
      if (this.hooks.has("render")) return;
    }
    this.reportRejections();
    if (this.isStopping) return;
    if (this.timers.hasForegroundInterval && !this.hooks.call("keepsTimers")) this.addNote(CLEARED_INTERVAL_NOTE);
    try {
      this.#sendValue(this.driver.value);
    } catch (error) {
      this.reportError(error);
    }
    if (!this.isStopping) this.end();
  }

  end() {
    const { isStopping, trace } = this;
    // Runaway recursion overflows the stack at a depth that varies, and may have read the clock more often originally.
    while (isStopping && trace.nextKind === "clock") trace.consume("clock");
    if (trace.isReplaying) trace.consume("end");
    else trace.append("end");
    if (trace.isReplaying) trace.reportDivergence("has ended");
    trace.reportReplayEnd();
    trace.send();
    this.hooks.call("onRunEnd", this, isStopping);
    this.program.finish(isStopping);
    this.inputs.finish();
    this.send(["RunEnded", isStopping, this.timers.endRun(this)]);
    this.state = getNextState(this.state, "end");
    this.worker.hasStoppedRun ||= isStopping;
    interrupts.reset();
  }

  #continueLive() {
    this.inputs.endReplay();
    this.resume(this.#replayEndTimeMs);
  }

  /** @param {StatementNode} node */
  #handleEntryFunction(node) {
    const { name, unit } = node.instruction;
    if (this.worker.topScope.resolvedNames.has(name)) return;
    if (unit) this.driver.callEntryFunction(node);
    else if (includes(name, " ")) this.addNote(`The ${name} was never called, so it did not run. Call it.`);
    else this.addNote(`\`${name}\` was declared but never called, so it did not run. Call it: \`await ${name}();\``);
  }

  /** @param {unknown} value */
  #sendValue(value) {
    if (value === undefined) return;
    const payload = runReadOnly(() => {
      try {
        return encode(value);
      } catch {
        return encode(inspectValue(value));
      }
    });
    this.send(["RunValue"], payload);
  }
}
