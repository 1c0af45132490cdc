/** Patterns for the directories, names and devices of the machine that made a run. Replay does not know them. */
import type { Run } from "../format/schema/bag.ts";
import { COMMON_SECRETS } from "./common-patterns.ts";
import { formatToken, type SecretPattern } from "./redact.ts";
import { END, PART, SLASH, START, WORD, WSL_SHARE } from "./syntax.ts";

export type MachineIdentity = Run["private"];

/** Matches `name` verbatim, Unicode-normalised (macOS), percent-encoded and JSON-escaped. */
export function matchEncodings(name: string): string {
  const forms = [name, name.normalize("NFC"), name.normalize("NFD")].flatMap((form) => [
    RegExp.escape(form),
    RegExp.escape(
      form.replace(/[^!-~]+/g, (run) => Buffer.from(run).toString("hex").toUpperCase().replace(/../g, "%$&")),
    ),
    RegExp.escape(form).replace(
      /[^ -~]/g,
      (unit) => String.raw`\\{1,8}u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
  ]);
  return `(?:${[...new Set(forms)].join("|")})`;
}

/** Directories that identify no user, such as /tmp and /workspace. */
const SHARED_DIRECTORY = /^(?:\/[^/]+|(?:\/private)?(?:\/var)?\/tmp|\/dev\/shm|\/usr\/(?:local|src))\/?$/;

function createDirectoryPatterns(path: string, kind: string, name: string): SecretPattern[] {
  const [, driveLetter, mountedDrive, rest] = /^(?:([A-Za-z]):|\/mnt\/([a-z])(?=\/))?(.*)$/s.exec(path)!;
  const parts = rest!.split(/[\\/]+/).filter(Boolean);
  if (parts.length === 0) return [];
  const drive = driveLetter ?? mountedDrive;
  const root = drive
    ? `(?:${drive}:|(?:${SLASH}(?:mnt|cygdrive))?${SLASH}${drive})`
    : `(?:${WSL_SHARE}|/private(?=/(?:var|tmp)))?`;
  const body = parts.map((part) => SLASH + matchEncodings(part)).join("");
  // A relative path such as ../../home/NAME contains the home directory too.
  const start = name === "USER" && parts.length > 1 ? String.raw`(?:${START}|(?<=\.\.))` : START;
  const pattern = new RegExp(start + root + body + END, drive ? "gi" : "g");
  return [
    {
      kind,
      token: formatToken(name),
      pattern,
      hint: /[\\/]/,
      only: SHARED_DIRECTORY.test(path) ? "redact" : undefined,
    },
  ];
}

export const GENERIC_NAME = /^(?:.{0,2}|root|admin|user|ubuntu|ec2-user|nobody|runner|localhost(?:\..*)?|[^a-z]*)$/i;
/** Unlike `max` or `tensor`, such a name is unlikely to be an identifier in source code. */
const isDistinctive = (name: string): boolean => name.length >= 8 && /[\d.-]/.test(name);

/** A name that is not distinctive matches only in the contexts that `matchInContext` returns. */
function createNamePatterns(
  name: string,
  kind: string,
  tokenName: string,
  matchInContext: (word: string) => string[],
): SecretPattern[] {
  if (GENERIC_NAME.test(name)) return [];
  const word = matchEncodings(name);
  const standalone = isDistinctive(name) ? [String.raw`(?<![A-Za-z\d](?<!\\[nrt]))${word}(?![A-Za-z\d])`] : [];
  const pattern = new RegExp([...standalone, ...matchInContext(word)].join("|"), "g");
  return [{ kind, token: formatToken(tokenName), pattern, hint: new RegExp(word) }];
}

/** In the order of replacement: a repository inside the home directory becomes REPO, not USER. */
function compilePatterns({ repo, temp, home, user, host, device_ids }: MachineIdentity): SecretPattern[] {
  const directories: [string, string, string][] = [
    [temp, "the temporary directory", "USER_TEMP"],
    [home, "the home directory", "USER"],
    [repo, "the repository's absolute path", "REPO"],
  ];
  const privatePathPrefix = String.raw`(?:${START}(?!/(?:usr|opt|lib|lib64|bin|etc|dev|proc|sys)/)|\$\{USER(?:_TEMP)?\})(?:/${PART}){0,8}/`;
  const matchUserInContext = (word: string) => [
    String.raw`${word}(?<=${privatePathPrefix}(?:[\w.-]{0,64}[_.-])?${word})(?![A-Za-z\d])`,
    `(?<![${WORD}.-])${word}(?=@${matchEncodings(host.split(".")[0]!)}(?![${WORD}]))`,
    String.raw`${word}(?<=(?:(?:^|[\s"'=:])~|(?:^|[\s"'=:/]|-[IL])\.\./|/opt/|/dev/shm/)${word})${END}`,
    `(?<=(?:USER|LOGNAME|[Uu]sername)(?:=|: ))${word}${END}`,
  ];
  const matchHostInContext = (word: string) => [
    `(?<![${WORD}.-])${word}(?=:[/~])`,
    String.raw`(?<=(?:\$\{USER\}|\b${matchEncodings(user)})@|HOST(?:NAME)?=|[Hh]ostname(?:=|: ))${word}${END}`,
  ];
  const devices = device_ids
    .map((id) => id.replace(/^(?:GPU|MIG)-/, "").replaceAll("-", ""))
    .filter((id) => id.length >= 8)
    .map((id) => ({
      kind: "a GPU's UUID or serial number",
      token: formatToken("DEVICE"),
      pattern: new RegExp(
        String.raw`(?:GPU-|MIG-|(?<![\da-f]))${[...id].map(RegExp.escape).join("-?")}(?![\da-f])`,
        "gi",
      ),
      confidential: true,
    }));
  return [
    ...directories
      .sort(([a], [b]) => b.length - a.length)
      .flatMap((directory) => createDirectoryPatterns(...directory)),
    ...devices,
    ...COMMON_SECRETS,
    ...createNamePatterns(user, "the user name", "USER", matchUserInContext),
    ...[...new Set([host, host.split(".")[0]!])].flatMap((name) =>
      createNamePatterns(name, "the host name", "HOST", matchHostInContext),
    ),
  ];
}

const patternsByMachine = new Map<string, SecretPattern[]>();

/** Cached, since a regular expression is compiled on its first use. */
export const createSecretPatterns = (machine: MachineIdentity): SecretPattern[] =>
  patternsByMachine.getOrInsertComputed(JSON.stringify(machine), () => compilePatterns(machine));
