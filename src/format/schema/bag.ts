/** A packet's data/index.json, and the private run.json that it is made from. */
import { type Static, Type } from "typebox";
import { Closed, Count, MapOf, Name, Nullable, Positive, Sha256, Text, Timestamp } from "./common.ts";

const IndexEntry = Closed({
  /** `exact`: the run's bytes. `redacted`: path prefixes became tokens. `derived`: pack computed it. */
  transform: Type.Enum(["exact", "redacted", "derived"]),
  public: Closed({ bytes: Count, sha256: Sha256 }),
  /**
   * `exact`: the same digest. `redacted`: HMAC-SHA-256 of the run's bytes, keyed with the run's salt. `derived`: null.
   */
  raw: Nullable(Sha256),
});

export const Index = Closed({
  format: Positive,
  /** The experiments' directories under data/. */
  experiments: Type.Array(Text, { minItems: 1 }),
  /** By path under data/, for every payload file but this one. */
  files: MapOf(IndexEntry),
});

export const Run = Closed({
  format: Positive,
  /** The packet's name, unless `pack` is told another. */
  name: Name,
  finished_at: Timestamp,
  experiments: Type.Array(Text, { minItems: 1 }),
  salt: Sha256,
  /** The machine that made the run, which may not be the one that packs it. */
  private: Closed({
    repo: Text,
    temp: Text,
    home: Text,
    user: Text,
    host: Text,
    device_ids: Type.Array(Text),
    /** Those of the collecting process that the run's records contain. */
    credentials: Type.Optional(Type.Array(Text)),
  }),
});

export type Index = Static<typeof Index>;
export type Run = Static<typeof Run>;
