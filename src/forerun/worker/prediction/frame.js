// The state that lets a prediction continue where it stopped when more source arrives.

import { Map } from "../platform/primordials.js";

/** @import { Flow } from "./flow.js" */
/** @import { IrNode } from "./ir.js" */
/** @import { ResumePoint } from "./resume_point.js" */
/** @import { Scope } from "./scope.js" */

/** What a frame remembers of one streamed node. Each kind of node uses the fields that it needs. */
export class NodeState {
  isDone = false;
  /** The node's value, or the part of it that its final children determine. @type {any} */
  value = undefined;
  /** The control flow after the node, or after the child before `cursor`. @type {Flow | null} */
  flow = null;
  /** The index of the first child that has no final result. @type {number | null} */
  cursor = null;
  /** @type {Scope | null} */
  scope = null;
  /** Where the node's undecided region starts in the log of writes. @type {number | null} */
  writeLogIndex = null;
  /** Anything else that must not be computed twice: a call's callee, a loop's iterations. @type {any} */
  data = undefined;
}

/** One invocation of a function or iteration of a loop. Within a frame each node is evaluated at most once. */
export class Frame {
  /** @type {Scope | null} */
  scope = null;
  /** For an async function: whether reads were already blocked at its first `await`. @type {boolean | null} */
  wasBlockedAtFirstAwait = null;
  /** It is the invocation of a previewed view's outermost component. */
  isViewRoot = false;

  /**
   * @param {boolean} isResumable Whether the frame evaluates open code, and will be entered again.
   * @param {ResumePoint | null} point What comes before it has already run.
   */
  constructor(isResumable = false, point = null) {
    /** @type {Map<IrNode, NodeState> | null} */
    this.states = isResumable ? new Map() : null;
    this.point = point;
  }
}
