// What the clients of all services have in common.

export const SDK_TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 30_000 };

/** Node's codes for a connection that may work on another try. */
export const NETWORK_ERROR = /^(ECONN(RESET|REFUSED|ABORTED)|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|EAI_AGAIN)$/;

/** `Retry-After` holds seconds or a date. Without it, the wait is 0. */
export function retryAfterSeconds(header = ""): number {
  const asked = /^[\d.]+$/.test(header) ? Number(header) : Math.ceil((Date.parse(header) - Date.now()) / 1000);
  return Math.max(0, asked || 0);
}

/** Gives `undefined` for what is not JSON. The parser's own error would quote the text, which may be secret. */
export function tryParseJson(text: string | null | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
