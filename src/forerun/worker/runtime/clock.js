// The program clock, which `Date`, `performance`, `Temporal.Now`, timers and the order of tool replies all follow.
//
// It advances when the program computes, and jumps to the due time of each event that the event loop delivers. It stands
// still while the program waits for source text, so it lags behind real time, and it is never ahead of it.
// All times are milliseconds since the start of the run.

import { getCpuTime } from "../platform/deno.js";
import { max, min, now, round } from "../platform/primordials.js";

/** @import { Trace } from "./trace.js" */

// Computing time is sampled between the runtime's steps. Garbage collection, the runtime and other processes must not
// count, or the order of two timers would depend on them. So a sample counts only if it contains many function calls or
// loop iterations, if such samples add up to a long time, or if the program asks for the time.
const MIN_SAMPLE_MS = 1;
const BUSY_ITERATION_COUNT = 5000;
const MAX_UNATTRIBUTED_MS = 20;

// Each new time that the program reads takes a trace entry, so the resolution drops to MIN_SAMPLE_MS after a while.
const FINE_SAMPLE_MS = 0.02;
const MAX_FINE_SAMPLE_COUNT = 200;

export class ProgramClock {
  /** The current time. It may differ in a replay, so the program must see it only through `read`. */
  time = 0;
  /** Set while the order of timers depends on the clock. Samples are then limited to processor time. */
  excludesPreemption = false;
  #trace;
  /** The value of `now()` at time 0. */
  #realOrigin = now();
  #readCount = 0;
  #lastReadTime = 0;
  #sampleStart = this.#realOrigin;
  #sampleStartCpuTime = -Infinity;
  #sampleIterationCount = 0;
  #unattributedMs = 0;
  #fineSampleCount = 0;

  /**
   * @param {number} startTimeMs Time 0 in milliseconds since the Unix epoch.
   * @param {Trace} trace
   */
  constructor(startTimeMs, trace) {
    this.startTimeMs = startTimeMs;
    this.#trace = trace;
  }

  /** @param {number} timestamp A result of `now()`. */
  getRealTime(timestamp = now()) {
    return timestamp - this.#realOrigin;
  }

  /** Returns the time, and records it. */
  read() {
    const trace = this.#trace;
    const readCount = ++this.#readCount;
    if (trace.isReplaying) {
      if (trace.nextKind === "clock" && trace.nextOperand === readCount) {
        this.#lastReadTime = /** @type {number} */ (trace.consume("clock")[2]);
        this.time = max(this.time, this.#lastReadTime);
      }
    } else if (this.time !== this.#lastReadTime) {
      this.#lastReadTime = this.time;
      trace.sendIfLarge();
      trace.append("clock", `${readCount},${this.time}`);
    }
    return this.#lastReadTime;
  }

  /** Like `read`, and includes all computing time so far. */
  readPrecisely() {
    if (!this.#trace.isReplaying) {
      const resolution = this.#fineSampleCount < MAX_FINE_SAMPLE_COUNT ? FINE_SAMPLE_MS : MIN_SAMPLE_MS;
      const elapsedMs = now() - this.#sampleStart;
      if (elapsedMs + this.#unattributedMs >= resolution) {
        this.#fineSampleCount++;
        this.#addComputingTime(this.#endSample(elapsedMs));
      }
    }
    return this.read();
  }

  /** @param {number} time */
  advanceTo(time) {
    if (time > this.time) this.time = max(this.time, round(time * 1000) / 1000);
  }

  /**
   * Jumps to real time when a run continues after a suspension or a replay.
   * @param {number} timeMs Milliseconds since the Unix epoch.
   */
  resume(timeMs) {
    this.advanceTo(timeMs - this.startTimeMs);
    this.#realOrigin = now() - this.time;
    this.#unattributedMs = 0;
    this.startSample();
  }

  /** Discards the time since the last measurement, which was not the program's. */
  startSample() {
    this.#sampleStart = now();
    this.#sampleStartCpuTime = this.excludesPreemption ? getCpuTime() : -Infinity;
    this.#sampleIterationCount = 0;
  }

  /** @param {number} iterationCount Function calls and loop iterations since the last measurement. */
  measure(iterationCount = 0, timestamp = now()) {
    this.#sampleIterationCount += iterationCount;
    const elapsedMs = timestamp - this.#sampleStart;
    if (elapsedMs < MIN_SAMPLE_MS || this.#trace.isReplaying) return;
    const isBusy = this.#sampleIterationCount > BUSY_ITERATION_COUNT;
    const computedMs = this.#endSample(elapsedMs);
    if (isBusy || this.#unattributedMs + computedMs >= MAX_UNATTRIBUTED_MS) this.#addComputingTime(computedMs);
    else if (computedMs >= MIN_SAMPLE_MS) this.#unattributedMs += computedMs;
  }

  /**
   * Calls an action whose duration does not count, such as rendering.
   * @template T
   * @param {() => T} action
   */
  runUnmetered(action) {
    this.measure();
    const { time } = this;
    const unattributedMs = this.#unattributedMs;
    try {
      return action();
    } finally {
      this.time = max(time, this.#lastReadTime);
      this.#unattributedMs = unattributedMs;
      this.startSample();
    }
  }

  /** @param {number} elapsedMs */
  #endSample(elapsedMs) {
    const startCpuTime = this.#sampleStartCpuTime;
    this.startSample();
    return this.excludesPreemption ? min(elapsedMs, this.#sampleStartCpuTime - startCpuTime) : elapsedMs;
  }

  /** @param {number} computedMs */
  #addComputingTime(computedMs) {
    this.advanceTo(min(this.time + this.#unattributedMs + computedMs, this.getRealTime()));
    this.#unattributedMs = 0;
  }
}
