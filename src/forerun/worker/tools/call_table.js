// One run's calls to the host's tools.

import { AsyncVariable, getAsyncContext, runWithAsyncContext } from "../platform/deno.js";
import { Error, Map, max, min } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";
import { encode } from "../protocol/values.js";
import { interrupts } from "../runtime/interrupts.js";
import { ReplySchedule } from "./reply_schedule.js";

/** @import { Run } from "../run/run.js" */
/** @import { SourceLocation } from "../runtime/source_map.js" */
/** @import { Tool } from "./tool_function.js" */

/** @typedef {{text: string} | {text: undefined, name: string, message: string}} Reply */

/** Holds the call table inside a statement that may be truncated, and in its promise callbacks and timers. */
const unterminatedContext = new AsyncVariable();

export class ToolCall {
  /** Its position among the program's calls, from 1. It is 0 for a prefetch that has not been claimed. */
  number = 0;
  /** @type {Reply | null} */
  reply = null;
  /** @type {((reply: Reply) => void) | null} Settles the program's promise. */
  settlePromise = null;
  /** @type {(() => void) | undefined} */
  onSettled = undefined;
  /** False until the program awaits the promise or adds a callback, if that is being watched. */
  isObserved = true;
  // ReplySchedule sets these. Real times are relative to the start of the run too.
  time = 0;
  lag = 0;
  arrivalTime = 0;
  readTime = 0;
  dueTime = 0;
  sequenceNumber = 0;
  isRemoved = false;

  /**
   * @param {number} id Its number, or a negative number for a prefetch.
   * @param {Tool} tool
   * @param {string} payload The encoded arguments.
   * @param {number} sentAt
   */
  constructor(id, tool, payload, sentAt) {
    this.id = id;
    this.tool = tool;
    this.payload = payload;
    this.sentAt = sentAt;
  }
}

export class CallTable {
  /** The calls that the program has made, including claimed prefetches. */
  callCount = 0;
  /** The pending calls to tools without `prefetch`. */
  pendingWriteCount = 0;
  /** A statement that may be truncated has assigned something, as in `amount = 10`, and any call could depend on it. */
  dependsOnUnterminated = false;
  #run;
  /** @type {Map<number, ToolCall>} The program's calls that have not been settled, by number. */
  #pending = new Map();
  /** @type {Map<number, ToolCall>} The calls and prefetches that await a reply, by id. */
  #unanswered = new Map();
  /** @type {Map<number, Reply>} Replies from the journal, by call number. */
  #recordedReplies = new Map();
  #prefetchCount = 0;
  #hasHeldCall = false;

  /** @param {Run} run */
  constructor(run) {
    this.#run = run;
    this.schedule = new ReplySchedule(run.clock);
  }

  get pendingCount() {
    return this.#pending.size;
  }

  /**
   * @param {() => void} startStatement Starts a statement that may be truncated.
   * @param {boolean} hasAssignment
   */
  runUnterminated(startStatement, hasAssignment) {
    this.dependsOnUnterminated ||= hasAssignment;
    runWithAsyncContext(getAsyncContext(), () => {
      unterminatedContext.enter(this);
      startStatement();
    });
  }

  /**
   * @param {Tool} tool
   * @param {unknown[]} args
   * @param {SourceLocation | undefined} location
   */
  makeCall(tool, args, location) {
    const run = this.#run;
    if (!tool.isAvailable) throw new Error(`${tool.name} is no longer available`);
    const payload = encode(args, "arguments");
    const line = location?.runId === run.id ? location.line : null;
    const mayBeTruncated = this.dependsOnUnterminated || unterminatedContext.get() === this;
    interrupts.reserveStack();
    interrupts.throwIfStopping();
    const call = run.trace.isReplaying
      ? this.#replayCall(tool, payload, line, mayBeTruncated)
      : this.#sendCall(tool, payload, line, mayBeTruncated);
    // The host stops the run at such a call, and no `catch` or `finally` block may run before StopRun arrives.
    if (mayBeTruncated || this.callCount > run.maxCalls) run.inputs.waitUntil(() => false);
    call.payload = "";
    call.onSettled = run.hooks.call("onToolCall", run, tool, call);
    return call;
  }

