/** Splits a PTX module into functions, scopes and statements. Operands stay text until a kernel is lowered. */
import { AnalysisError, MAX_PTX_LENGTH, MAX_SCOPE_DEPTH } from "./limits.ts";

/** A `.loc` directive. */
export interface DebugLocation {
  fileIndex: number;
  line: number;
  inlinedAt?: DebugLocation;
}

/** A pair of braces. Registers, parameters and labels are local to it. */
export interface Scope {
  parent?: Scope;
  registers: Set<string>;
  /** `.reg .b32 %r<9>` maps `%r` to 9. */
  registerRanges: Map<string, number>;
  parameters: Set<string>;
  /** The index of the statement that follows each label. */
  labels: Map<string, number>;
  branchTables: Map<string, string[]>;
}

export interface Statement {
  /** With its modifiers: `ld.global.f32`. */
  opcode: string;
  operands: string;
  /** `%p1` or `!%p1`. */
  guard?: string;
  scope: Scope;
  ptxLine: number;
  location?: DebugLocation;
}

export interface PtxFunction {
  name: string;
  isKernel: boolean;
  parameters: string[];
  results: string[];
  scope: Scope;
  statements: Statement[];
  /** From `.reqnctapercluster`. */
  cluster?: number[];
}

export interface PtxModule {
  /** 90 for sm_90a. */
  target: number;
  /** Compiled with -G: no code is merged, and it is in the order of the source. */
  isDebug: boolean;
  files: Map<number, string>;
  /** Definitions only. */
  functions: Map<string, PtxFunction>;
}

const COMMENT_OR_STRING = /"[^"\n]*"?|\/\/[^\n]*|\/\*[\s\S]*?(?:\*\/|$)/g;
const FUNCTION_START = /(?:\.(?:visible|extern|weak)\s+){0,2}\.(entry|func)\b/y;
const VARIABLE = /\.(?:visible|extern|weak|common|global|shared|const|local|tex|pragma|alias)\b[^;]*;/y;
const LABEL = /([\w$%]+)\s*:(?!:)/y;
const INSTRUCTION = /(?:@\s*(!?\s*[\w$%]+)\s+)?([a-z][\w.:]*)(?![\w.:])([^;]*);/y;
const LOCATION = /\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:\s*,\s*function_name[^,\n]*,\s*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?/y;
const DECLARATION = /\.(reg|param|local|shared|const|global|pragma|callprototype|calltargets)\b([^;]*);/y;
const NAME = /^[A-Za-z_$%][\w$]*$/;

