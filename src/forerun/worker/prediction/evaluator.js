// Evaluates IR with the values that are known, and without running any guest code. Prefetch and previews share it.
//
// Open code is evaluated incrementally. Each update descends from the root along the open nodes only, because the
// frame remembers the result of every child that is final.

import { isProxy } from "../platform/deno.js";
import { isObject } from "../platform/primordials.js";
import { BLOCKED, Flow, NORMAL_FLOW } from "./flow.js";
import { NodeState } from "./frame.js";
import { Binding } from "./heap.js";
import { Closure, defineField, Future, SHORT_CIRCUIT, UNKNOWN } from "./values.js";

/** @import { ReadMatcher } from "../prefetch/read_matcher.js" */
/** @import { Jump } from "./flow.js" */
/** @import { Frame } from "./frame.js" */
/** @import { Heap } from "./heap.js" */
/** @import { IrNode } from "./ir.js" */
/** @import { Pass } from "./pass.js" */
/** @import { Scope } from "./scope.js" */

/** @typedef {(evaluator: Evaluator, node: IrNode, state: NodeState | null) => any} Rule */

export class Evaluator {
  flow = NORMAL_FLOW;
  /** How many undecided branches enclose the current node. */
  branchDepth = 0;
  /** How many enclosing statements and calls follow a jump that may have been taken. */
  guardDepth = 0;
  callDepth = 0;
  /** The code is evaluated only to find its effects, and nothing starts in it. */
  isScanning = false;
  /** It is a later iteration of an open loop, whose arguments may lack a change that is not written yet. */
  isExtrapolating = false;
  /** It is in a loop that could be waiting for the time to change. */
  mayBePolling = false;
  /** The writes that may not happen, as `[target, key]`. @type {[object, PropertyKey | undefined][]} */
  writeLog = [];

  /**
   * @param {Pass} pass
   * @param {Heap} heap
   * @param {Scope} scope The innermost scope that holds real variables.
   * @param {Frame} frame
   * @param {ReadMatcher | null} reads Null if no read may start.
   */
  constructor(pass, heap, scope, frame, reads) {
    this.pass = pass;
    this.heap = heap;
    this.realScope = this.scope = scope;
    this.functionFrame = this.frame = frame;
    this.reads = reads;
  }

  /** @param {IrNode} node */
  evaluate(node) {
    const value = this.evaluateChain(node);
    return value === SHORT_CIRCUIT ? undefined : value;
  }

  /**
   * Like `evaluate`, but for a part of an optional chain, so it may return SHORT_CIRCUIT.
   * @param {IrNode} node
   * @returns {any}
   */
  evaluateChain(node) {
    const { pass, frame } = this;
    pass.stepCount++;
    if (frame.point?.hasEvaluated(node)) return UNKNOWN;
    const rule = pass.rules[node.kind];
    if (!node.isStreamed || !frame.states) return rule(this, node, null);
    let state = frame.states.get(node);
    if (!state) frame.states.set(node, state = new NodeState());
    if (state.isDone) this.#restoreFlow(state);
    else {
      const value = rule(this, node, state);
      // Until a parenthesized function is final, its value is that of the call which probably follows.
      if (
        node.isOpen || (node.isProvisional && node.kind === "parenthesized" && node.children[0].kind === "function")
      ) return value;
      Object.assign(state, { isDone: true, value, flow: this.flow });
    }
    return state.value;
  }

  /**
   * Call `visit` for each final child that an earlier update has not visited, and return the pending child, if any.
   * @param {IrNode} node
   * @param {NodeState | null} state
   * @param {number} firstIndex
   * @param {(child: IrNode) => boolean | void} visit Returns false to stop for good.
   */
  visitFinalChildren(node, state, firstIndex, visit) {
    const { children } = node;
    let index = state?.cursor ?? firstIndex;
    if (state) this.#restoreFlow(state);
    while (index < children.length && children[index].isFinal) {
      index = visit(children[index]) === false ? Infinity : index + 1;
    }
    if (state) Object.assign(state, { cursor: index, flow: this.flow });
    return index < children.length ? children[index] : undefined;
  }

