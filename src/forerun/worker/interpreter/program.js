// One run's source as it arrives from the compiler (protocol/instructions.py): a tree of statement nodes.

import { forEach, List, Map, parse, withoutPrototype } from "../platform/primordials.js";
import { CompileError, compileUnit } from "../runtime/compile.js";
import { Activation } from "./activation.js";
import { resolvedBindings, Scope } from "./bindings.js";
import { Declarations } from "./declarations.js";

/** @import { Run } from "../run/run.js" */

/** @typedef {"unit" | "init" | "test" | "iterable" | "bind" | "remainingIterations"} UnitName */
/** @typedef {"streaming" | "complete" | "failed"} SourceStatus */

/** @type {UnitName[]} */
const UNIT_NAMES = ["unit", "init", "test", "iterable", "bind", "remainingIterations"];
const NO_CHILDREN = new List();
const KINDS_WITH_SCOPE = withoutPrototype({
  "block": true,
  "for": true,
  "for of": true,
  "for in": true,
  "for await": true,
  "cases": true,
  "catch": true,
});

/** A statement or a clause. An open compound statement gains `children` until it is closed. */
export class StatementNode {
  /** @type {Record<UnitName, any>} Each takes an Activation, and returns the async function to call. */
  functions = {
    unit: null,
    init: null,
    test: null,
    iterable: null,
    bind: null,
    remainingIterations: null,
  };
  /** @type {StatementNode | null} For a loop, the node that runs the iterations after the first. */
  remainder = null;
  /** @type {{items: unknown, index: number, remainingItems: unknown} | null} For a `for...of` loop in its first iteration. */
  iterationState = null;
  /** @type {any} Belongs to the prediction extension. */
  prediction = null;

  /**
   * @param {Program} program
   * @param {any} instruction
   * @param {StatementNode | null} parent
   * @param {Scope} outerScope
   */
  constructor(program, instruction, parent, outerScope) {
    this.program = program;
    this.instruction = instruction;
    /** @type {string} */
    this.kind = instruction.kind ?? "remainder";
    /** @type {number} 0 while it is open. */
    this.end = instruction.end ?? 0;
    this.isOpen = instruction.op === "open";
    /** @type {StatementNode[]} */
    this.children = this.isOpen ? new List() : NO_CHILDREN;
    this.parent = parent;
    this.outerScope = outerScope;
    this.scope = this.kind in KINDS_WITH_SCOPE ? new Scope(outerScope, instruction.names) : outerScope;
    /** The scope of the children that arrive next. */
    this.childScope = this.scope;
  }
}

export class Program {
  /** @type {SourceStatus} */
  sourceStatus = "streaming";
  isFinished = false;
  /** @type {Activation | null} The unit that is running, or that ran last. */
  activation = null;
  /** @type {import("./completion.js").SourceWait | null} Set while the top level is blocked until more source arrives. */
  sourceWait = null;
  /** @type {StatementNode[]} Functions that the source may mean as its entry point. */
  entryNodes = new List();
  /** @type {Map<number, unknown>} The strings object of each tagged template, by offset. */
  templateStrings = new Map();
  #run;

  /**
   * @param {Run} run
   * @param {Scope} topScope
   */
  constructor(run, topScope) {
    this.#run = run;
    this.id = run.id;
    this.declarations = new Declarations(run, this);
    this.root = new StatementNode(this, withoutPrototype({ op: "open", kind: "program" }), null, topScope);
    /** The innermost open compound statement. */
    this.openNode = this.root;
    topScope.resources = null;
    topScope.resolvedNames.clear();
    resolvedBindings.invalidateAll();
  }

  /** The source offset of the statement that is running, or that ran last. */
  get offset() {
    return this.activation?.node.instruction.start ?? 0;
  }

  /**
   * @param {string} payload Instructions as comma-separated JSON.
   * @param {SourceStatus} status
   */
  addInstructions(payload, status) {
    if (this.sourceStatus !== "streaming") return;
    try {
      forEach(parse(`[${payload}]`), (instruction) => this.#addInstruction(withoutPrototype(instruction)));
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      const { message, location: { line, column } } = error;
      this.sourceStatus = "failed";
      if (error.isTooDeep) this.#run.stopWith(["LimitExceeded", message, line]);
      else this.#run.send(["SourceInvalid", message, line, column]);
      return;
    }
    this.sourceStatus = status;
    if (status !== "complete") return;
    this.root.isOpen = false;
    this.#run.send(["SourceValidated"]);
  }

  /** @param {boolean} wasStopped */
  finish(wasStopped) {
    this.isFinished = true;
    this.declarations.finish(wasStopped);
    resolvedBindings.invalidateAll();
    // A variable that outlives the run references its program, which must not in turn retain its blocks' variables.
    this.root.children.length = 0;
    this.openNode = this.root;
    this.root.prediction = this.activation = null;
  }

  /** @param {any} instruction */
  #addInstruction(instruction) {
    const parent = this.openNode;
    switch (instruction.op) {
      case "declare": {
        const scope = instruction.scope === -1 ? this.root.scope : parent.childScope;
        const createFunction = instruction.unit ? () => this.#createFunction(instruction, scope) : null;
        return this.declarations.declare(instruction, scope, createFunction);
      }
      case "statement":
      case "open":
      case "clause": {
        const node = this.#createNode(instruction, instruction.kind === "finally" ? parent.scope : parent.childScope);
        if (node.isOpen) this.openNode = node;
        else parent.childScope = node.scope;
        parent.children.push(node);
        return this.declarations.attachVariables(node);
      }
      case "close":
        if (instruction.remainingIterations) parent.remainder = this.#createNode(instruction, parent.outerScope);
        parent.end = instruction.end;
        parent.isOpen = false;
        this.openNode = parent.parent ?? parent;
        return;
      case "entry":
        return void this.entryNodes.push(this.#createNode(instruction, parent.scope));
      case "validate":
        return void compileUnit(instruction.unit, this.id);
      default:
        this.#run.hooks.call("onInstruction", instruction, this);
    }
  }

  /**
   * @param {any} instruction
   * @param {Scope} scope
   */
  #createNode(instruction, scope) {
    const node = new StatementNode(this, instruction, this.openNode, scope);
    for (let index = 0; index < UNIT_NAMES.length; index++) {
      const unit = instruction[UNIT_NAMES[index]];
      if (unit) node.functions[UNIT_NAMES[index]] = compileUnit(unit, this.id);
    }
    if (instruction.op !== "entry") this.#run.hooks.call("onStatementNode", node);
    return node;
  }

  /**
   * A function exists as soon as its declaration is complete, wherever the program is.
   * @param {any} instruction
   * @param {Scope} scope
   */
  #createFunction({ unit }, scope) {
    const { children } = this.openNode;
    const node = children[children.length - 1];
    node.instruction.unit = unit;
    node.functions.unit = compileUnit(unit, this.id);
    /** @type {unknown} */
    let value;
    new Activation(node, "unit", scope).start((_, fn) => value = fn);
    this.#run.needsRender = true; // a view may be waiting for this component
    return { node, value };
  }
}
