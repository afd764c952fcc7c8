import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import pRetry from "p-retry";
import pThrottle from "p-throttle";
import type { ReadError } from "../shared/model/estate.ts";
import { laterReleaseOf } from "../shared/snapshot/permissions.ts";
import type { Reply, Snapshot } from "../shared/snapshot/snapshot.ts";
import { unique } from "../shared/util/collections.ts";

const CALLS_AT_ONCE = 8;
const PACED_CALLS_AT_ONCE = 4;
const MAX_DELAY_MS = 60_000;
/** A server that does not answer costs a whole timeout for each try, so it gets fewer tries than a busy one. */
const TRIES_ON_TIMEOUT = 2;

/** How long one request is waited for, and how often it is repeated. */
export interface ReadRetryPolicy {
  readonly retries: number;
  /** Doubles with each retry. */
  readonly firstDelayMs: number;
  readonly timeoutMs: number;
  /** How long all the calls of one scope may take. */
  readonly scopeMs: number;
  /** When all reading must stop, in milliseconds since the epoch. */
  readonly deadline: number;
  /** The length of the second in which a `Pace` is counted. Tests shorten it. */
  readonly secondMs: number;
}

/** Limits the requests, retries included, to a service whose request limit is shared with other callers. */
export interface Pace {
  /** The start of the service's permissions. */
  readonly prefix: string;
  readonly perSecond: number;
  readonly burst: number;
}

/** Paced calls queue apart from the others, so that their waiting holds up no other service's. */
interface Lane {
  readonly limit: LimitFunction;
  /** Resolves when the next request may be sent. */
  readonly turn?: () => Promise<void>;
}

const DEFAULT_RETRY: ReadRetryPolicy = {
  retries: 5,
  firstDelayMs: 250,
  timeoutMs: 30_000,
  scopeMs: 15 * 60_000,
  deadline: Infinity,
  secondMs: 1000,
};

/** An SDK's error, interpreted for one cloud. */
export interface Diagnosis extends Omit<ReadError, "call"> {
  /** Trying again may help. */
  readonly transient: boolean;
  readonly retryAfterMs?: number;
  /** The cloud itself said that the caller lacks the permission. */
  readonly denied?: boolean;
}

export interface Call {
  readonly permission: string;
  /** The resource that is asked about, when the call is made once for each. */
  readonly item?: string;
  /** Whether an error only says that there is nothing to read, as when a resource was deleted a moment ago. */
  readonly absent?: (error: unknown) => boolean;
}

export interface Page<T> {
  readonly items: readonly T[];
  readonly next?: string | null;
}

/** The result of a read whose error satisfies the call's `absent`. A failed read gives `undefined`. */
export const ABSENT = null;

interface Failure {
  readonly error: ReadError;
  readonly items: string[];
  /** A denial of a permission that a role made for an earlier release lacks. */
  readonly isExcused: boolean;
}

class TimeoutError extends Error {}

const OUT_OF_TIME: Omit<ReadError, "call"> = {
  code: "OutOfTime",
  message: "The time for reading the scope ran out.",
  hint: "Look for throttling or a slow network. The command allows more time with --scope-timeout.",
};

/** Makes one scope's calls, with timeouts, retries and limited concurrency, and keeps the replies and failures. */
export class ScopeReader {
  readonly #time = new Date().toISOString();
  readonly #unpaced: Lane = { limit: pLimit(CALLS_AT_ONCE) };
  readonly #paced?: Lane & Pick<Pace, "prefix">;
  readonly #outOfTime: AbortSignal;
  readonly #replies: Reply[] = [];
  readonly #failures = new Map<string, Failure>();
  /** Permissions whose call timed out. Repeating such a call for a thousand more resources would stall the scan. */
  readonly #timedOut = new Map<string, TimeoutError>();
  readonly #diagnose: (error: unknown, permission: string) => Diagnosis;
  readonly #retry: ReadRetryPolicy;
  #anySucceeded = false;

  constructor(
    diagnose: (error: unknown, permission: string) => Diagnosis,
    retry?: Partial<ReadRetryPolicy>,
    pace?: Pace,
  ) {
    this.#diagnose = diagnose;
    this.#retry = { ...DEFAULT_RETRY, ...retry };
    const { scopeMs, deadline, secondMs } = this.#retry;
    const signal = AbortSignal.timeout(Math.max(0, Math.floor(Math.min(scopeMs, deadline - Date.now()))));
    // Every call in flight listens, which Node would take for a leak.
    setMaxListeners(0, signal);
    this.#outOfTime = signal;
    if (!pace) return;
    const interval = (pace.burst / pace.perSecond) * secondMs;
    const turn = pThrottle({ limit: pace.burst, interval, strict: true, signal })(async () => {});
    this.#paced = { prefix: pace.prefix, limit: pLimit(PACED_CALLS_AT_ONCE), turn };
  }

  get anySucceeded(): boolean {
    return this.#anySucceeded;
  }

  get<T>(call: Call, send: (signal: AbortSignal) => Promise<T>): Promise<T | typeof ABSENT | undefined> {
    return this.#run(call, () => this.#request(call, send));
  }

