// The guest's event loop. It is synchronous: it blocks on the pipe, delivers one event, and runs the microtasks itself.
// Only native operations and late rejection handlers need Deno's own loop.

import { Queue } from "../platform/collections.js";
import { drainMicrotasks } from "../platform/deno.js";
import { max, min, promiseThen } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";
import { interrupts } from "../runtime/interrupts.js";
import { DEADLOCK_MESSAGE, STOPPED_PROMISE_MESSAGE } from "./errors.js";

/** @import { SourceWait } from "../interpreter/completion.js" */
/** @import { ToolCall } from "../tools/call_table.js" */
/** @import { Run } from "./run.js" */

/**
 * What one step did: guest code may have run, only the runtime ran, or Deno's own loop must run first.
 * @typedef {"executed" | "waited" | "blockedOnDeno"} StepResult
 */

// A run may be suspended if its next timer is further away than this.
const IDLE_TIMEOUT_DISTANCE_MS = 10_000;

export class EventLoop {
  #run;
  /** @type {Queue<unknown>} The user's actions. */
  actions = new Queue();
  #pendingHandlerCount = 0;
  /** The due time of the last reply or timer that was delivered. */
  #lastDueTime = -Infinity;
  #lastActionTime = 0;
  /** @type {number | null} The due time of the timer that waits for the next action. */
  #pausedDueTime = null;
  /** The run's `progressCount` when Deno's loop last ran. */
  #rejectionsUpdatedAt = -1;

  /** @param {Run} run */
  constructor(run) {
    this.#run = run;
  }

  /** Returns true when the run has ended, and false when Deno's own loop must run before it can continue. */
  runUntilBlocked() {
    const run = this.#run;
    for (let /** @type {StepResult} */ result = "waited"; result !== "blockedOnDeno"; result = this.#step()) {
      if (result === "executed" || run.needsRender) this.finishTask();
      if (run.state === "STOPPING") {
        drainMicrotasks();
        run.end();
      }
      if (run.state === "ENDED") return true;
    }
    return false;
  }

  /** Runs the microtasks and renders, until neither has more to do. */
  finishTask() {
    const run = this.#run;
    if (run.state === "ENDED") return;
    drainMicrotasks();
    run.needsRender = run.hooks.has("render");
    while (run.needsRender && !interrupts.isStopping) {
      run.render();
      drainMicrotasks();
    }
  }

  /**
   * Keeps views responsive while the program is blocked on source. No microtask may run then, so a handler proceeds
   * only to its first `await`, and continues when the program awaits or ends.
   */
  dispatchActionsSynchronously() {
    while (!this.actions.isEmpty && !interrupts.isStopping) {
      this.#callActionHandler();
      this.#run.render();
    }
  }

  /**
   * The program is about to await a call that later events were allowed to overtake, because nothing could observe its
   * promise. If the reply was due before those events, the promise must already be settled.
   * @param {ToolCall} call
   */
  observeCall(call) {
    const { calls, clock, inputs } = this.#run;
    calls.schedule.markObserved(call);
    if (!call.settlePromise) return;
    const getCertaintyTime = () => calls.schedule.getCertaintyTimeOf(call, this.#lastDueTime);
    const isOverdue = inputs.waitForDecision(() => {
      if (this.#lastDueTime <= call.time) return false;
      if (call.reply) return call.dueTime < this.#lastDueTime;
      const isCertain = !transport.hasMessage && getCertaintyTime() <= clock.getRealTime(transport.readTime);
      return isCertain ? false : undefined;
    }, getCertaintyTime);
    if (isOverdue) call.settlePromise(calls.takeReply(call));
  }

  /** @returns {StepResult} */
  #step() {
    const run = this.#run;
    if (run.nativeOperations.hasAny) return this.#settleNativeOperation();
    if (!this.actions.isEmpty) return this.#dispatchAction();
    if (run.program.sourceWait) return this.#stepBeforeFirstStatement(run.program.sourceWait);
    const isDrained = this.#isDrained();
    if (isDrained || (run.calls.pendingCount === 0 && !run.timers.hasAny && !this.#isAwaitingUser())) {
      if (run.rejections.size > 0 && this.#rejectionsUpdatedAt !== run.progressCount) {
        this.#rejectionsUpdatedAt = run.progressCount;
        return "blockedOnDeno"; // only Deno's loop reports that a rejection has since been handled
      }
      return isDrained ? this.#finishProgram() : this.#reportDeadlock();
    }
    return this.#handleNextEvent();
  }

  /** @type {(sourceWait: SourceWait) => StepResult} */
  #stepBeforeFirstStatement({ node, index }) {
    const { driver } = this.#run;
    if (driver.isParked && node.isOpen && index >= node.children.length) return this.#handleNextEvent();
    driver.resume();
    return driver.isParked ? "waited" : "executed";
  }

  /** @returns {StepResult} */
  #handleNextEvent() {
    const { inputs, trace } = this.#run;
    if (inputs.applyNext()) return "waited";
    return trace.isReplaying ? this.#replayEvent() : this.#chooseEvent();
  }

  #isDrained() {
    const { calls, driver, hooks, timers } = this.#run;
    if (!driver.isFinished || calls.pendingCount > 0 || timers.timeoutCount > 0) return false;
    if (this.#pendingHandlerCount > 0 && timers.foregroundCount > 0) return false;
    // A view's timer that became due between runs fires once.
    return (timers.first?.dueTime ?? Infinity) > 0 && !hooks.call("isAwaitingUser");
  }

