// Keeps the prediction of one run up to date: decides when to continue the current pass, and when to start a new one.

import { List } from "../platform/primordials.js";
import { PrefetchCache } from "../prefetch/cache.js";
import { CandidateList } from "./candidates.js";
import { AWAITS_USER, BLOCKED } from "./flow.js";
import { IrProgram } from "./ir.js";
import { Pass } from "./pass.js";
import { ResumePoint } from "./resume_point.js";
import { TopLevelScope } from "./scope.js";
import { SuspensionList } from "./suspensions.js";

/** @import { PreviewPresenter } from "../preview/presenter.js" */
/** @import { Run } from "../run/run.js" */
/** @import { Worker } from "../run/worker.js" */
/** @import { ToolCall } from "../tools/call_table.js" */

// A pass is repeated only for exactness if that is cheap, or paid for by the source that has arrived since the last
// repetition. So the total cost stays linear in the source.
const FREE_RESTART_STEPS = 2000;
const RESTART_STEPS_PER_NODE = 16;
const MAX_UNPRODUCTIVE_PASSES = 8;
const NO_SOURCE_WAIT = { node: null, index: 0 };

export class Predictor {
  suspensions = new SuspensionList();
  /** @type {Pass | null} */
  pass = null;
  isDisabled = false;
  /** The calls of the program that needed the user's approval. @type {ToolCall[]} */
  approvalCalls = new List();
  #run;
  #worker;
  #candidates;
  #presenter;
  #passInputs = "";
  #updatedNodeCount = 0;
  #paidNodeCount = 0;
  /** How many passes in a row have started no read, with no new source in between. */
  #unproductivePassCount = 0;

  /**
   * @param {Worker} worker
   * @param {Run} run
   * @param {PreviewPresenter | null} presenter
   */
  constructor(worker, run, presenter) {
    this.#worker = worker;
    this.#run = run;
    this.#presenter = presenter;
    this.#candidates = new CandidateList(Boolean(worker.options.ui));
    this.program = new IrProgram((statement) => this.#candidates.handleCompleteStatement(statement));
    const hasPrefetch = worker.context.hasPrefetchTool && worker.options.maxPrefetch !== 0;
    this.cache = hasPrefetch ? new PrefetchCache(run.calls, worker.options) : null;
  }

  /** Whether `update` has anything to do. */
  get isOutdated() {
    const presenter = this.#presenter;
    presenter?.checkMounts(this.program);
    const hasPreviews = presenter?.hasUnmountedSource(this.program);
    if (this.isDisabled || !(this.cache || hasPreviews || presenter?.isShowing)) return false;
    return presenter?.isOutdated || this.#isPassOutdated();
  }

  /** Start the reads that have become likely. Returns the next frame of the preview, if one is due. */
  update() {
    const presenter = this.#presenter;
    if (this.#isPassOutdated()) {
      this.#updatePass();
      if (presenter) presenter.isOutdated = Boolean(this.pass?.previews) || presenter.isShowing;
    }
    if (!presenter?.isOutdated || presenter.frameDelay > 0 || !this.pass) return undefined;
    const frame = presenter.renderFrame(this.pass, this.program);
    if (!this.pass.isReplaced) return frame;
    this.#updatePass();
    return presenter.renderFrame(this.pass, this.program);
  }

  #isPassOutdated() {
    return this.#updatedNodeCount !== this.program.nodeCount || this.#isPassInvalid();
  }

