// One prediction of the program, from the points at which it is suspended to the end of the source so far.
// A pass is valid until the program advances or a read returns. Until then, each update evaluates only the new source.

import { Map, Set } from "../platform/primordials.js";
import { ReadMatcher } from "../prefetch/read_matcher.js";
import { encode } from "../protocol/values.js";
import { CALL_RULES } from "./calls.js";
import { findDefaultExport } from "./candidates.js";
import { Evaluator } from "./evaluator.js";
import { EXPRESSION_RULES } from "./expressions.js";
import { AWAITS_USER, BLOCKED, NORMAL_FLOW } from "./flow.js";
import { Frame } from "./frame.js";
import { FUNCTION_RULES, invokeClosure } from "./functions.js";
import { Heap } from "./heap.js";
import { JSX_RULES } from "./jsx.js";
import { LOOP_RULES } from "./loops.js";
import { RealScope } from "./scope.js";
import { STATEMENT_RULES } from "./statements.js";
import { Closure, Future, PredictedElement, UNKNOWN } from "./values.js";

/** @import { PrefetchCache } from "../prefetch/cache.js" */
/** @import { PreviewCollector } from "../preview/collector.js" */
/** @import { Candidate } from "./candidates.js" */
/** @import { Rule } from "./evaluator.js" */
/** @import { Flow } from "./flow.js" */
/** @import { ResumePoint } from "./resume_point.js" */
/** @import { TopLevelScope } from "./scope.js" */

// An update's budget. Once it is spent, loops and calls are no longer followed.
const MIN_STEPS_PER_UPDATE = 100_000;
const STEPS_PER_NODE = 8;
const BRIEF_STEP_COUNT = 300;
const MAX_REFUSED_READS = 32;
// An argument that shows the current second or millisecond will differ when the program computes it.
const EXACT_TIME = /:\d\d:(?!00|59)\d\d|\d{10}/;

/** @type {Record<string, Rule>} */
const RULES = {
  ...EXPRESSION_RULES,
  ...FUNCTION_RULES,
  ...CALL_RULES,
  ...JSX_RULES,
  ...STATEMENT_RULES,
  ...LOOP_RULES,
};
const UNSUPPORTED_KINDS = ["opaque", "tagged template", "yield", "super", "import callee", "namespace declaration"];
for (const kind of UNSUPPORTED_KINDS) RULES[kind] = (evaluator) => evaluator.blockReads();
for (const kind of ["new.target", "private name", "catch", "finally", "else", "cases", "default", "for binding"]) {
  RULES[kind] = () => UNKNOWN;
}

/**
 * @typedef {object} PassInput
 * @property {ResumePoint} topLevelPoint
 * @property {ResumePoint[]} functionPoints
 * @property {boolean} isTopLevelBlocked The top-level statement is running code that cannot be followed.
 * @property {boolean} isAwaitingDeclaration It uses a name whose declaration has not arrived.
 * @property {boolean} isBrief It looks only a short way ahead.
 * @property {number} flags Those of flow.js that hold at every point.
 * @property {PrefetchCache | null} cache
 * @property {PreviewCollector | null} previews
 * @property {(heap: Heap) => TopLevelScope} createTopLevelScope
 * @property {(stepCount: number) => boolean} tryRestart Whether a new pass of that many steps is affordable.
 */

export class Pass {
  rules = RULES;
  heap = new Heap();
  stepCount = 0;
  stepLimit = 0;
  updateCount = 0;
  refusedReadCount = 0;
  hasReadClock = false;
  /** A new pass would be more exact. */
  needsRestart = false;
  /** A new pass follows this update at once, so no read starts in the rest of it. */
  isReplaced = false;
  /** The calls whose replies would change the prediction. @type {Set<{reply: unknown}>} */
  unansweredCalls = new Set();
  /** The function that is being predicted although nothing calls it yet. @type {Candidate | null} */
  currentCandidate = null;
  #input;
  #topLevel;
  #nodeCount = 0;
  #topLevelFlow = NORMAL_FLOW;
  /** @type {Map<Candidate, {evaluator: Evaluator, frame: Frame}>} */
  #candidateStates = new Map();

  /** @param {PassInput} input */
  constructor(input) {
    this.#input = input;
    this.previews = input.previews;
    this.topLevelScope = input.createTopLevelScope(this.heap);
    const reads = input.cache && new ReadMatcher(input.cache, null);
    this.#topLevel = this.#createEvaluator(input.topLevelPoint, new Frame(true, input.topLevelPoint), reads);
  }

  get isExhausted() {
    return this.stepCount > this.stepLimit;
  }

  /**
   * Charge for work that is not done node by node, or return false if it exceeds the budget.
   * @param {number} stepCount
   */
  reserveSteps(stepCount) {
    if (!(stepCount > 0)) return true;
    if (this.stepCount + stepCount > this.stepLimit && stepCount > 64) return false;
    this.stepCount += stepCount;
    return true;
  }

  /** @param {number} stepCount */
  resetBudget(stepCount) {
    this.stepLimit = this.stepCount + stepCount;
  }

  requestRestart() {
    if (this.updateCount === 0) return;
    this.needsRestart = true;
    this.isReplaced ||= this.#input.tryRestart(this.stepCount);
  }

  /** @param {string} name */
  handleFunctionDeclaration(name) {
    if (this.topLevelScope.missingNames.delete(name)) this.requestRestart();
  }

