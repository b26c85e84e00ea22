// The host's messages that change what a program sees, and every way in which a run blocks for them.
//
// An input is queued when it is read, and applied at a point that the trace records. A replay takes the same inputs from
// the journal and applies them at the same points. Tool replies are not inputs: the event loop delivers those.

import { Queue } from "../platform/collections.js";
import { forEach, max, min, now, withoutPrototype } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";
import { interrupts, STOP } from "../runtime/interrupts.js";

/** @import { Run } from "./run.js" */

/** @typedef {"source" | "set" | "action" | "stop" | "render" | "idle" | "unrecorded"} InputKind */
/** @typedef {{kind: InputKind, apply: () => void}} Input */
/** @typedef {"timer" | "tool" | "user" | "source"} WaitReason */

const POLL_INTERVAL_MS = 10;
const LATE_POLL_MS = 100;

/** @type {InputKind[]} The kinds that the journal stores. The others carry no data. */
const JOURNALED_KINDS = ["source", "set", "action"];

export class Inputs {
  #run;
  /** @type {Queue<Input>} */
  #queue = new Queue();
  /** @type {Record<string, Queue<Input>> | null} */
  #journaledInputs = null;
  #isStopQueued = false;
  #isPollUnanswered = false;
  #lastPollTime = now();
  /** @type {Queue<number>} */
  #idleProbeIds = new Queue();
  /** @type {{wakeTime: number, reason: WaitReason} | null} The last Waiting, while it holds. */
  #reportedWait = null;

  /** @param {Run} run */
  constructor(run) {
    this.#run = run;
  }

