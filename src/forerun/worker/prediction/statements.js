// The rules for declarations and for statements other than loops.

import { evaluateIfPresent } from "./expressions.js";
import { isThrow, isUnlabeledBreak } from "./flow.js";
import { bindTarget } from "./patterns.js";
import { Scope } from "./scope.js";
import { Closure, PredictedElement, UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { Jump } from "./flow.js" */
/** @import { NodeState } from "./frame.js" */
/** @import { IrNode } from "./ir.js" */

const SWITCH_CLAUSES = ["subject", "cases", "case", "default"];

/**
 * @param {Evaluator} evaluator
 * @param {NodeState | null} state
 * @param {() => unknown} action
 */
export function evaluateInBlockScope(evaluator, state, action) {
  const { scope } = evaluator;
  evaluator.scope = state?.scope ?? new Scope(scope);
  if (state) state.scope = evaluator.scope;
  action();
  evaluator.scope = scope;
}

/**
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {NodeState | null} state
 * @param {number} firstIndex
 */
function evaluateStatements(evaluator, node, state, firstIndex) {
  /** @param {IrNode} child */
  const evaluateStatement = (child) => {
    if (evaluator.isStopped) return false;
    if (!SWITCH_CLAUSES.includes(child.kind)) evaluator.evaluate(child);
  };
  const pendingChild = evaluator.visitFinalChildren(node, state, firstIndex, evaluateStatement);
  if (pendingChild) evaluateStatement(pendingChild);
}

/** @type {Rule} */
function evaluateBody(evaluator, node, state) {
  // The interpreter installs top-level functions as they arrive, so those need no hoisting here.
  if (node.kind !== "program" && (state?.cursor ?? null) === null) {
    for (const { children: [declaration] } of node.children) {
      if (declaration?.kind !== "function declaration" || declaration.isOpen) continue;
      const [identifier, functionNode] = declaration.children;
      evaluator.declareVariable(identifier.value, new Closure(functionNode, evaluator.scope));
    }
  }
  evaluateStatements(evaluator, node, state, evaluator.frame.point?.getFirstIndex(node) ?? 0);
}

/**
 * Declare a function as soon as it opens, so that it can be predicted before it is complete.
 * @param {Evaluator} evaluator
 * @param {IrNode} identifier
 * @param {unknown} value
 * @param {Scope} scope
 */
function declareFunction(evaluator, identifier, value, scope) {
  if (identifier.kind !== "identifier" || !(value instanceof Closure)) return;
  evaluator.declareVariable(identifier.value, value, scope);
  evaluator.pass.handleFunctionDeclaration(identifier.value);
}

/** @type {Rule} */
function evaluateVariableDeclaration(evaluator, node, state) {
  const scope = node.value === "var" ? evaluator.scope.functionScope : evaluator.scope;
  /** @param {IrNode} declarator */
  const evaluateDeclarator = (declarator) => {
    if (declarator.kind !== "assignment") {
      if (node.value === "let" && declarator.isFinal) bindTarget(evaluator, declarator, undefined, scope);
      return;
    }
    const [target, initializer] = declarator.children;
    if (evaluator.frame.point?.getChild(declarator) === target) return void evaluator.blockReads();
    const value = evaluateIfPresent(evaluator, initializer);
    // An element is declared while it is open, so that it can be previewed.
    if (declarator.isFinal || value instanceof PredictedElement) bindTarget(evaluator, target, value, scope);
    declareFunction(evaluator, target, value, scope);
  };
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 0;
  const pendingChild = evaluator.visitFinalChildren(node, state, firstIndex, evaluateDeclarator);
  if (pendingChild) evaluateDeclarator(pendingChild);
  if (node.value.endsWith("using")) evaluator.blockReads();
}

/** @type {Rule} */
function evaluateEnum(evaluator, node) {
  if (node.isOpen) return;
  const [identifier, ...members] = node.children;
  /** @type {Record<string, unknown>} */
  const object = {};
  /** @type {unknown} */
  let value = -1;
  for (const { children: [key, initializer] } of members) {
    value = initializer ? evaluator.evaluate(initializer) : typeof value === "number" ? value + 1 : UNKNOWN;
    object[key.value] = value;
    if (typeof value === "number") object[value] = key.value;
  }
  evaluator.declareVariable(identifier.value, object);
}

/**
 * The children alternate between a clause and its statement.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {NodeState | null} state
 */
function evaluateIf(evaluator, node, state, index = evaluator.frame.point?.getFirstIndex(node) ?? 0) {
  const { children } = node;
  if (index % 2 === 1) return evaluateIfPresent(evaluator, children[index]);
  for (; index < children.length; index += 2) {
    const [clause, statement] = [children[index], children[index + 1]];
    const condition = clause.kind === "else" || evaluator.evaluate(clause);
    if (!clause.isFinal || evaluator.flow.exit) return;
    const evaluateTaken = () => evaluateIfPresent(evaluator, statement);
    const evaluateRest = () => evaluateIf(evaluator, node, state, index + 2);
    if (condition === UNKNOWN) return evaluator.evaluateUndecided(node, state, evaluateTaken, evaluateRest);
    if (condition) return evaluateTaken();
  }
}

/**
 * Return the index of the clause at which a `switch` starts, UNKNOWN, or undefined if there is none so far.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 */
function findMatchingClause(evaluator, node) {
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 0;
  if (firstIndex > 0 && node.children[firstIndex]?.kind !== "case") return firstIndex;
  const discriminant = evaluateIfPresent(evaluator, node.children[0]);
  for (const clause of node.children) {
    if (clause.kind !== "case") continue;
    const test = evaluator.evaluate(clause);
    if (discriminant === UNKNOWN || test === UNKNOWN) return UNKNOWN;
    if (test === discriminant && clause.isFinal) return clause.index;
  }
  const defaultIndex = node.children.find(({ kind }) => kind === "default")?.index;
  // A case rarely follows `default`.
  return discriminant === UNKNOWN && defaultIndex ? UNKNOWN : defaultIndex;
}

/** @type {Rule} */
function evaluateSwitch(evaluator, node, state) {
  const firstIndex = state?.data ?? findMatchingClause(evaluator, node);
  if (firstIndex === undefined) return;
  if (state && firstIndex !== UNKNOWN) state.data = firstIndex;
  const evaluateCases = () => {
    if (firstIndex !== UNKNOWN) return evaluateStatements(evaluator, node, state, firstIndex);
    const statements = node.children.filter(({ kind }) => !SWITCH_CLAUSES.includes(kind));
    const evaluateAll = () => {
      for (const statement of statements) {
        evaluator.evaluate(statement);
        evaluator.flow = evaluator.flow.withUncertainExit();
      }
    };
    evaluator.scanForEffects(node, state, evaluateAll);
  };
  evaluateInBlockScope(evaluator, state, () => evaluator.evaluateJumpTarget(node, isUnlabeledBreak, evaluateCases));
}

/**
 * A prediction assumes that nothing fails, so a `catch` matters only after a `throw` or a call that has failed.
 * @type {Rule}
 */
function evaluateTry(evaluator, node, state) {
  const { children } = node;
  const firstIndex = evaluator.frame.point?.getFirstIndex(node) ?? 0;
  const [catchClause, finallyClause] = ["catch", "finally"].map((kind) =>
    children.find((child) => child.kind === kind)
  );
  const evaluateBlock = () => evaluateIfPresent(evaluator, children[0]);
  if (catchClause) {
    const evaluateHandler = () =>
      evaluateInBlockScope(evaluator, state, () => {
        const [parameter] = catchClause.children;
        if (parameter && firstIndex === 0) bindTarget(evaluator, parameter, UNKNOWN, evaluator.scope);
        evaluateIfPresent(evaluator, children[catchClause.index + 1]);
      });
    const { exit, hasPossibleJump } = evaluator.evaluateJumpTarget(children[0], isThrow, evaluateBlock);
    if (exit || firstIndex === 1 || firstIndex === 2) evaluateHandler();
    else if (hasPossibleJump) evaluator.evaluateUndecided(node, state, evaluateHandler);
  } else evaluateBlock();
  if (!finallyClause) return;
  const { exit } = evaluator.flow;
  evaluator.flow = evaluator.flow.withExit(null);
  evaluateIfPresent(evaluator, children[finallyClause.index + 1]);
  evaluator.flow = evaluator.flow.withExit(evaluator.flow.exit ?? exit);
}

/** @type {Rule} */
const evaluateChild = (evaluator, node) => evaluateIfPresent(evaluator, node.children[0]);
/** @type {Rule} */
const evaluateJump = (evaluator, node) => evaluator.jump(/** @type {"break"} */ (node.kind), node.value);
/** @type {Rule} */
const evaluateExit = (evaluator, node) => {
  const value = node.children.length > 0 ? evaluator.evaluate(node.children[0]) : undefined;
  evaluator.jump(/** @type {"return"} */ (node.kind), "", value);
};
/** @type {Rule} */
const skipNode = () => {};

/** @type {Record<string, Rule>} */
export const STATEMENT_RULES = {
  "program": evaluateBody,
  "function body": evaluateBody,
  "block": (evaluator, node, state) =>
    evaluateInBlockScope(evaluator, state, () => evaluateBody(evaluator, node, state)),
  "expression statement": evaluateChild,
  "declaration statement": evaluateChild,
  "variable declaration": evaluateVariableDeclaration,
  "function declaration": (evaluator, { children: [identifier, functionNode] }) => {
    if (functionNode) declareFunction(evaluator, identifier, evaluator.evaluate(functionNode), evaluator.scope);
  },
  "class declaration": (evaluator, { children }) =>
    children[0] && evaluator.declareVariable(children[0].value, UNKNOWN),
  "enum declaration": evaluateEnum,
  "import declaration": skipNode,
  "empty": skipNode,
  "erased": skipNode,
  "return": evaluateExit,
  "throw": evaluateExit,
  "break": evaluateJump,
  "continue": evaluateJump,
  "label": (evaluator, node) => {
    /** @param {Jump} jump */
    const isBreak = ({ type, label }) => type === "break" && label === node.value;
    evaluator.evaluateJumpTarget(node, isBreak, () => evaluateChild(evaluator, node, null));
  },
  "if": evaluateIf,
  "when": evaluateChild,
  "switch": evaluateSwitch,
  "subject": evaluateChild,
  "case": evaluateChild,
  "try": evaluateTry,
};
