// What each check means to reports, alerts, commands and the fan-out. A new check must have a row here.
import type { ListingKind } from "./estate.ts";
import { CHECK_IDS } from "./report.ts";

export const UNREADABLE = "scope-unreadable";
export const UNLISTED = "scope-unlisted";
export const ALERT_CHECKS = [...CHECK_IDS, UNREADABLE, UNLISTED] as const;
export type AlertCheck = (typeof ALERT_CHECKS)[number];

interface CheckTraits {
  /** What a finding says is wrong. `no-path` is blocked traffic that a failed read could also explain. */
  readonly fault: "exposed" | "admitted" | "blocked" | "no-path" | "shadowed" | "unresolved" | "inventory";
  /** Its traffic is open to the Internet, though the finding is about something more specific. */
  readonly claimsExposure?: true;
  /** How the printed commands mend a finding. Left out, there are none. */
  readonly commands?: "narrow" | "narrow-to-gateway" | "revoke" | "replace-address" | "restore";
  /** Findings depend on NAT gateways and the ledger, which may lie in other scopes. */
  readonly usesGateways?: true;
  /** Findings depend on paths, which may cross hubs. */
  readonly usesPaths?: true;
  /** Findings also go if one of these is no longer collected, which resolves nothing. */
  readonly listings?: readonly ListingKind[];
  /** Only a view of all scopes can show that a baseline entry, or a firewall, has no match. */
  readonly unmatched?: "entry" | "firewall";
}

export const CHECK_TRAITS: Readonly<Record<AlertCheck, CheckTraits>> = {
  "internet-exposure": { fault: "exposed", commands: "narrow", usesPaths: true },
  "drift-added": { fault: "admitted", commands: "revoke" },
  "drift-removed": { fault: "blocked", commands: "restore" },
  "firewall-missing": { fault: "inventory", unmatched: "entry" },
  "firewall-unmanaged": { fault: "inventory", unmatched: "firewall" },
  "reference-unresolved": { fault: "unresolved" },
  "nat-stale": { fault: "admitted", commands: "replace-address", usesGateways: true },
  "nat-missing": { fault: "blocked", commands: "restore", usesGateways: true },
  "nat-unscoped": { fault: "admitted", claimsExposure: true, commands: "narrow-to-gateway", usesGateways: true },
  "partner-outdated": { fault: "admitted", usesGateways: true },
  "lb-allowlist-bypassed": { fault: "admitted", usesPaths: true },
  "lb-traffic-blocked": { fault: "no-path", usesPaths: true },
  "lb-health-check-blocked": { fault: "no-path", usesPaths: true },
  "lb-hairpin": { fault: "admitted", usesPaths: true },
  "flow-forbidden": { fault: "admitted", usesPaths: true },
  "flow-blocked": { fault: "no-path", usesPaths: true },
  "pod-cidr-source": { fault: "admitted" },
  "rule-shadowed": { fault: "shadowed" },
  "attachment-drift": {
    fault: "inventory",
    listings: ["networks", "networkAcls", "interfaces", "balancers", "classicBalancers"],
  },
  [UNREADABLE]: { fault: "inventory" },
  [UNLISTED]: { fault: "inventory" },
};

/** Whether the history counts the traffic of a finding, or of an acceptance, as an exposure. */
export function isExposure({ check }: { readonly check: AlertCheck }): boolean {
  const { fault, claimsExposure = false } = CHECK_TRAITS[check];
  return fault === "exposed" || claimsExposure;
}
