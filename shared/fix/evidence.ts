// What a run can say of the findings that it does not show. "Could not look" closes no pull request.
import type { Context } from "../analysis/context.ts";

import { DIRECTIONS, literalsOf } from "../model/rule.ts";
import { tryCidr } from "../packets/address.ts";
import { findingId } from "../report/build.ts";
import type { Evidence } from "./pull-requests/proposal.ts";
import type { Round } from "./round.ts";

/** A firewall still names the address, and nothing in this run says whose it is or was. */
function isUnexplained(address: string, { addresses, subjects }: Context): boolean {
  const old = tryCidr(address);
  return (
    old !== undefined &&
    addresses.entriesAt(old).length === 0 &&
    subjects.some(({ firewall, declared }) =>
      DIRECTIONS.flatMap((direction) => (declared ? firewall[direction].rules : []))
        .flatMap(({ remote }) => literalsOf(remote))
        .some(({ endpoints }) => endpoints.equals(old)),
    )
  );
}

export function evidenceOf({ context, judgements }: Round): Evidence {
  const { scopes, mode } = context;
  // A finding in one scope can rest on a gateway or a route in another.
  const hasFailed = scopes.some(({ errors }) => errors.length > 0);
  const seesGateways = mode === "lint" || scopes.some(({ listed }) => listed.has("natGateways"));
  return {
    scopes,
    findings: judgements.map((each) => ({ id: findingId(each) })),
    mayHaveMissed(cause) {
      const [check = "", address = ""] = cause.split(" ");
      if (hasFailed || (check.startsWith("nat-") && !seesGateways)) return true;
      return check === "nat-stale" && isUnexplained(address, context);
    },
  };
}