  /**
   * Return the prefetch for a call that the program will probably make, or null.
   * @param {Evaluator} evaluator
   * @param {any} tool
   * @param {unknown[]} args
   */
  requestRead(evaluator, tool, args) {
    if (this.isReplaced) return null;
    let payload;
    try {
      payload = encode(args);
    } catch {
      return (evaluator.blockReads(), null);
    }
    if (this.hasReadClock && EXACT_TIME.test(payload)) return null;
    const call = evaluator.reads?.findOrStart(tool, payload, !evaluator.isCertain, evaluator.isExtrapolating);
    if (call) return call;
    // There is no capacity, and any reply frees some. Reads further on may have started, and must still be matched.
    if (this.refusedReadCount++ === 0) {
      this.#input.cache?.getUnansweredCalls().forEach((unanswered) => this.unansweredCalls.add(unanswered));
    }
    if (this.refusedReadCount > MAX_REFUSED_READS && evaluator.isCertain) evaluator.blockReads();
    return null;
  }

  /** @param {Candidate[]} candidates */
  update(candidates) {
    if (this.needsRestart) this.requestRestart();
    if (this.isReplaced) return;
    const { nodeCount } = this.#input.topLevelPoint.program;
    this.resetBudget(
      this.updateCount === 0 && this.#input.isBrief
        ? BRIEF_STEP_COUNT
        : MIN_STEPS_PER_UPDATE + (nodeCount - this.#nodeCount) * STEPS_PER_NODE,
    );
    this.#nodeCount = nodeCount;
    if (this.updateCount === 0) this.#evaluateSuspendedFunctions();
    const evaluator = this.#topLevel;
    evaluator.flow = this.#topLevelFlow;
    evaluator.evaluate(this.#input.topLevelPoint.root);
    // A function that is called before its declaration is next, although that call cannot be followed.
    const { flow } = evaluator;
    const candidateFlow = this.#input.isAwaitingDeclaration ? NORMAL_FLOW.withFlags(this.#input.flags) : flow;
    for (const candidate of candidates) {
      if (!candidate.isView && !flow.exit) this.#evaluateCandidate(candidate, candidateFlow);
    }
    this.previews?.addCandidates(candidates, this, flow);
    this.updateCount++;
  }

  /** Code that awaits an async function continues only if that function has nothing but reads left. */
  #evaluateSuspendedFunctions() {
    const { topLevelPoint, functionPoints, isTopLevelBlocked, flags } = this.#input;
    let outerFlags = flags;
    const innerPoints = functionPoints.filter((point) => point.isAwaitingTool);
    for (const point of [...innerPoints, ...functionPoints.filter((point) => !point.isAwaitingTool)]) {
      if (this.isExhausted) outerFlags |= BLOCKED;
      if (this.isExhausted) break;
      const frame = new Frame(false, point);
      const evaluator = this.#createEvaluator(point, frame, this.#topLevel.reads);
      evaluator.addFlags(point.isAwaitingTool ? flags : outerFlags);
      const future = this.#invokeRoot(evaluator, new Closure(point.root, evaluator.scope), frame);
      if (evaluator.flow.flags & ~AWAITS_USER || future.rejection !== "no") outerFlags |= BLOCKED;
      outerFlags |= evaluator.flow.flags & AWAITS_USER;
    }
    const isIndependent = topLevelPoint.isAwaitingTool || !topLevelPoint.promise;
    this.#topLevelFlow = NORMAL_FLOW.withFlags(
      (isIndependent ? flags : outerFlags) | (isTopLevelBlocked ? BLOCKED : 0),
    );
  }

  /**
   * Its writes go to a heap of its own, since it may never be called.
   * @param {Candidate} candidate
   * @param {Flow} flow
   */
  #evaluateCandidate(candidate, flow) {
    const { cache } = this.#input;
    let state = this.#candidateStates.get(candidate);
    if (!state) {
      const reads = cache && new ReadMatcher(cache, candidate);
      const evaluator = new Evaluator(this, new Heap(this.heap), this.topLevelScope, new Frame(), reads);
      this.#candidateStates.set(candidate, state = { evaluator, frame: new Frame(true) });
    }
    const { evaluator, frame } = state;
    const closure = new Closure(candidate.value, this.topLevelScope);
    evaluator.flow = flow;
    this.currentCandidate = candidate;
    this.#invokeRoot(evaluator, closure, frame);
    this.currentCandidate = null;
  }

  /**
   * The element that a default export returns is mounted.
   * @param {Evaluator} evaluator
   * @param {Closure} closure
   * @param {Frame} frame
   */
  #invokeRoot(evaluator, closure, frame) {
    const statement = this.previews && findDefaultExport(closure.node);
    frame.isViewRoot = Boolean(statement);
    const result = invokeClosure(evaluator, closure, UNKNOWN, [], frame);
    const view = result instanceof Future ? result.value : result;
    if (statement && view instanceof PredictedElement) this.previews?.addView("mount", evaluator, statement, view);
    return result;
  }

  /** @param {string} name */
  readTopLevelVariable(name) {
    const binding = this.topLevelScope.findBinding(name);
    return binding ? this.heap.readBinding(binding) : UNKNOWN;
  }

  /**
   * @param {ResumePoint} point
   * @param {Frame} frame
   * @param {ReadMatcher | null} reads
   */
  #createEvaluator(point, frame, reads) {
    return new Evaluator(this, this.heap, new RealScope(this.topLevelScope, point, this.heap), frame, reads);
  }
}
