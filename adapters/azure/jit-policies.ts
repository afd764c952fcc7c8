// Defender for Cloud's just-in-time policies, which show that a rule with its name is its own.

import * as z from "zod";
import { JIT_RULE_PREFIXES } from "../../shared/model/just-in-time.ts";
import { JIT_ACTION } from "../../shared/snapshot/permissions.ts";
import { unique } from "../../shared/util/collections.ts";
import { listPath, restPages, type Session } from "./client.ts";
import { isUnregistered } from "./errors.ts";
import { provePermission, SECURITY_API_VERSION } from "./probe.ts";

const machines = z.array(z.object({ id: z.string(), ports: z.unknown() })).nullish();

/** Leaves out who asked for access, and why. */
const Policy = z.object({
  id: z.string(),
  name: z.string().nullish(),
  properties: z.object({
    virtualMachines: machines,
    requests: z.array(z.object({ virtualMachines: machines })).nullish(),
  }),
});

const Group = z.object({ location: z.string(), securityRules: z.array(z.object({ name: z.string().nullish() })) });

/** The region of an NSG that has a rule with Defender's name. A machine's policy lies in the same region. */
function jitLocation(group: unknown): string[] {
  const { data } = Group.safeParse(group);
  const isJit = (name: string): boolean => JIT_RULE_PREFIXES.some((prefix) => name.toLowerCase().startsWith(prefix));
  return data?.securityRules.some(({ name }) => isJit(name ?? "")) ? [data.location] : [];
}

/**
 * Read after the NSGs, so that the request behind each grant is in the reply, and only where a rule calls for it.
 * They are listed by region, as Azure publishes no action for the list of a whole subscription.
 */
export async function readJitPolicies(session: Session, groups: readonly unknown[]): Promise<void> {
  const { reader, client, subscriptionId } = session;
  const lists = await Promise.all(
    unique(groups.flatMap(jitLocation)).map((location) => {
      const type = `Microsoft.Security/locations/${encodeURIComponent(location)}/jitNetworkAccessPolicies`;
      const path = listPath(session, type, SECURITY_API_VERSION);
      const call = { permission: JIT_ACTION, item: location, absent: isUnregistered };
      return reader.list(call, restPages(client, path, Policy));
    }),
  );
  if (lists.length === 0 || lists.includes(undefined)) return;
  const body = { type: JIT_ACTION.replace(/\/read$/, ""), subscriptionId, value: lists.flatMap((each) => each ?? []) };
  const isWhole = await provePermission(session, JIT_ACTION);
  reader.save("jitNetworkAccessPolicies", isWhole ? body : { ...body, incomplete: true });
}
