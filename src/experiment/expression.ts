/** Arithmetic on a case's parameters. An expression can reach only its scope and the functions below. */
import jsep from "jsep";
import { VIEW_DTYPES, type ViewDtype } from "../format/constants.ts";
import type { Params } from "../format/schema/common.ts";
import { getElementBytes } from "../numerics/views.ts";
import { formatSuggestion, SettingError } from "./locations.ts";

export type Value = number | string;

const MAX_LENGTH = 1000;

const C_TYPES: Record<ViewDtype, string> = {
  fp64: "double",
  fp32: "float",
  fp16: "__half",
  bf16: "__nv_bfloat16",
  fp8e4m3: "__nv_fp8_e4m3",
  fp8e5m2: "__nv_fp8_e5m2",
  int8: "signed char",
  uint8: "unsigned char",
  int16: "short",
  uint16: "unsigned short",
  int32: "int",
  uint32: "unsigned",
  int64: "long",
  bytes: "unsigned char",
  uint64: "unsigned long",
  bool: "bool",
  complex64: "float2",
  complex128: "double2",
};

const getSeparatorHint = (text: string): string =>
  /\d,\d{3}\b/.test(text) ? " Write numbers without a thousands separator." : "";

export function requireNumber(value: Value): number {
  if (typeof value === "number") return value;
  throw new SettingError(`expected a number, but found "${value}".${getSeparatorHint(value)}`);
}

function requireDtype(value: Value): ViewDtype {
  if (VIEW_DTYPES.includes(value as ViewDtype)) return value as ViewDtype;
  throw new SettingError(`there is no dtype "${value}". ${formatSuggestion(String(value), VIEW_DTYPES)}`);
}

type Operation = (...values: Value[]) => Value | boolean;

const toUnaryOperation = (compute: (a: number) => number) => (a: Value) => compute(requireNumber(a));
const toBinaryOperation = (compute: (a: number, b: number) => number | boolean) => (a: Value, b: Value) =>
  compute(requireNumber(a), requireNumber(b));

const FUNCTIONS: Record<string, Operation> = {
  abs: toUnaryOperation(Math.abs),
  ceil: toUnaryOperation(Math.ceil),
  floor: toUnaryOperation(Math.floor),
  sqrt: toUnaryOperation(Math.sqrt),
  log2: toUnaryOperation(Math.log2),
  next_pow2: toUnaryOperation((a) => 2 ** Math.ceil(Math.log2(Math.max(a, 1)))),
  min: toBinaryOperation(Math.min),
  max: toBinaryOperation(Math.max),
  ceil_div: toBinaryOperation((a, b) => Math.ceil(a / b)),
  round_up: toBinaryOperation((a, b) => Math.ceil(a / b) * b),
  sizeof: (name) => getElementBytes(requireDtype(name)),
  ctype: (name) => C_TYPES[requireDtype(name)],
};

const OPERATORS: Record<string, Operation> = {
  "+": toBinaryOperation((a, b) => a + b),
  "-": toBinaryOperation((a, b) => a - b),
  "*": toBinaryOperation((a, b) => a * b),
  "/": toBinaryOperation((a, b) => a / b),
  "//": toBinaryOperation((a, b) => Math.floor(a / b)),
  "%": toBinaryOperation((a, b) => a % b),
  "**": toBinaryOperation((a, b) => a ** b),
  "<<": toBinaryOperation((a, b) => a * 2 ** b),
  ">>": toBinaryOperation((a, b) => Math.floor(a / 2 ** b)),
  "<": toBinaryOperation((a, b) => a < b),
  "<=": toBinaryOperation((a, b) => a <= b),
  ">": toBinaryOperation((a, b) => a > b),
  ">=": toBinaryOperation((a, b) => a >= b),
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};

jsep.addBinaryOp("//", jsep.binary_ops["/"]!);

function getEntry<T>(table: Record<string, T>, name: string, kind: string): T {
  if (Object.hasOwn(table, name)) return table[name]!;
  throw new SettingError(`there is no ${kind} "${name}". ${formatSuggestion(name, Object.keys(table))}`);
}

