/**
 * Patterns for text that a program printed. They never apply to sources or to names that replay compares, so a false
 * match costs one word of a reason, and never a packet.
 */
import { GENERIC_NAME, type MachineIdentity, matchEncodings } from "./machine-patterns.ts";
import { CREDENTIAL_NAME, listAssignedCredentials, SECRET_TOKEN } from "./public-text.ts";
import { formatToken, type SecretPattern } from "./redact.ts";

/** In `max error`, a token would hide the meaning and reveal the name. */
const DIAGNOSTIC_WORD =
  /^(?:min|max|sum|mean|gpu|cpu|cuda|nvidia|torch|triton|python|node|host|device|kernel|tensor|test|bench|build|data|main|default|result|error|control|candidate|will|mark)$/i;
const CREDENTIAL_VARIABLE = new RegExp(`(?:${CREDENTIAL_NAME}|_(?:pass|pw|pin|key|auth))$`, "i");
/** Of a variable that only switches a credential on or off, or too short to be told from a word. */
const PUBLIC_VALUE = /^(?:.{0,3}|true|false|none|null)$/is;

const NAME_CHARACTER = String.raw`[A-Za-z\d\u00c0-\u024f]`;
/** Unlike `\b`, an underscore separates words, and a colour code may precede one. */
const matchWord = (word: string): string =>
  String.raw`(?:(?<!${NAME_CHARACTER}|\$\{)|(?<=\[[\d;]{0,12}[mK]))${matchEncodings(word)}(?!${NAME_CHARACTER})`;

/** The credentials that a child process inherits or is given: by a variable's or option's name, or in a URL. */
export function listCredentials(environment: NodeJS.ProcessEnv, argv: string[]): string[] {
  const variables = Object.entries(environment).filter(([name]) => name !== "PWD");
  const text = [argv.join(" "), ...variables.map(([, value]) => value)].join("\n");
  const values = [
    ...variables.flatMap(([name, value = ""]) => (CREDENTIAL_VARIABLE.test(name) ? value : [])),
    ...listAssignedCredentials(argv.join(" ")),
    ...(text.match(/(?<=:\/\/[^\s/:@]*:)[^\s/]+(?=@)/g) ?? []),
  ];
  return [...new Set(values)].filter((value) => !PUBLIC_VALUE.test(value));
}

/** They precede all other patterns, which could replace only a part of a credential. */
export const createCredentialPatterns = ({ credentials = [] }: MachineIdentity): SecretPattern[] =>
  credentials
    .toSorted((a, b) => b.length - a.length)
    .map((value) => ({ kind: "a credential", token: SECRET_TOKEN, pattern: new RegExp(matchWord(value), "g") }));

/** `isPublic` accepts a name that the plan has too, such as an arm's. */
export function createNameWordPatterns(
  { user, host }: MachineIdentity,
  isPublic: (name: string) => boolean,
): SecretPattern[] {
  const createPattern = (name: string, tokenName: string, labels: string): SecretPattern[] => {
    if (!/[a-z]/i.test(name) || (name.length > 2 && GENERIC_NAME.test(name))) return [];
    const isAmbiguous = name.length <= 2 || DIAGNOSTIC_WORD.test(name) || isPublic(name);
    const context = isAmbiguous ? String.raw`(?<=\b(?:${labels})(?: ?name)?[:=]? ?["'‘]?)` : "";
    const pattern = new RegExp(context + matchWord(name), "gi");
    return [{ kind: `the ${tokenName.toLowerCase()} name`, token: formatToken(tokenName), pattern }];
  };
  return [
    ...[...new Set([host, host.split(".")[0]!])].flatMap((name) => createPattern(name, "HOST", "host|server|machine")),
    ...createPattern(user, "USER", "user|login|account|owner|owned by"),
  ];
}
