// Top-level declarations that will probably run although nothing calls them yet: `async function main() {`, and
// components that need no props.

import { Set } from "../platform/primordials.js";

/** @import { IrNode, IrProgram } from "./ir.js" */

// Each pass evaluates all of them again.
const MAX_CANDIDATE_COUNT = 8;
const COMPONENT_NAME = /^(?:[A-Z]|default$)/;

export class Candidate {
  /** A later statement mentions it, so the prediction of that statement covers it. */
  isReferenced = false;
  /** Its reads were discarded, and starting them again would probably waste them again. */
  isAbandoned = false;

  /**
   * @param {IrNode} statement
   * @param {string} name
   * @param {IrNode} value Its function or element.
   * @param {boolean} isView
   */
  constructor(statement, name, value, isView) {
    this.value = value;
    this.statement = statement;
    this.name = name;
    this.isView = isView;
  }
}

/**
 * Return the name and the value that a top-level statement defines, if it defines just one.
 * @param {IrNode} statement
 */
function getDefinition({ kind, children: [declaration] }) {
  if (kind !== "declaration statement" || !declaration) return undefined;
  const definition = declaration.kind === "variable declaration" ? declaration.children[0] : declaration;
  const [identifier, operand] = definition?.children ?? [];
  if (identifier?.kind !== "identifier" || !operand) return undefined;
  const value = operand.stripParentheses();
  // As in `memo(() => ...)`.
  const wrapped = value.kind === "call" && COMPONENT_NAME.test(identifier.value) ? value.children[1] : undefined;
  return { name: identifier.value, value: wrapped?.kind === "function" ? wrapped : value };
}

/**
 * Return the statement `export default async function ...` of which `node` is the function, if it is that.
 * @param {IrNode} node
 */
export function findDefaultExport(node) {
  let statement = node;
  while (statement.parent && statement.parent.kind !== "program") statement = statement.parent;
  return statement.value?.isDefaultExport && getDefinition(statement)?.value === node ? statement : undefined;
}

/** @param {IrNode} parameter */
const isOptional = ({ kind }) => kind === "assignment" || kind === "spread";

/** @param {IrNode} parameter */
function hasOnlyOptionalProps(parameter) {
  if (parameter.kind !== "object") return isOptional(parameter);
  return parameter.children.every(({ kind, children }) => kind === "property" && isOptional(children[1]));
}

export class CandidateList {
  /** Those that are complete, oldest first. @type {Candidate[]} */
  #candidates = [];
  /** @type {Candidate | null} */
  #openCandidate = null;
  /** Names that complete statements mention, inside the functions that they define and elsewhere. */
  #namesInFunctions = new Set();
  #namesInStatements = new Set();
  #hasViews;

  /** @param {boolean} hasViews */
  constructor(hasViews) {
    this.#hasViews = hasViews;
  }

  /** @param {IrNode} statement A top-level statement that has just been completed. */
  handleCompleteStatement(statement) {
    const { referencedNames } = statement.program;
    for (const earlier of this.#candidates) earlier.isReferenced ||= referencedNames.has(earlier.name);
    const candidate = this.#getCandidate(statement);
    // After `await main();` the program itself calls `main` as soon as it is complete.
    if (candidate) candidate.isReferenced = this.#namesInStatements.has(candidate.name);
    if (candidate && !candidate.isReferenced) {
      this.#candidates = [...this.#candidates.slice(1 - MAX_CANDIDATE_COUNT), candidate];
    }
    const names = getDefinition(statement)?.value.kind === "function"
      ? this.#namesInFunctions
      : this.#namesInStatements;
    referencedNames.forEach((name) => names.add(name));
  }

  /**
   * Return the candidates in source order, including the statement that is being written.
   * @param {IrProgram} program
   */
  getCandidates(program) {
    const statement = program.root.children.at(-1);
    const candidate = statement?.isOpen ? this.#getCandidate(statement) : null;
    return candidate ? [...this.#candidates, candidate] : this.#candidates;
  }

  /** @param {IrNode} statement */
  #getCandidate(statement) {
    if (this.#openCandidate?.statement === statement) return this.#openCandidate;
    const { name, value } = getDefinition(statement) ?? {};
    if (!name || !value) return null;
    const isElement = value.kind === "jsx element";
    if (!isElement && (value.kind !== "function" || value.value.isGenerator)) return null;
    const isView = isElement || (this.#hasViews && COMPONENT_NAME.test(name) && !value.value.isAsync);
    const parameters = isElement ? [] : value.children.slice(0, value.value.parameterCount);
    if (!isElement && parameters.length < value.value.parameterCount) return null;
    if (isElement && value.children.length <= 2) return null;
    // A default export is mounted without props, whatever its parameters are.
    const isMounted = isView && statement.value.isDefaultExport;
    if (!isMounted && !parameters.every(isView ? hasOnlyOptionalProps : isOptional)) return null;
    // A component that an earlier one uses is previewed as a part of that one.
    if (isView && this.#namesInFunctions.has(name) && !this.#namesInStatements.has(name)) return null;
    return this.#openCandidate = new Candidate(statement, name, value, isView);
  }
}
