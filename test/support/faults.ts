import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

/** One request that a loopback cloud received. */
export interface CloudCall {
  /** The permission that it needs, such as `ec2:DescribeSubnets` or `Microsoft.Network/natGateways/read`. */
  call: string;
  /** The AWS account whose assumed role made it, if one did. */
  account?: string;
  /** The region or subscription. */
  where: string;
  /** The resources that it asks about, if any, joined by commas. */
  item: string;
  /** Counted from 0. */
  page: number;
  params: Record<string, string>;
}

/** Makes the matching requests fail. A field that is left out matches every request. */
export interface Fault extends Partial<Pick<CloudCall, "call" | "account" | "where" | "item" | "page">> {
  /** `drop` closes the connection before the reply, `cut` in the middle of it; `html` is a proxy's 200 page. */
  kind: "throttle" | "deny" | "error" | "drop" | "cut" | "hang" | "html" | "reply";
  /** What a `reply` holds. It has a request id, and status 200 unless `status` is given. */
  body?: string;
  /** By default, for ever. */
  times?: number;
  status?: number;
  code?: string;
  message?: string;
  retryAfter?: string;
}

export interface Paging {
  /** The most items on a page. By default, as many as were asked for. */
  pageSize?: number;
  /** Puts an empty page, with a token, before each real one. */
  emptyPages?: boolean;
}

export function pageOf<T>(items: T[], page: number, size: number, emptyPages = false) {
  if (emptyPages && page % 2 === 0) return { items: [], more: true };
  const start = (emptyPages ? (page - 1) / 2 : page) * size;
  return { items: items.slice(start, start + size), more: start + size < items.length };
}

/** Records the calls of a loopback cloud and decides which of them fail. */
export class Traffic {
  readonly calls: CloudCall[] = [];
  #faults: Fault[] = [];

  fail = (...faults: Fault[]) => {
    this.#faults.push(...faults.map((fault) => ({ ...fault })));
  };

  /** Forgets all calls and faults. */
  reset = () => {
    this.calls.length = 0;
    this.#faults = [];
  };

  receive(call: CloudCall): Fault | undefined {
    this.calls.push(call);
    const fault = this.#faults.find(
      (fault) =>
        fault.times !== 0 &&
        (["call", "account", "where", "page"] as const).every(
          (key) => fault[key] === undefined || fault[key] === call[key],
        ) &&
        call.item.includes(fault.item ?? ""),
    );
    if (fault?.times) fault.times--;
    return fault;
  }
}

/** Acts out the faults that are the same for every cloud, and says whether this was one. */
export function breakConnection(fault: Fault | undefined, response: ServerResponse): boolean {
  switch (fault?.kind) {
    case "drop":
      response.destroy();
      return true;
    case "cut":
      response.writeHead(200, { "content-length": 1000 }).write("{", () => response.destroy());
      return true;
    case "html":
      response.writeHead(200, { "content-type": "text/html" }).end("<html><body>Please sign in</body></html>");
      return true;
    case "reply":
      response.writeHead(fault.status ?? 200, { "x-amzn-requestid": "request-1", "x-ms-request-id": "request-1" });
      response.end(fault.body);
      return true;
    default:
      return fault?.kind === "hang";
  }
}

export async function bodyOf(request: IncomingMessage): Promise<string> {
  return Buffer.concat(await request.toArray()).toString();
}

export async function listen(server: Server) {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise<void>((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
