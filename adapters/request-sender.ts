import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import pRetry from "p-retry";
import pThrottle from "p-throttle";
import type { ReadError } from "../shared/model/estate.ts";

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

class TimeoutError extends Error {}

const OUT_OF_TIME: Omit<ReadError, "call"> = {
  code: "OutOfTime",
  message: "The time for reading the scope ran out.",
  hint: "Look for throttling or a slow network. The command allows more time with --scope-timeout.",
};

/** Sends one scope's requests, with timeouts, retries, pacing and limited concurrency. */
export class RequestSender {
  readonly #unpaced: Lane = { limit: pLimit(CALLS_AT_ONCE) };
  readonly #paced?: Lane & Pick<Pace, "prefix">;
  readonly #outOfTime: AbortSignal;
  /** Permissions whose call timed out. Repeating such a call for a thousand more resources would stall the scan. */
  readonly #timedOut = new Map<string, TimeoutError>();
  readonly #diagnose: (error: unknown, permission: string) => Diagnosis;
  readonly #retry: ReadRetryPolicy;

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

  /** Runs all the requests of one call, once there is room for it. */
  queue<T>(permission: string, read: () => Promise<T>): Promise<T> {
    return this.#laneOf(permission).limit(() =>
      read().catch((error: unknown) => {
        if (error instanceof TimeoutError) this.#timedOut.set(permission, error);
        throw error;
      }),
    );
  }

  async send<T>(permission: string, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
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

  explain(cause: unknown, permission: string): Omit<Diagnosis, "transient"> {
    if (this.#outOfTime.aborted && cause === this.#outOfTime.reason) return OUT_OF_TIME;
    if (cause instanceof TimeoutError) return { code: "Timeout", message: cause.message };
    return this.#diagnose(cause, permission);
  }

  #laneOf(permission: string): Lane {
    return this.#paced && permission.startsWith(this.#paced.prefix) ? this.#paced : this.#unpaced;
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