  #updatePass() {
    this.program.closeFinishedStatements();
    if (this.#updatedNodeCount !== this.program.nodeCount) this.#unproductivePassCount = 0;
    this.#updatedNodeCount = this.program.nodeCount;
    const isStreaming = this.#run.program.sourceStatus === "streaming";
    const candidates = this.#candidates.getCandidates(this.program)
      .filter((candidate) => candidate.isView || (isStreaming && !candidate.isReferenced));
    if (this.#isPassInvalid()) this.pass = null;
    this.pass?.update(candidates);
    if (this.pass && !this.pass.isReplaced) return;
    this.#passInputs = this.#describeInputs();
    const predict = () => (this.pass = this.#createPass()).update(candidates);
    if (!this.cache) return predict();
    const { startedCount } = this.cache;
    if (this.#isBackingOff()) predict();
    else if (this.cache.findStaleReads(predict) && this.pass?.refusedReadCount) predict();
    const isUnproductive = this.cache.startedCount === startedCount && !this.pass?.refusedReadCount &&
      !this.pass?.previews;
    this.#unproductivePassCount = isUnproductive ? this.#unproductivePassCount + 1 : 0;
  }

  /** In a long chain of dependent calls no pass starts anything, so a full pass follows ever more rarely. */
  #isBackingOff() {
    const count = this.#unproductivePassCount;
    return count > MAX_UNPRODUCTIVE_PASSES && !Number.isInteger(Math.log2(count));
  }

  #isPassInvalid() {
    if (!this.pass || this.#passInputs !== this.#describeInputs()) return true;
    let hasReply = false;
    this.pass.unansweredCalls.forEach((call) => hasReply ||= Boolean(call.reply));
    return hasReply;
  }

  #describeInputs() {
    const { progressCount, program } = this.#run;
    const { node, index } = program.sourceWait ?? NO_SOURCE_WAIT;
    return `${progressCount} ${node?.instruction.start} ${index} ${this.#presenter?.hasUnmountedSource(this.program)}`;
  }

  #createPass() {
    const run = this.#run;
    const points = this.#getSuspendedPoints();
    const topLevelPoint = points.find((point) => point.root === this.program.root) ?? this.#getSourcePoint();
    const mayHaveEffect = run.calls.pendingWriteCount > 0 || run.timers.hasAny || run.calls.dependsOnUnterminated;
    const isAwaitingUser = this.approvalCalls.some((call) => !call.isRemoved) || this.#presenter?.isAwaitingUser();
    return new Pass({
      topLevelPoint: topLevelPoint ?? this.#getPointAfterCurrentStatement(),
      isTopLevelBlocked: !topLevelPoint,
      isAwaitingDeclaration: !topLevelPoint && !run.program.sourceWait && run.calls.pendingCount === 0 &&
        !run.driver.isFinished,
      functionPoints: points.filter((point) => point.root.kind === "function"),
      flags: (mayHaveEffect || !this.cache ? BLOCKED : 0) | (isAwaitingUser ? AWAITS_USER | BLOCKED : 0),
      isBrief: this.#isBackingOff(),
      cache: this.cache,
      previews: this.#presenter?.hasUnmountedSource(this.program) ? this.#presenter.createCollector() : null,
      createTopLevelScope: (heap) => new TopLevelScope(this.#worker.topScope, run.program, heap),
      tryRestart: (stepCount) => this.#tryRestart(stepCount),
    });
  }

  /** @param {number} stepCount */
  #tryRestart(stepCount) {
    const { nodeCount } = this.program;
    if (stepCount > FREE_RESTART_STEPS + (nodeCount - this.#paidNodeCount) * RESTART_STEPS_PER_NODE) return false;
    this.#paidNodeCount = nodeCount;
    return true;
  }

  #getSuspendedPoints() {
    return this.suspensions.getPending().flatMap((suspension) => {
      const { activation, offset } = suspension;
      const node = activation.node.prediction?.program.awaits.get(offset);
      return node ? [new ResumePoint(node, 0, activation.scope, suspension)] : [];
    });
  }

  /** Return the point at which the interpreter waits for the next statement, if it does. */
  #getSourcePoint() {
    const { program } = this.#run;
    const { node, index } = program.sourceWait ?? NO_SOURCE_WAIT;
    // In a `switch` the interpreter may be either running statements or skipping them.
    if (!node || index === Infinity || node.kind === "switch") return undefined;
    const irNode = node.prediction ?? this.program.root;
    return new ResumePoint(irNode, irNode.headerLength + index, node.childScope);
  }

  #getPointAfterCurrentStatement() {
    const { root } = this.program;
    const { driver, program } = this.#run;
    // An entry function runs after the last statement, and has no node.
    let node = driver.isFinished ? null : program.activation?.node.prediction;
    while (node && node.parent !== root) node = node.parent;
    return new ResumePoint(root, node ? node.index + 1 : Infinity, null);
  }
}
