import { DeliveryError, type JsonDestination } from "../shared/alerts/destination.ts";
import { isRetryable, postJson, type RetryPolicy, retryableError } from "./http.ts";

function read(response: Response): void {
  if (response.ok) return;
  // The body is not shown, as an error page can quote the URL.
  const cause = `HTTP ${response.status}`;
  if (isRetryable(response)) throw retryableError(response, cause);
  throw new DeliveryError(`the webhook refused the message (${cause})`, { refused: true });
}

export function jsonWebhook(url: URL, retry: RetryPolicy): JsonDestination {
  return { send: (payload) => postJson({ name: "the webhook", url, payload, read }, retry) };
}