  /**
   * @param {Tool} tool
   * @param {string} payload
   */
  startPrefetch(tool, payload) {
    const call = new ToolCall(-++this.#prefetchCount, tool, payload, this.#run.clock.getRealTime());
    this.#unanswered.set(call.id, call);
    this.#run.send(["StartPrefetch", call.id, tool.name], payload);
    return call;
  }

  /** @param {ToolCall} call */
  discardPrefetch(call) {
    this.#unanswered.delete(call.id);
    this.#run.send(["DiscardPrefetch", call.id]);
  }

  /**
   * @param {number} id
   * @param {Reply} reply
   * @param {number} durationMs
   */
  addReply(id, reply, durationMs) {
    const call = this.#unanswered.get(id);
    if (!call) return;
    this.#unanswered.delete(id);
    call.reply = reply;
    this.schedule.addReply(call, durationMs, this.#run.clock.getRealTime(transport.readTime));
  }

  /**
   * @param {number} callNumber
   * @param {Reply} reply
   */
  addRecordedReply(callNumber, reply) {
    this.#recordedReplies.set(callNumber, reply);
  }

  /** @param {number} callNumber */
  getPendingCall(callNumber) {
    return this.#pending.get(callNumber);
  }

  /**
   * Ends a call and advances the clock to its reply. Returns the reply.
   * @param {ToolCall} call
   */
  takeReply(call) {
    const { clock, timers, trace } = this.#run;
    const reply = call.reply ?? trace.reportDivergence(`has no reply to call ${call.number}`);
    call.reply = null;
    call.isRemoved = true;
    this.#pending.delete(call.number);
    if (!call.tool.prefetch) this.pendingWriteCount--;
    if (!trace.isReplaying) {
      const timerDueTime = timers.first?.dueTime ?? Infinity;
      clock.advanceTo(min(call.readTime - call.lag, max(timerDueTime, call.dueTime), clock.getRealTime()));
    }
    call.onSettled?.();
    return reply;
  }

  /** The source is complete, or will never be. */
  releaseHeldCalls() {
    if (this.#hasHeldCall) this.schedule.releaseHeldCalls();
    this.#hasHeldCall = false;
  }

  /** The run continues after a suspension or a replay. */
  resume() {
    this.#pending.forEach((call) => {
      if (!call.reply) this.#unanswered.set(call.id, call);
      this.schedule.restart(call);
    });
  }

  /** @type {(tool: Tool, payload: string, line: number | null, mayBeTruncated: boolean) => ToolCall} */
  #sendCall(tool, payload, line, mayBeTruncated) {
    const run = this.#run;
    run.trace.reportReplayEnd();
    run.clock.measure();
    const prefetch = mayBeTruncated ? undefined : run.hooks.call("claimCall", run, tool, payload);
    const call = prefetch ?? new ToolCall(this.callCount + 1, tool, payload, run.clock.getRealTime());
    this.#addPendingCall(call);
    if (!prefetch && !call.reply) this.#unanswered.set(call.id, call);
    // The host starts calls in order, so all that follow a held one are held too.
    this.#hasHeldCall ||= tool.afterComplete === true && run.program.sourceStatus === "streaming";
    if (!prefetch && call.reply) this.schedule.restart(call);
    else this.schedule.add(call, this.#hasHeldCall);
    call.isObserved = tool.sync || !this.schedule.canDelayOtherEvents(call, run.timers.hasAny);
    run.trace.append("call", call.isObserved ? undefined : '"watched"');
    run.trace.send();
    if (prefetch) run.send(["ClaimPrefetch", call.id, line]);
    else run.send(["CallTool", call.id, tool.name, line, mayBeTruncated], payload);
    run.output.flush();
    return call;
  }

  /** @type {(tool: Tool, payload: string, line: number | null, mayBeTruncated: boolean) => ToolCall} */
  #replayCall(tool, payload, line, mayBeTruncated) {
    const run = this.#run;
    if (run.trace.nextKind !== "call") run.trace.reportDivergence(`called ${tool.name}`);
    const call = new ToolCall(this.callCount + 1, tool, payload, 0);
    this.#addPendingCall(call);
    run.send(["CallTool", call.id, tool.name, line, mayBeTruncated], payload);
    call.isObserved = run.trace.consume("call") === "call";
    return call;
  }

  /** @param {ToolCall} call */
  #addPendingCall(call) {
    call.number = ++this.callCount;
    call.reply ??= this.#recordedReplies.get(call.number) ?? null;
    this.#recordedReplies.delete(call.number);
    this.#pending.set(call.number, call);
    if (!call.tool.prefetch) this.pendingWriteCount++;
  }
}
