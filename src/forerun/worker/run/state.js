// The states of a run in the worker.
//
//   ACTIVE    statements and callbacks execute
//   ENDING    nothing is pending, and the views are rendered a last time; an effect may still start more work
//   STOPPING  guest code is being unwound, after an uncaught error or StopRun
//   ENDED     RunEnded has been sent

import { Error } from "../platform/primordials.js";

/** @typedef {"ACTIVE" | "ENDING" | "STOPPING" | "ENDED"} RunState */
/** @typedef {"drain" | "stop" | "end"} RunEvent */

/** @type {Record<RunState, Record<RunEvent, RunState | null>>} */
const TRANSITIONS = {
  ACTIVE: { drain: "ENDING", stop: "STOPPING", end: null },
  ENDING: { drain: null, stop: "STOPPING", end: "ENDED" },
  STOPPING: { drain: null, stop: "STOPPING", end: "ENDED" },
  ENDED: { drain: null, stop: null, end: null },
};

/**
 * @param {RunState} state
 * @param {RunEvent} event
 */
export function getNextState(state, event) {
  const nextState = TRANSITIONS[state][event];
  if (!nextState) throw new Error(`A run in state ${state} cannot handle the event "${event}"`);
  return nextState;
}
