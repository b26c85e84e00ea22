// Chooses which predicted view to show, and hands it to the UI extension at most once for each frame.

import { now } from "../platform/primordials.js";
import { PreviewCollector } from "./collector.js";
import { createModels } from "./react_models.js";
import { PreviewRenderer } from "./renderer.js";

/** @import { IrProgram } from "../prediction/ir.js" */
/** @import { Pass } from "../prediction/pass.js" */
/** @import { PredictedView } from "./collector.js" */

const FRAME_INTERVAL_MS = 25;

export class PreviewPresenter {
  /** The prediction has changed since the last frame. */
  isOutdated = false;
  #ui;
  #runGuarded;
  /** @type {ReturnType<typeof createModels> | null} */
  #models = null;
  /** @type {PreviewRenderer | null} */
  #renderer = null;
  /** @type {unknown} */
  #shownNode = null;
  #shownTime = -Infinity;
  #mountCount;
  /** What was complete before the last real `mount` is shown for real, or was passed over. */
  #mountSequenceNumber = 0;

  /**
   * @param {any} ui The UI extension.
   * @param {(action: () => any) => any} runGuarded Calls an action in which no guest code can run.
   */
  constructor(ui, runGuarded) {
    this.#ui = ui;
    this.#runGuarded = runGuarded;
    this.#mountCount = ui.mountCount;
  }

  isAwaitingUser() {
    return this.#ui.isAwaitingUser();
  }

  createCollector() {
    return new PreviewCollector(this.#models ??= createModels(this.#ui.globals));
  }

  /**
   * Call this before more source is added.
   * @param {IrProgram} program
   */
  checkMounts(program) {
    if (this.#mountCount === this.#ui.mountCount) return;
    this.#mountCount = this.#ui.mountCount;
    this.#mountSequenceNumber = program.nodeCount;
  }

  /**
   * Whether JSX has been streamed since the last real `mount`. A source that arrives whole is not previewed.
   * @param {IrProgram} program
   */
  hasUnmountedSource(program) {
    return program.hasOpenCode && program.lastJsxSequenceNumber > this.#mountSequenceNumber;
  }

  get isShowing() {
    return this.#shownNode !== null;
  }

  /** Milliseconds until the next frame may be shown. */
  get frameDelay() {
    return this.#shownTime + FRAME_INTERVAL_MS - now();
  }

  /**
   * @param {Pass} pass
   * @param {IrProgram} program
   */
  renderFrame(pass, program) {
    return this.#renderLatestView(pass, program) ?? { kind: "", node: null };
  }

  /** @param {{kind: string, node: unknown}} frame */
  showFrame({ kind, node }) {
    this.isOutdated = false;
    if (node === this.#shownNode) return;
    this.#shownNode = node;
    this.#shownTime = now();
    this.#ui.showPreviews(node === null ? [] : [{ kind, children: [node] }]);
  }

  /**
   * A later view replaces an earlier one only once it has content, so that the page is never blank in between.
   * @param {Pass} pass
   * @param {IrProgram} program
   */
  #renderLatestView(pass, program) {
    if (!pass.previews) return undefined;
    if (this.#renderer?.pass !== pass) this.#renderer = new PreviewRenderer(pass, this.#runGuarded);
    /** @type {(view: PredictedView) => number} */
    const getOrder = ({ node }) => (node.isOpen ? program.nodeCount + 1 : node.sequenceNumber);
    const views = [...pass.previews.views.values()].filter((view) => this.#isCurrent(view, program));
    let emptyView;
    for (const view of views.sort((first, second) => getOrder(second) - getOrder(first))) {
      const { node, hasContent } = this.#renderer.renderView(view);
      if (hasContent) return { kind: view.kind, node };
      if (node !== null) emptyView ??= { kind: view.kind, node };
    }
    return emptyView;
  }

  /**
   * @param {PredictedView} view
   * @param {IrProgram} program
   */
  #isCurrent({ node, owner }, program) {
    // A function such as `showError` is previewed until the next statement has ended without calling it.
    const nextStatement = owner && program.root.children[owner.statement.index + 1];
    if (nextStatement?.isFinal && owner?.name !== "main" && !owner?.statement.value.isDefaultExport) return false;
    return node.isOpen || node.sequenceNumber > this.#mountSequenceNumber;
  }
}