/** True is 1 and false is 0, as in C. */
export const toValue = (value: Value | boolean): Value => (typeof value === "boolean" ? Number(value) : value);

function evaluate(expression: jsep.Expression, scope: Params): Value {
  const node = expression as jsep.CoreExpression;
  const evaluateChild = (child: jsep.Expression) => evaluate(child, scope);
  const isTrue = (child: jsep.Expression) => requireNumber(evaluateChild(child)) !== 0;
  if (node.type === "Literal" && node.value !== null) return toValue(node.value as Value | boolean);
  if (node.type === "Identifier") return getEntry(scope, node.name.replace(/^\$/, ""), "parameter");
  if (node.type === "ConditionalExpression") return evaluateChild(isTrue(node.test) ? node.consequent : node.alternate);
  if (node.type === "UnaryExpression" && node.operator === "-") return 0 - requireNumber(evaluateChild(node.argument));
  if (node.type === "UnaryExpression" && node.operator === "!") return Number(!isTrue(node.argument));
  if (node.type === "BinaryExpression") {
    if (node.operator === "&&") return Number(isTrue(node.left) && isTrue(node.right));
    if (node.operator === "||") return Number(isTrue(node.left) || isTrue(node.right));
    if (node.operator === "^") throw new SettingError('there is no operator "^". Write a power as 2 ** 10.');
    return toValue(getEntry(OPERATORS, node.operator, "operator")(evaluateChild(node.left), evaluateChild(node.right)));
  }
  if (node.type === "CallExpression" && node.callee.type === "Identifier") {
    const name = node.callee.name as string;
    const operation = name === "$" ? (value: Value) => value : getEntry(FUNCTIONS, name, "function");
    if (node.arguments.length === operation.length) return toValue(operation(...node.arguments.map(evaluateChild)));
    throw new SettingError(`${name} takes ${operation.length} argument(s), but found ${node.arguments.length}.`);
  }
  throw new SettingError("expected one expression of numbers, parameters, operators and functions.");
}

const parsedExpressions = new Map<string, jsep.Expression>();

function parseExpression(text: string): jsep.Expression {
  if (text.length > MAX_LENGTH)
    throw new SettingError(`expected at most ${MAX_LENGTH} characters in an expression, but found ${text.length}.`);
  try {
    if (!parsedExpressions.has(text)) parsedExpressions.set(text, jsep(text));
    return parsedExpressions.get(text)!;
  } catch (error) {
    throw new SettingError(`cannot read ${JSON.stringify(text)}: ${(error as Error).message}.`);
  }
}

export function evaluateExpression(text: string, scope: Params): Value {
  const expression = parseExpression(text);
  const hint = expression.type === "Compound" && getSeparatorHint(text);
  if (hint) throw new SettingError(`expected one expression, but found "${text}".${hint}`);
  const value = evaluate(expression, scope);
  if (typeof value === "number" && !Number.isFinite(value))
    throw new SettingError(`expected a finite number, but ${text} is ${value}.`);
  return value;
}

/** The index after the ")" that closes the "(" at `openIndex`. */
function findGroupEnd(text: string, openIndex: number): number {
  for (let index = openIndex, depth = 0; index < text.length; index++) {
    if (text[index] === "(") depth++;
    if (text[index] === ")" && --depth === 0) return index + 1;
  }
  throw new SettingError(`${JSON.stringify(text)} lacks a ")".`);
}

/** Replaces `$name`, `$(expression)` and `$$`. Text that is nothing but one of the first two keeps the value's type. */
export function substituteVariables(text: string, scope: Params): Value {
  const start = text.indexOf("$");
  if (start < 0) return text;
  const placeholder = /^\$(\$|\(|[A-Za-z_]\w*)/.exec(text.slice(start));
  if (!placeholder) throw new SettingError("expected $name or $(expression) after $. Write $$ for the sign itself.");
  const end = placeholder[1] === "(" ? findGroupEnd(text, start + 1) : start + placeholder[0].length;
  const value = placeholder[1] === "$" ? "$" : evaluateExpression(text.slice(start + 1, end), scope);
  return end - start === text.length
    ? value
    : `${text.slice(0, start)}${value}${substituteVariables(text.slice(end), scope)}`;
}
