// Decides whether a finding is gone or may have been missed. A failed read must not close a pull request.

import type { CheckContext } from "../analysis/context.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import type { Scope } from "../model/estate.ts";
import type { RouteKind } from "../model/network.ts";
import type { CheckId } from "../model/report.ts";
import { DIRECTIONS, flattenPeers } from "../model/rule.ts";
import { tryCidr } from "../packets/address.ts";
import { findingId } from "../report/build.ts";
import type { FixPass } from "./fix-pass.ts";
import type { ScanEvidence } from "./pull-requests/proposal.ts";

const HUB_ROUTES: readonly RouteKind[] = ["peering", "transit", "appliance"];

/** Whether a firewall still names the address while this run knows no present or past owner of it. */
function isUnexplained(address: string, { addresses, firewallContexts }: CheckContext): boolean {
  const old = tryCidr(address);
  return (
    old !== undefined &&
    addresses.entriesAt(old).length === 0 &&
    firewallContexts.some(({ firewall, declared }) =>
      DIRECTIONS.flatMap((direction) => (declared ? firewall[direction].rules : []))
        .flatMap(({ remote }) => flattenPeers(remote))
        .some(({ endpoints }) => endpoints.equals(old)),
    )
  );
}

/** Whether the scope's role lacks a permission for hubs, while something that was read points to a hub. */
function mayHideHub({ missingPermissions, topology }: Scope): boolean {
  if (!missingPermissions) return false;
  const routes = [...topology.subnets.values()].flatMap(({ routeTable }) => routeTable?.routes ?? []);
  return topology.unmodelled.length > 0 || routes.some(({ kind }) => HUB_ROUTES.includes(kind));
}

export function buildEvidence({ context, results }: FixPass): ScanEvidence {
  const { scopes, mode } = context;
  // A finding in one scope can rest on a gateway or a route in another.
  const hasFailed = scopes.some(({ errors }) => errors.length > 0);
  const missesHub = scopes.some(mayHideHub);
  const seesGateways = mode === "lint" || scopes.some(({ listed }) => listed.has("natGateways"));
  return {
    scopes,
    findings: results.map((each) => ({ id: findingId(each) })),
    mayHaveMissed(cause) {
      const [check = "", address = ""] = cause.split(" ");
      const traits = CHECK_TRAITS[check as CheckId];
      if (hasFailed || (traits?.usesGateways && !seesGateways)) return true;
      if (missesHub && (traits?.usesPaths || traits?.usesGateways)) return true;
      return traits?.commands === "replace-address" && isUnexplained(address, context);
    },
  };
}