  #isAwaitingUser() {
    const { driver, hooks, timers } = this.#run;
    if (hooks.call("isAwaitingUser")) return true;
    return !driver.isFinished && timers.timeoutCount === 0 && hooks.call("isInteractive") === true;
  }

  /** @returns {StepResult} */
  #chooseEvent() {
    const { calls, clock, inputs, timers, trace } = this.#run;
    if (transport.hasMessage) {
      inputs.receive("tool", Infinity, false);
      return "waited";
    }
    const call = calls.schedule.first;
    const timer = this.#getRunnableTimer();
    const isReplyFirst = call !== undefined && call.dueTime <= (timer?.dueTime ?? Infinity);
    const event = isReplyFirst ? call : timer;
    let wakeTime = Infinity;
    if (event) {
      // While a reply is outstanding, the pipe may hold one that precedes the event.
      const knownTime = clock.getRealTime(calls.schedule.hasOutstanding ? transport.readTime : undefined);
      wakeTime = calls.schedule.getCertaintyTime(event.dueTime, knownTime);
      if (timer && !isReplyFirst) wakeTime = max(wakeTime, timer.realDueTime);
      if (wakeTime <= knownTime) {
        this.#lastDueTime = event.dueTime;
        trace.sendIfLarge();
        if (isReplyFirst) trace.append("reply", call.number);
        else trace.append("timer");
        this.#deliverEvent(isReplyFirst ? call : null);
        inputs.pollIfDue();
        return "executed";
      }
    }
    const hasNoTimeoutSoon = timers.timeoutCount === 0 || wakeTime - clock.getRealTime() > IDLE_TIMEOUT_DISTANCE_MS;
    inputs.receive(this.#getWaitReason(), wakeTime, call === undefined && hasNoTimeoutSoon);
    return "waited";
  }

  /** While a run waits only for the user, background timers fire as they do between runs: when an action arrives. */
  #getRunnableTimer() {
    const run = this.#run;
    const { calls, clock, hooks, timers } = run;
    const timer = timers.first;
    if (!timer || timer.dueTime <= this.#lastActionTime || timers.foregroundCount > 0) return timer;
    if (calls.pendingCount > 0 || this.#getWaitReason() !== "user") return timer;
    if (this.#pausedDueTime !== timer.dueTime) {
      hooks.call("onTimerPause", run, max(0, timer.dueTime - clock.getRealTime()));
    }
    this.#pausedDueTime = timer.dueTime;
  }

  #getWaitReason() {
    if (this.#run.isAwaitingSource) return "source";
    return this.#isAwaitingUser() ? "user" : this.#run.calls.pendingCount > 0 ? "tool" : "timer";
  }

  /** @returns {StepResult} */
  #replayEvent() {
    const { calls, timers, trace } = this.#run;
    const call = trace.nextKind === "reply" ? calls.getPendingCall(trace.nextOperand) : undefined;
    if (!call && !timers.hasAny) trace.reportDivergence("has no timer or matching call pending");
    trace.consume(call ? "reply" : "timer");
    this.#deliverEvent(call ?? null);
    return "executed";
  }

  /** @param {ToolCall | null} call Null to fire the first timer. */
  #deliverEvent(call) {
    const run = this.#run;
    run.startTask();
    if (call) call.settlePromise?.(run.calls.takeReply(call));
    else run.timers.fireFirst(run);
  }

  /** @returns {StepResult} */
  #settleNativeOperation() {
    const run = this.#run;
    const { inputs, nativeOperations, trace } = run;
    if (inputs.applyNext()) return "waited";
    if (!nativeOperations.isFirstComplete) {
      if (!trace.isReplaying) inputs.pollIfDue();
      return "blockedOnDeno";
    }
    if (trace.isReplaying) trace.consume("native");
    else trace.append("native");
    run.startTask();
    nativeOperations.settleFirst();
    return "executed";
  }

  /** @returns {StepResult} */
  #dispatchAction() {
    const { clock, timers, trace } = this.#run;
    // The user acts in real time. Paused timers do not make up for the intervals that they missed.
    const nextDueTime = this.#pausedDueTime === null ? timers.first?.dueTime ?? Infinity : Infinity;
    if (!trace.isReplaying) clock.advanceTo(min(clock.getRealTime(), nextDueTime));
    this.#lastActionTime = clock.time;
    this.#pausedDueTime = null;
    this.#callActionHandler();
    return "executed";
  }

  #callActionHandler() {
    const run = this.#run;
    const { hooks } = run;
    const action = this.actions.shift();
    run.startTask();
    const refusal = hooks.call("checkAction", run, action) || null;
    run.send(["ActionAck", refusal]);
    const handled = refusal ? undefined : hooks.call("handleAction", run, action);
    if (!handled) return;
    this.#pendingHandlerCount++;
    promiseThen(handled, () => void this.#pendingHandlerCount--, (/** @type {unknown} */ error) => {
      this.#pendingHandlerCount--;
      if (run.state !== "ENDED") run.reportError(error);
    });
  }

  /** @returns {StepResult} */
  #finishProgram() {
    const run = this.#run;
    if (run.program.sourceStatus === "complete") run.finishProgram();
    else if (run.program.sourceStatus === "failed") run.stop();
    else run.inputs.waitOnce("source"); // after a top-level `return`
    return run.program.sourceStatus === "complete" ? "executed" : "waited";
  }

  /** @returns {StepResult} */
  #reportDeadlock() {
    const run = this.#run;
    // An unhandled rejection is the likely cause, as in `new Promise(async (resolve) => ...)`.
    run.reportRejections();
    const message = run.worker.hasStoppedRun ? `${DEADLOCK_MESSAGE} ${STOPPED_PROMISE_MESSAGE}` : DEADLOCK_MESSAGE;
    run.reportError(message, { isFatal: true });
    return "executed";
  }
}
