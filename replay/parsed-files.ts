import type { FormatDefinition } from "../src/format/definition.ts";

/**
 * Files that the verifier's own readers have already parsed without a finding, so that `aba pack` parses a run once.
 * An entry is found by the digest of the bytes that replay read, so it cannot stand for other content.
 */
export class ParsedFiles {
  readonly #values = new Map<string, unknown>();

  /** `file` is the name in an experiment's directory, which selects the reader. */
  setValue(format: FormatDefinition, file: string, sha256: string, value: unknown): void {
    this.#values.set(`${format.version} ${file} ${sha256}`, value);
  }

  getValue<T>(format: FormatDefinition, file: string, sha256: string): T | undefined {
    return this.#values.get(`${format.version} ${file} ${sha256}`) as T | undefined;
  }
}