  /** @type {(kind: InputKind, apply: () => void) => void} */
  push(kind, apply) {
    this.#isStopQueued ||= kind === "stop";
    if (this.#journaledInputs) this.#journaledInputs[kind].push({ kind, apply });
    else this.#queue.push({ kind, apply });
  }

  /** @param {() => void} action Changes nothing that the program can see, but must stay in order with the inputs. */
  pushUnrecorded(action) {
    this.#queue.push({ kind: "unrecorded", apply: () => interrupts.runUnrecorded(action) });
  }

  /** The inputs that are pushed from now on come from the journal. */
  startReplay() {
    const queues = this.#journaledInputs = withoutPrototype(/** @type {Record<string, Queue<Input>>} */ ({}));
    forEach(JOURNALED_KINDS, (kind) => queues[kind] = new Queue());
  }

  /** Queues the inputs that the original run had not applied yet. */
  endReplay() {
    const queues = this.#journaledInputs;
    this.#journaledInputs = null;
    forEach(JOURNALED_KINDS, (kind) => {
      for (let input; (input = queues?.[kind].shift());) this.#queue.push(input);
    });
  }

  /** Applies the assignments that arrived as the run was ending. */
  finish() {
    for (let input; (input = this.#queue.shift());) if (input.kind === "set") input.apply();
    this.#answerIdleProbes();
  }

  /** @param {number} probeId */
  addIdleProbe(probeId) {
    this.#idleProbeIds.push(probeId);
  }

  handlePollResponse() {
    this.#isPollUnanswered = false;
  }

  handleWake() {
    this.#reportedWait = null;
    if (this.#run.renderDueTime <= now()) this.push("render", () => this.#run.requestRender());
  }

  /** An event has been delivered, so the next wait is a new one. */
  resetWait() {
    this.#reportedWait = null;
  }

  /** Applies one input if there is one, and returns whether there was. */
  applyNext() {
    const { trace } = this.#run;
    const input = trace.isReplaying ? this.#takeRecordedInput() : this.#queue.shift();
    if (!input) return false;
    if (trace.isReplaying) trace.consume(input.kind);
    else if (input.kind !== "unrecorded") trace.append(input.kind);
    this.#run.clock.runUnmetered(input.apply);
    return true;
  }

  /**
   * Applies one input, or else blocks until a message has been read.
   * @param {WaitReason} reason
   * @param {number} wakeTime The real time, in the run, at which to return at the latest.
   */
  waitOnce(reason, wakeTime = Infinity) {
    if (this.applyNext()) return;
    const { trace } = this.#run;
    if (trace.isReplaying) trace.reportDivergence("is waiting for input");
    this.receive(reason, wakeTime, true);
  }

  /**
   * Blocks in the middle of guest code, and throws STOP if the run stops meanwhile.
   * @param {() => boolean} isDone Must depend only on the inputs that have been applied.
   */
  waitUntil(isDone) {
    interrupts.reserveStack();
    while (!interrupts.isStopping && !isDone()) this.waitOnce("source");
    interrupts.throwIfStopping();
  }

  /**
   * Blocks in the middle of guest code until `decide` returns a boolean, which may depend on real time and is recorded.
   * @param {() => boolean | undefined} decide
   * @param {() => number} getWakeTime
   */
  waitForDecision(decide, getWakeTime = () => Infinity) {
    const { trace } = this.#run;
    interrupts.reserveStack();
    while (!interrupts.isStopping) {
      if (this.applyNext()) continue;
      const decision = trace.isReplaying ? false : decide();
      if (decision !== undefined) return trace.record(() => decision);
      this.receive("tool", getWakeTime(), true);
    }
    return false;
  }

  /**
   * Reads one message, and blocks if none is buffered. Never call it in a replay.
   * @param {WaitReason} reason
   * @param {number} wakeTime
   * @param {boolean} isIdle Whether ProbeIdle may be answered.
   */
  receive(reason, wakeTime, isIdle) {
    const run = this.#run;
    run.clock.measure();
    if (!transport.hasMessage) this.#prepareToBlock(reason, wakeTime, isIdle);
    // An extension's hook may have read messages.
    if (this.#queue.isEmpty) transport.receive();
    run.calls.schedule.invalidateLag();
    run.clock.startSample();
  }

  /**
   * Lets the host reach a program that does not block. A response is read when the next poll is due, so polling adds
   * no waiting.
   */
  pollIfDue(time = now()) {
    const lastContactTime = this.#isPollUnanswered ? this.#lastPollTime : max(this.#lastPollTime, transport.readTime);
    if (time - lastContactTime < POLL_INTERVAL_MS) return;
    interrupts.reserveStack();
    this.#run.trace.reportReplayEnd();
    this.#readPollResponse();
    if (this.#isPollUnanswered) return;
    this.#isPollUnanswered = true;
    this.#lastPollTime = now();
    this.#run.send(["Poll"]);
    this.#run.output.flush();
    // The next check may be as late as this one, and the host kills a worker that is slow to stop.
    if (time - lastContactTime > LATE_POLL_MS) this.#readPollResponse();
  }

  /**
   * Applies inputs while the program computes.
   * @param {number} time
   */
  handleInterrupt(time) {
    const { trace } = this.#run;
    if (!interrupts.isRecorded) {
      if (!trace.isReplaying) this.pollIfDue(time);
      if (this.#isStopQueued) throw STOP;
    } else if (trace.isReplaying) {
      while (trace.nextKind === "interrupt" && trace.nextOperand <= interrupts.position) {
        trace.consume("interrupt");
        this.applyNext();
      }
      trace.scheduleInterrupt();
    } else {
      this.pollIfDue(time);
      while (!this.#queue.isEmpty && !interrupts.isStopping) {
        interrupts.reserveStack();
        if (this.#queue.peek()?.kind !== "unrecorded") trace.append("interrupt", interrupts.position);
        this.applyNext();
      }
    }
  }

  /** Reading stops at an input, so that a GetVariable after a SetVariable sees the new value. */
  #readPollResponse() {
    while (this.#isPollUnanswered && (this.#queue.isEmpty || !interrupts.isRecorded)) transport.receive();
  }

  /** @returns {Input | undefined} */
  #takeRecordedInput() {
    const run = this.#run;
    // A later compiler may count positions differently, and reach a blocking point first.
    if (run.trace.nextKind === "interrupt" && run.trace.nextOperand > interrupts.position) {
      run.trace.consume("interrupt");
    }
    const kind = run.trace.nextKind;
    switch (kind) {
      case "source":
      case "set":
      case "action":
        return this.#journaledInputs?.[kind].shift() ?? run.trace.reportDivergence(`has no "${kind}" input left`);
      case "stop":
        return { kind, apply: () => run.stop() };
      case "render":
        return { kind, apply: () => run.requestRender() };
      case "idle":
        return { kind, apply: () => {} };
    }
  }

  /** @type {(reason: WaitReason, wakeTime: number, isIdle: boolean) => void} */
  #prepareToBlock(reason, wakeTime, isIdle) {
    const run = this.#run;
    run.trace.reportReplayEnd();
    if (reason === "source") run.reportStatementPause();
    const extensionWakeTime = run.clock.getRealTime(min(run.callBlockHooks(), run.renderDueTime));
    const answersProbes = isIdle && !this.#idleProbeIds.isEmpty && this.#queue.isEmpty;
    if (answersProbes || (reason === "user" && this.#reportedWait?.reason !== reason)) {
      // The session may now be closed and restored, which must reproduce everything up to here.
      run.trace.append("idle");
      run.trace.send();
    }
    this.#reportWait(reason, min(wakeTime, extensionWakeTime));
    if (answersProbes) this.#answerIdleProbes();
    run.output.flush();
  }

  /** @type {(reason: WaitReason, wakeTime: number) => void} */
  #reportWait(reason, wakeTime) {
    const reported = this.#reportedWait;
    if (wakeTime === Infinity && reason !== "user") return;
    if (reported?.reason === reason && reported.wakeTime <= wakeTime) return;
    this.#reportedWait = { reason, wakeTime };
    const delayMs = wakeTime === Infinity ? null : max(0, wakeTime - this.#run.clock.getRealTime());
    this.#run.send(["Waiting", delayMs, reason]);
  }

  #answerIdleProbes() {
    for (let probeId; (probeId = this.#idleProbeIds.shift()) !== undefined;) this.#run.send(["Idle", probeId]);
  }
}
