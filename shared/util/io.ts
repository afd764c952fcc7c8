/** Where baselines and saved snapshots are read from. Paths use forward slashes. */
export interface Files {
  kind(path: string): Promise<"file" | "folder" | undefined>;
  /** The names directly in a folder, sorted. */
  list(folder: string): Promise<string[]>;
  read(path: string): Promise<Uint8Array>;
}

export interface StoredText {
  readonly text: string;
  /** Opaque; it changes whenever the text does. */
  readonly revision: string;
}

/** Makes a text piece by piece, and the same one each time it is called. */
export type TextPieces = () => Iterable<string>;

/** Holds driftwall's state between scans. A key is a relative path, such as `ledger.json`. */
export interface StateStore {
  /** Names the store in messages, free of credentials. */
  readonly location: string;
  /** Gives `undefined` only for a key that is known to be absent; any other failure throws. */
  read(key: string): Promise<StoredText | undefined>;
  /**
   * Writes all of the text or none of it, provided that the key is still at `revision` (`undefined`: still absent).
   * Gives false when another writer came first.
   */
  write(key: string, text: string, revision: string | undefined): Promise<boolean>;
  /** Writes all of the text or none of it, whatever is there, and holds neither text in memory. */
  replace?(key: string, pieces: TextPieces): Promise<void>;
}

export function isUrl(path: string): boolean {
  return /^[a-z][a-z\d+.-]+:\/\//i.test(path);
}
