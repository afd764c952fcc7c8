/** Where something is written. */
export interface Place {
  readonly file: string;
  readonly line?: number;
  /** For a place in a module, the calls in the user's own code that lead to it, outermost first. */
  readonly calls?: readonly Place[];
  /** The tool that wrote the file, and would write over an edit to it. */
  readonly generatedBy?: "CDK" | "Helm";
}

/** A stretch of a file. The offsets fit `String.slice` on its decoded text. */
export interface Span extends Place {
  readonly start: number;
  readonly end: number;
}

export function formatPlace(place: Place): string {
  return place.line === undefined ? place.file : `${place.file}:${place.line}`;
}

/** Input that the user can mend. It is shown without a stack trace, and the command exits with 2. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly reason: string;
  readonly place: Place | undefined;

  constructor(reason: string, place?: Place) {
    super(place ? `${formatPlace(place)}: ${reason}` : reason);
    this.reason = reason;
    this.place = place;
  }
}

/** A file that may not be read. It is never passed over in silence, as what it holds would then pass for absent. */
export class RefusedRead extends InputError {}

/** Input that is larger or deeper than is read. */
export class LimitError extends InputError {}

/** Gives an InputError in place of throwing it, for a part whose failure must not stop the rest. */
export async function attempt<T>(read: () => T | Promise<T>): Promise<T | InputError> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** Undefined for input that is not valid, where that leaves only this one value unknown. */
export function ifValid<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** An InputError about one value, by which a caller can find the field at fault. */
export class ValueError extends InputError {
  constructor(
    readonly value: string,
    reason: string,
  ) {
    super(reason);
  }
}

/** Runs a parser that does not know where its text came from, and gives its errors that place. */
export function at<T>(place: Place | undefined, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof InputError && !error.place ? new InputError(error.reason, place) : error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