class Scanner {
  readonly text: string;
  offset = 0;
  line = 1;
  #lineOffset = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** Skips white space, updates `line`, and returns the next character, or "" at the end. */
  peekCharacter(): string {
    const { text } = this;
    while (text.charCodeAt(this.offset) <= 32) this.offset++;
    for (; this.#lineOffset < this.offset; this.#lineOffset++)
      if (text.charCodeAt(this.#lineOffset) === 10) this.line++;
    return text.charAt(this.offset);
  }

  match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.text);
    if (match) this.offset = pattern.lastIndex;
    return match;
  }

  fail(expected: string): never {
    const found = this.text.slice(this.offset, this.offset + 40).split("\n")[0];
    throw new AnalysisError(`PTX line ${this.line}: expected ${expected}, found ${JSON.stringify(found)}`);
  }
}

const createScope = (parent?: Scope): Scope => ({
  parent,
  registers: new Set(),
  registerRanges: new Map(),
  parameters: new Set(),
  labels: new Map(),
  branchTables: new Map(),
});

/** Adds the names of one `.reg` or `.param` declaration to `scope`, and returns them. */
function declareNames(scanner: Scanner, scope: Scope, space: string, declaration: string): string[] {
  if (space === "reg" && /\.v\d/.test(declaration)) scanner.fail("only scalar registers before this point");
  return declaration.split(",").map((item) => {
    const [, name, count] =
      /^([^<[\s]*)\s*(?:<(\d+)>|\[\d*\])?$/.exec(item.replace(/\.align\s+\d+|\.[\w:]+/g, "").trim()) ?? [];
    if (!name || !NAME.test(name)) scanner.fail(`a name in the preceding .${space} declaration`);
    if (space === "param") scope.parameters.add(name);
    else if (count) scope.registerRanges.set(name, Number(count));
    else scope.registers.add(name);
    return name;
  });
}

function parseParameterList(scanner: Scanner, scope: Scope): string[] {
  if (scanner.peekCharacter() !== "(") return [];
  const list = (scanner.match(/\(([^()]*)\)/y) ?? scanner.fail("a parameter list"))[1]!;
  if (list.trim() === "") return [];
  return list.split(",").flatMap((item) => declareNames(scanner, scope, /\.reg\b/.test(item) ? "reg" : "param", item));
}

function parseBody(scanner: Scanner, outermost: Scope): Statement[] {
  const statements: Statement[] = [];
  const locations = new Map<string, DebugLocation>();
  let location: DebugLocation | undefined;
  let scope = outermost;
  for (let depth = 1; depth > 0;) {
    const character = scanner.peekCharacter();
    if (character === "{" || character === "}") {
      depth += character === "{" ? 1 : -1;
      if (depth > MAX_SCOPE_DEPTH) scanner.fail(`at most ${MAX_SCOPE_DEPTH} nested scopes`);
      scope = character === "{" ? createScope(scope) : scope.parent!;
      scanner.offset++;
    } else if (character === ";") scanner.offset++;
    else if (character === ".") {
      const loc = scanner.match(LOCATION);
      if (loc) {
        const caller = loc[4] ? { fileIndex: Number(loc[4]), line: Number(loc[5]) } : undefined;
        const inlinedAt = caller && (locations.get(`${loc[4]} ${loc[5]} ${loc[6]}`) ?? caller);
        location = { fileIndex: Number(loc[1]), line: Number(loc[2]), inlinedAt };
        locations.set(`${loc[1]} ${loc[2]} ${loc[3]}`, location);
        continue;
      }
      const [, space, declaration] = scanner.match(DECLARATION) ?? scanner.fail("a declaration");
      if (space === "reg" || space === "param") declareNames(scanner, scope, space, declaration!);
    } else {
      const label = scanner.match(LABEL)?.[1];
      if (label) {
        if (scope.labels.has(label)) scanner.fail(`only one definition of the label ${label}`);
        const table = scanner.match(/\s*\.branchtargets\b([^;]*);/y)?.[1];
        if (table)
          scope.branchTables.set(
            label,
            table.split(",").map((name) => name.trim()),
          );
        else scope.labels.set(label, statements.length);
        continue;
      }
      const [, guard, opcode, operands] = scanner.match(INSTRUCTION) ?? scanner.fail("an instruction");
      statements.push({ opcode: opcode!, operands: operands!, guard, scope, ptxLine: scanner.line, location });
    }
  }
  return statements;
}

/** Returns nothing for a declaration without a body. */
function parseFunction(scanner: Scanner, isKernel: boolean): PtxFunction | undefined {
  const scope = createScope();
  const results = parseParameterList(scanner, scope);
  scanner.peekCharacter();
  const [name] = scanner.match(/[A-Za-z_$%][\w$]*/y) ?? scanner.fail("a function name");
  const parameters = parseParameterList(scanner, scope);
  const [, directives, terminator] = scanner.match(/([\w\s.,]*)([{;])/y) ?? scanner.fail("a function body");
  if (terminator === ";") return undefined;
  const cluster = /\.reqnctapercluster([\d\s,]+)/.exec(directives!)?.[1]?.split(",").map(Number);
  return { name, isKernel, parameters, results, scope, cluster, statements: parseBody(scanner, scope) };
}

/** Removes comments, keeps their line breaks, and masks the statement terminator inside strings. */
const stripComments = (ptx: string): string =>
  ptx.replace(COMMENT_OR_STRING, (text) => {
    if (text[0] === '"') return text.replaceAll(";", "?");
    return text[1] === "/" ? "" : ` ${text.replace(/[^\n]+/g, "")}`;
  });

/** Throws an AnalysisError for text that it cannot read. */
export function parsePtx(ptx: string): PtxModule {
  if (ptx.length > MAX_PTX_LENGTH)
    throw new AnalysisError(`the PTX has ${ptx.length} characters, and the limit is ${MAX_PTX_LENGTH}`);
  const scanner = new Scanner(stripComments(ptx));
  scanner.peekCharacter();
  if (!scanner.match(/\.version\s+\d+\.\d+/y)) scanner.fail(".version");
  scanner.peekCharacter();
  const [, target, options] = scanner.match(/\.target\s+sm_(\d+)([^\n]*)/y) ?? scanner.fail(".target");
  const module: PtxModule = {
    target: Number(target),
    isDebug: /\bdebug\b/.test(options!),
    files: new Map(),
    functions: new Map(),
  };
  while (scanner.peekCharacter()) {
    const kind = scanner.match(FUNCTION_START)?.[1];
    if (kind) {
      const definition = parseFunction(scanner, kind === "entry");
      if (definition && module.functions.has(definition.name))
        scanner.fail(`only one definition of ${definition.name}`);
      if (definition) module.functions.set(definition.name, definition);
      continue;
    }
    const file = scanner.match(/\.file\s+(\d+)\s+"([^"\n]*)"[^\n]*/y);
    if (file) module.files.set(Number(file[1]), file[2]!);
    else if (!scanner.match(/\.address_size\s+\d+|\.section\b[^{}]*\{[^}]*\}/y) && !scanner.match(VARIABLE))
      scanner.fail("a directive");
  }
  return module;
}