  /** Reads every page, or gives nothing: half a list would make the other half look deleted. */
  list<T>(
    call: Call,
    send: (token: string | undefined, signal: AbortSignal) => Promise<Page<T>>,
  ): Promise<T[] | typeof ABSENT | undefined> {
    return this.#run(call, async () => {
      const pages: (readonly T[])[] = [];
      const seen = new Set<string | undefined>();
      let token: string | undefined;
      do {
        if (seen.has(token)) throw new Error("The service keeps sending the same page.");
        seen.add(token);
        const page = await this.#request(call, (signal) => send(token, signal));
        pages.push(page.items);
        token = page.next ?? undefined;
      } while (token);
      return pages.flat();
    });
  }

  /** Keeps a reply as it would read back from a file, so that live and saved scans cannot differ. */
  save(file: string, body: object): void {
    this.#replies.push({ file: `${file}.json`, body: JSON.parse(JSON.stringify(body)) });
  }

  /** Whether a permission that came after the first release has been denied. */
  isMissing(permission: string): boolean {
    return [...this.#failures.values()].some(({ error, isExcused }) => isExcused && error.call === permission);
  }

  /** With `strict`, or where nothing could be read, the denial of a later permission is an error like any other. */
  snapshot(scope: string, strict = false): Snapshot {
    const replies = this.#replies.toSorted((a, b) => (a.file < b.file ? -1 : 1));
    const failures = [...this.#failures].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, failure]) => failure);
    const excused = failures.filter(({ isExcused }) => isExcused && !strict && replies.length > 0);
    const errors = failures
      .filter((failure) => !excused.includes(failure))
      .map(({ error, items }) => ({ ...error, message: error.message + itemsSuffix(items) }));
    const missingPermissions = unique(excused.map(({ error }) => error.call));
    return { scope, time: this.#time, replies, errors, ...(excused.length > 0 && { missingPermissions }) };
  }

  #laneOf(permission: string): Lane {
    return this.#paced && permission.startsWith(this.#paced.prefix) ? this.#paced : this.#unpaced;
  }

  #run<T>(call: Call, read: () => Promise<T>): Promise<T | typeof ABSENT | undefined> {
    return this.#laneOf(call.permission).limit(async () => {
      try {
        const value = await read();
        this.#anySucceeded = true;
        return value;
      } catch (error) {
        if (call.absent?.(error)) return ABSENT;
        if (error instanceof TimeoutError) this.#timedOut.set(call.permission, error);
        this.recordFailure(call, error);
        return undefined;
      }
    });
  }

  async #request<T>({ permission }: Call, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = this.#outOfTime;
    signal.throwIfAborted();
    const timeout = this.#timedOut.get(permission);
    if (timeout) throw timeout;
    const { retries, firstDelayMs, timeoutMs } = this.#retry;
    let timeouts = 0;
    // p-retry treats some kinds of error in its own way, so they pass through it wrapped.
    const attempt = async (): Promise<T> => {
      try {
        await this.#laneOf(permission).turn?.();
        return await withTimeout(timeoutMs, signal, send);
      } catch (cause) {
        throw new Error("failed", { cause });
      }
    };
    return pRetry(attempt, {
      signal,
      retries,
      minTimeout: firstDelayMs,
      maxTimeout: MAX_DELAY_MS,
      randomize: true,
      shouldRetry: async ({ cause, retriesLeft }) => {
        if (cause instanceof TimeoutError) return ++timeouts < TRIES_ON_TIMEOUT;
        const { transient, retryAfterMs = 0 } = this.#diagnose(cause, permission);
        if (!transient || retriesLeft === 0 || retryAfterMs > MAX_DELAY_MS) return false;
        await sleep(retryAfterMs, undefined, { signal });
        return true;
      },
    }).catch((error: Error) => Promise.reject(signal.aborted ? signal.reason : error.cause));
  }

  #explain(cause: unknown, permission: string): Omit<Diagnosis, "transient"> {
    if (this.#outOfTime.aborted && cause === this.#outOfTime.reason) return OUT_OF_TIME;
    if (cause instanceof TimeoutError) return { code: "Timeout", message: cause.message };
    return this.#diagnose(cause, permission);
  }

  /** The same failure for many resources is one error. */
  recordFailure({ permission, item }: Call, cause: unknown): void {
    const { code, message, hint, denied = false } = this.#explain(cause, permission);
    const key = `${permission} ${code}`;
    const error = { call: permission, ...(code && { code }), message, ...(hint && { hint }) };
    const isExcused = denied && laterReleaseOf(permission) !== undefined;
    const failure = this.#failures.get(key) ?? { error, items: [], isExcused };
    if (item) failure.items.push(item);
    this.#failures.set(key, failure);
  }
}

/** A race as well as a signal, because an SDK that is waiting for credentials ignores the signal. */
function withTimeout<T>(
  timeoutMs: number,
  outOfTime: AbortSignal,
  send: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outOfTime.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  outOfTime.addEventListener("abort", abort);
  let timer: NodeJS.Timeout;
  return new Promise<T>((resolve, reject) => {
    controller.signal.addEventListener("abort", () => reject(outOfTime.reason));
    timer = setTimeout(() => {
      reject(new TimeoutError(`No answer within ${timeoutMs / 1000} s.`));
      abort();
    }, timeoutMs);
    send(controller.signal).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    outOfTime.removeEventListener("abort", abort);
  });
}

function itemsSuffix([first, ...others]: readonly string[]): string {
  if (first === undefined) return "";
  return others.length === 0 ? ` (for ${first})` : ` (for ${first} and ${others.length} more)`;
}

/** A file name for one resource's reply: readable, safe on any file system, and unique even where case is ignored. */
export function itemFile(kind: string, name: string, id: string): string {
  const readable = name.replace(/[^\w-]+/g, "-").slice(0, 48);
  return `${kind}.${readable}-${createHash("sha256").update(id).digest("hex").slice(0, 12)}`;
}
