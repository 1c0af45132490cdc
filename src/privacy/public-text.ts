/** Free text, such as a compiler's error. Its words stay; its paths and URLs stay only if they are on an allow-list. */
import { RANDOM_STRING, sanitizePath } from "./public-paths.ts";
import { formatToken } from "./redact.ts";
import { START, WORD } from "./syntax.ts";

export const SECRET_TOKEN = formatToken("SECRET");

/** The end of the name of an option or variable whose value is a credential. `max_tokens` and `cache_key` do not match. */
export const CREDENTIAL_NAME =
  "(?:token|secret|passw(?:or)?d|passphrase|(?<![a-z])pwd|credentials?|authorization|(?:api|access|secret|private|license|auth|account|signing)[_-]?key)";

const ASSIGNED_CREDENTIAL = new RegExp(
  String.raw`(${CREDENTIAL_NAME}(?:["']\]?\s*[:=]\s*|\s*=\s*|(?<!(?<![\w-])token): +)|--[\w-]*${CREDENTIAL_NAME} +)(?:(?:bearer|basic) +)?(?:"[^"\n]*"|'[^'\n]*'|[^\s"']+)`,
  "gi",
);
/** `password "x"`, `password is x` and `with password x`. Without a quote or such a word, `password required` is prose. */
const PRINTED_PASSWORD =
  /(\bpass(?:word|wd|phrase) +(?:(?:is|was) +)?(?=["'‘\x60])|\bpass(?:word|wd|phrase) +(?:is|was) +|\b(?:with|using|bad|wrong|invalid|incorrect|rejected) +pass(?:word|wd|phrase) +)(?!(?:for|in|is|was|or|not|required|missing|empty|wrong|invalid|incorrect|expired)\b)(?:["'‘\x60][^"'’\x60\n]*["'’\x60]|\S+)/gi;
const EMAIL_ADDRESS = new RegExp(
  String.raw`(?<![${WORD}.%+-])(?:[${WORD}.%+-]|\$\{[A-Z]+\}){1,64}@(?:(?:[${WORD}-]+|\$\{[A-Z]+\})\.)+(?!so\b)[A-Za-z]{2,}(?![${WORD}])`,
  "g",
);
const URL_PATTERN = /(?<![\w+.-])[a-z][a-z\d+.-]{0,30}:\/\/[^\s"'<>]*[^\s"'<>.,:;)]/gi;
const DOCUMENTATION_URL =
  /^https:\/\/(?:(?:docs|developer)\.nvidia\.com|(?:docs\.)?pytorch\.org|triton-lang\.org|docs\.python\.org|nodejs\.org)(?:\/[\w./#-]*)?$/;

const SEGMENTS = String.raw`[^\s"'\x60‘’“”,;:()<>[\]|]`;
const ROOT = String.raw`(?:\$\{[A-Z_]+\}(?=[\\/])|~(?=[A-Za-z_/])|(?:\.[\\/])?\.\.(?=[\\/$])|[A-Za-z]:(?=[\\/])|\\\\(?=\w)|/(?=[^\s/*]${SEGMENTS}*/))`;
/** In quotes a path may contain any space. Outside them, only one before a capitalised directory: /data/Jane Roe/x. */
const PATH = new RegExp(
  String.raw`(?<=["'‘])${ROOT}[^"'’\n]*(?=["'’])|${START}(?<!:/)${ROOT}${SEGMENTS}*(?: [A-Z][^\s\\/]*[\\/]${SEGMENTS}*)*(?<![^.]\.)`,
  "g",
);
/** HOST:/path and USER@HOST:path, as scp and NFS write them. */
const REMOTE_PATH = new RegExp(
  String.raw`(?<![\w.@/$}-])(?:(?:[\w.-]+|\$\{USER\})@(?:[\w.-]+|\$\{HOST\}):(?=[\w~/$])|(?:[A-Za-z\d][\w.-]+|\$\{HOST\}):(?=~|/[\w.]|\$\{[A-Z_]+\}))${SEGMENTS}+`,
  "g",
);

export const listAssignedCredentials = (text: string): string[] =>
  [...text.matchAll(ASSIGNED_CREDENTIAL)].map(([assignment, name]) =>
    assignment.slice(name!.length).replace(/^(?:bearer|basic) +|^["']|["';]$/gi, ""),
  );

function sanitizeUrl(url: string): string {
  if (url.startsWith("file://")) return `file://${sanitizePath(url.slice("file://".length))}`;
  return DOCUMENTATION_URL.test(url) ? url : formatToken("URL");
}

const sanitizeRemotePath = (remote: string): string =>
  `${formatToken("HOST")}:${sanitizePath(`/${remote.slice(remote.indexOf(":") + 1)}`)}`;

/** For a name that another tool chose. `text` must be redacted already, so that the repository's path is a token. */
export function sanitizeLabel(text: string): string {
  if (/^[\w.+-]*$/.test(text)) return text;
  // Each test is a prefilter: compiling the patterns costs more than applying them to all of a run's records.
  let result = text.includes("://") ? text.replace(URL_PATTERN, sanitizeUrl) : text;
  if (/token|secret|pass[wp]|pwd|credential|authorization|key/i.test(result))
    result = result.replace(ASSIGNED_CREDENTIAL, (_, name) => name + SECRET_TOKEN);
  if (/@|:[/~$]/.test(result)) result = result.replace(REMOTE_PATH, sanitizeRemotePath);
  if (result.includes("@")) result = result.replace(EMAIL_ADDRESS, () => formatToken("EMAIL"));
  return /[\\~]|\.\.|(?:^|\W|-[A-Za-z]+|\[[\d;]*[mK])\//.test(result) ? result.replace(PATH, sanitizePath) : result;
}

const RANDOM_STRINGS = new RegExp(String.raw`\b_Z\w+|${RANDOM_STRING.source}`, "g");

/** A program's output may repeat its arguments, so strings that look random are removed too, except mangled symbols. */
export const sanitizeMessage = (text: string): string =>
  sanitizeLabel(text)
    .replace(PRINTED_PASSWORD, (_, prefix) => prefix + SECRET_TOKEN)
    .replace(RANDOM_STRINGS, (word) => (word.startsWith("_Z") ? word : SECRET_TOKEN));