  /** @param {NodeState} state */
  #restoreFlow({ flow }) {
    if (flow) this.flow = flow.withFlags(flow.flags | (this.flow.flags & BLOCKED));
  }

  // Control flow

  /** The program will reach the current node, barring an error. */
  get isCertain() {
    return this.branchDepth === 0 && this.guardDepth === 0 && this.flow.possibleJumps.length === 0;
  }

  /** The statements that follow either do not run or are of no interest. */
  get isStopped() {
    return this.flow.exit !== null || (this.flow.isBlocked && !this.pass.previews);
  }

  /** Start no read after this point. Returns UNKNOWN. */
  blockReads() {
    return this.addFlags(BLOCKED);
  }

  /** @param {number} flags */
  addFlags(flags) {
    this.flow = this.flow.withFlags(this.flow.flags | flags);
    return UNKNOWN;
  }

  /**
   * @param {Jump["type"]} type
   * @param {unknown} value
   */
  jump(type, label = "", value = UNKNOWN) {
    if (!this.flow.exit) this.flow = this.flow.withExit({ type, label, value, writeLogIndex: this.writeLog.length });
    return UNKNOWN;
  }

  /**
   * Evaluate alternatives of which the program takes at most one. Afterwards, what they wrote is unknown.
   * @param {IrNode} node The node that contains them.
   * @param {NodeState | null} state
   * @param {...(() => unknown)} branches
   */
  evaluateUndecided(node, state, ...branches) {
    const initialFlags = this.flow.flags;
    if (this.flow.exit) return UNKNOWN;
    const writeLogIndex = state ? (state.writeLogIndex ??= this.writeLog.length) : this.writeLog.length;
    let flags = initialFlags;
    this.branchDepth++;
    for (const evaluateBranch of branches) {
      this.flow = this.flow.withFlags(initialFlags);
      evaluateBranch();
      this.flow = this.flow.withUncertainExit();
      flags |= this.flow.flags;
      if (!node.isOpen) this.#invalidateWrites(writeLogIndex);
    }
    this.branchDepth--;
    return this.addFlags(flags);
  }

  /**
   * Evaluate code that may run any number of times, only to find what it could change.
   * @param {IrNode} node
   * @param {NodeState | null} state
   * @param {() => unknown} action
   */
  scanForEffects(node, state, action) {
    const { isScanning } = this;
    this.isScanning = true;
    this.evaluateUndecided(node, state, action);
    this.isScanning = isScanning;
    return UNKNOWN;
  }

  /**
   * Evaluate code at whose end the jumps that match arrive.
   * @param {IrNode} node
   * @param {(jump: Jump) => boolean} isMatch
   * @param {() => unknown} action
   * @returns {{exit: Jump | null, hasPossibleJump: boolean}} The matching jumps.
   */
  evaluateJumpTarget(node, isMatch, action) {
    const outer = this.flow;
    const isGuarded = outer.possibleJumps.length > 0;
    if (isGuarded) {
      this.guardDepth++;
      this.flow = new Flow([], outer.exit, outer.flags);
    }
    action();
    if (isGuarded) this.guardDepth--;
    const { possibleJumps, exit, flags } = this.flow;
    if (!isGuarded && !exit && possibleJumps.length === 0) return NO_JUMPS;
    const arrived = possibleJumps.filter(isMatch);
    const matchingExit = exit && isMatch(exit) ? exit : null;
    this.flow = new Flow(outer.possibleJumps, matchingExit ? null : exit, flags)
      .withPossibleJumps(possibleJumps.filter((jump) => !isMatch(jump)));
    if (arrived.length > 0) {
      this.flow = this.flow.withUncertainExit();
      if (!node.isOpen) this.#invalidateWrites(arrived[0].writeLogIndex);
    }
    return { exit: matchingExit, hasPossibleJump: arrived.length > 0 };
  }

  /**
   * Evaluate one of the iterations or invocations of a body that was open when they began. Each update advances all of
   * them, so writes happen in another order than in the program, and only a new pass is exact.
   * @param {{node: IrNode, hasWrites: boolean}} repetition
   * @param {number} index
   * @param {boolean} isResumed
   * @param {() => unknown} action
   */
  evaluateRepetition(repetition, index, isResumed, action) {
    const { isExtrapolating, heap, pass } = this;
    const { writeCount } = heap;
    if (isResumed && repetition.hasWrites) pass.requestRestart();
    this.isExtrapolating ||= index > 0 && repetition.node.isOpen;
    const value = action();
    this.isExtrapolating = isExtrapolating;
    repetition.hasWrites ||= index > 0 && heap.writeCount > writeCount;
    if (isResumed && repetition.hasWrites) pass.requestRestart();
    return value;
  }

  /** @param {number} firstIndex */
  #invalidateWrites(firstIndex) {
    const { writeLog } = this;
    this.pass.stepCount += writeLog.length - firstIndex;
    for (let index = firstIndex; index < writeLog.length; index++) this.heap.invalidate(...writeLog[index]);
  }

  // Variables and properties

  /**
   * @param {string} name
   * @param {unknown} value
   */
  declareVariable(name, value, scope = this.scope) {
    scope.bindings.set(name, new Binding(value, this.heap));
  }

  /**
   * @param {IrNode} identifier
   * @param {unknown} value
   */
  assignVariable(identifier, value) {
    const binding = this.scope.findBinding(identifier.value, identifier);
    if (!binding) return;
    this.heap.writeBinding(binding, value);
    if (!this.isCertain) this.writeLog.push([binding, undefined]);
  }

  /**
   * @param {any} object
   * @param {any} key
   */
  getProperty(object, key) {
    if (object === null || object === undefined) return this.jump("throw");
    // A library's proxy, such as `motion`, can be read. The trap of one of the program's own is refused.
    const contents = isProxy(object) ? object : this.heap.getContents(object);
    if (contents === UNKNOWN || key === UNKNOWN || isObject(key)) return UNKNOWN;
    try {
      return contents instanceof Closure || contents instanceof Future ? UNKNOWN : contents[key];
    } catch {
      return this.blockReads(); // The program's own getter was refused.
    }
  }

  /**
   * @param {any} object
   * @param {any} key
   * @param {unknown} value
   */
  setProperty(object, key, value) {
    if (object === null || object === undefined) return void this.jump("throw");
    if (!isObject(object)) return;
    const isIndexOrLength = key === "length" || typeof key === "number";
    const extent = key === "length" ? value : key;
    if (key === UNKNOWN || isObject(key)) return this.heap.invalidate(object);
    const contents = this.modifyObject(object, key);
    if (contents === UNKNOWN) return;
    if (!Array.isArray(contents) || !isIndexOrLength) defineField(contents, key, value);
    else if (Number.isInteger(extent) && this.pass.reserveSteps(extent - contents.length)) contents[key] = value;
    else this.heap.invalidate(object);
  }

  /**
   * Return contents that the caller may modify, or UNKNOWN.
   * @param {object} object
   * @param {PropertyKey} [key] The only property that will change, if that is known.
   */
  modifyObject(object, key) {
    if (!this.isCertain) this.writeLog.push([object, key]);
    return this.heap.getWritableContents(object);
  }

  /** @param {unknown} value */
  takeSnapshot(value) {
    try {
      return this.heap.takeSnapshot(value, this.pass);
    } catch {
      return this.blockReads(); // The program's own getter was refused.
    }
  }
}

const NO_JUMPS = { exit: null, hasPossibleJump: false };
