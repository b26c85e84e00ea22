// The program's syntax tree, including the statement that is still being written.
// compiler/prediction_ir.py describes the encoding, and syntax/node_kinds.py the children of each kind.

import { List, Map, Set } from "../platform/primordials.js";
import { addFunctionNode } from "./function_index.js";

export class IrNode {
  /** @type {IrNode[]} */
  children = new List();
  /** @type {IrNode | null} */
  parent = null;
  index = 0;
  /** The program's `nodeCount` when the node last changed, which orders nodes by arrival. */
  sequenceNumber = 0;
  /** More children may arrive. */
  isOpen = false;
  /** It is complete, but a suffix such as `.length` may still make it the child of another node. */
  isProvisional = false;
  /** It was visible before its parent was complete, so a frame may hold its partial or final result. */
  isStreamed = false;
  /** For an identifier, `scope:name`, which is how a scope accessor knows the variable. */
  variableKey = "";
  /** For a compound statement that runs while it is open, the interpreter's node. @type {any} */
  statement = null;
  /** For such a statement, how many of its children belong to its header. */
  headerLength = 0;

  /**
   * @param {string} kind
   * @param {any} value
   * @param {IrProgram} program
   */
  constructor(kind, value, program) {
    this.kind = kind;
    this.value = value;
    this.program = program;
  }

  get isFinal() {
    return !this.isOpen && !this.isProvisional;
  }

  /** @param {IrNode} child */
  appendChild(child) {
    this.removePendingChild();
    child.parent = this;
    child.index = this.children.push(child) - 1;
  }

  removePendingChild() {
    if (this.children.at(-1)?.isFinal === false) this.children.pop();
  }

  /** @returns {IrNode} */
  stripParentheses() {
    return this.kind === "parenthesized" && this.children.length ? this.children[0].stripParentheses() : this;
  }
}

/** The tree of one run. */
export class IrProgram {
  root = new IrNode("program", null, this);
  /** Each `await`, by source offset. @type {Map<number, IrNode>} */
  awaits = new Map();
  /** The top-level names that the current top-level statement mentions. @type {Set<string>} */
  referencedNames = new Set();
  nodeCount = 0;
  lastJsxSequenceNumber = 0;
  hasOpenCode = false;
  /** The compound statements that are open, outermost first. @type {IrNode[]} */
  #openStatements = new List();
  /** The open nodes of the statement that is being written. @type {IrNode[]} */
  #openNodes = new List();
  /** @type {Map<number, IrNode>} */
  #nodesById = new Map();
  /** @type {((statement: IrNode) => void) | null} */
  #onStatementComplete;

  /** @param {(statement: IrNode) => void} onStatementComplete Called for top-level statements. */
  constructor(onStatementComplete) {
    this.#onStatementComplete = onStatementComplete;
    this.root.isOpen = this.root.isStreamed = true;
    this.#openStatements.push(this.root);
  }

  /** The innermost compound statement that is open, else the root. */
  get openStatement() {
    return this.#openStatements[this.#openStatements.length - 1];
  }

  /**
   * Add a statement or clause that the interpreter has received.
   * @param {any} statement
   * @returns {IrNode}
   */
  addStatement(statement) {
    const { ir, op, isUnterminated } = statement.instruction;
    if (op === "close") {
      const loop = statement.parent.prediction;
      this.nodeCount++;
      if (ir) loop.appendChild(this.#decodeNode(isUnterminated ? ["opaque", null, 0] : ir));
      return loop;
    }
    this.closeFinishedStatements();
    this.openStatement.removePendingChild();
    const node = this.#decodeNode(isUnterminated || !ir ? ["opaque", null, 0] : ir);
    this.openStatement.appendChild(node);
    node.isStreamed = true;
    node.isOpen = op === "open";
    if (node.isOpen) {
      node.statement = statement;
      node.headerLength = node.children.length;
      node.children.forEach((child) => child.isStreamed = true);
      this.#openStatements.push(node);
    } else if (node.parent === this.root) this.#completeStatement(node);
    return node;
  }

  closeFinishedStatements() {
    while (this.openStatement.statement?.isOpen === false) {
      const node = /** @type {IrNode} */ (this.#openStatements.pop());
      node.removePendingChild();
      node.isOpen = false;
      node.sequenceNumber = ++this.nodeCount;
      if (node.parent === this.root) this.#completeStatement(node);
    }
  }

  /** @param {any[][]} events */
  applyOpenCode(events) {
    this.hasOpenCode = true;
    this.closeFinishedStatements();
    const openNodes = this.#openNodes;
    for (const [type, argument] of events) {
      this.nodeCount++;
      const top = openNodes.at(-1) ?? this.openStatement;
      if (type === "text") top.value += argument;
      else if (type === "close") this.#closeNode(argument);
      else if (type === "discard") {
        this.openStatement.removePendingChild();
        this.#nodesById.clear();
        openNodes.length = 0;
      } else {
        top.removePendingChild();
        const node = this.#decodeNode(argument);
        top.appendChild(node);
        node.isStreamed = true;
        node.isProvisional = type === "provisional";
        node.isOpen = type === "open";
        if (node.isOpen) openNodes.push(node);
      }
    }
  }

  /** A function that outlives the run keeps its own nodes, but not the other statements. */
  release() {
    this.root.children.length = this.#openNodes.length = 0;
    this.#nodesById.clear();
    this.#onStatementComplete = null;
  }

  /** @param {any[]} encoded */
  #closeNode(encoded) {
    this.#openNodes.pop();
    this.#decodeNode(encoded).isProvisional = true;
  }

  /**
   * @param {string | any[]} encoded
   * @returns {IrNode}
   */
  #decodeNode(encoded) {
    this.nodeCount++;
    if (typeof encoded === "string") return this.#decodeIdentifier(encoded);
    const { 0: kind, 1: value, 2: id } = encoded;
    let node = id ? this.#nodesById.get(id) : undefined;
    if (node) {
      node.removePendingChild();
      node.kind = kind;
      node.value = value;
      node.isOpen = node.isProvisional = false;
    } else node = new IrNode(kind, value, this);
    if (id) this.#nodesById.set(id, node);
    for (let index = 3; index < encoded.length; index++) node.appendChild(this.#decodeNode(encoded[index]));
    // A provisional `a[b]` may become a callee or a target, whose parts are then read separately.
    if (id && kind === "member") node.children.forEach((child) => child.isStreamed = true);
    node.sequenceNumber = this.nodeCount;
    if (kind === "jsx element" || kind === "jsx text") this.lastJsxSequenceNumber = this.nodeCount;
    // A frame that is entered again must not evaluate a body again, even if the body arrived whole.
    else if (kind === "function body" || kind === "expression body") node.isStreamed = true;
    else if (kind === "await") this.awaits.set(value, node);
    else if (kind === "function" && value.key) addFunctionNode(node);
    return node;
  }

  /** @param {string} variableKey */
  #decodeIdentifier(variableKey) {
    const node = new IrNode("identifier", variableKey.slice(variableKey.indexOf(":") + 1), this);
    node.variableKey = variableKey;
    if (isTopLevelName(node)) this.referencedNames.add(node.value);
    return node;
  }

  /** @param {IrNode} statement */
  #completeStatement(statement) {
    this.#onStatementComplete?.(statement);
    this.referencedNames = new Set();
  }
}

/**
 * Whether no block or function had declared the identifier's name when the identifier was encoded.
 * @param {IrNode} identifier
 */
export const isTopLevelName = (identifier) => identifier.variableKey.startsWith("-1:");
