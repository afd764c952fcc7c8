// What each firewall would gain and lose.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { isServedList } from "../apply/allowlists.ts";
import { peerLabels, toParts } from "../model/describe/traffic.ts";
import { Policy } from "../model/policy.ts";
import type { PreviewedChange } from "../model/preview-report.ts";
import type { ReportedHost } from "../model/report.ts";
import { scopedId } from "../model/resource.ts";
import { DIRECTIONS, type Direction, type Rule } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { reportedResource, reportedRule } from "../report/build.ts";
import { unique, uniqueBy } from "../util/collections.ts";
import { AccessComparison } from "./access.ts";

interface Versions {
  /** The later one, unless it is deleted. */
  readonly fw: FirewallContext;
  readonly before?: FirewallContext;
  readonly after?: FirewallContext;
}

function actionOf({ before, after }: Versions, isMoved: boolean): PreviewedChange["action"] {
  if (!before) return "created";
  if (!after) return "deleted";
  return isMoved ? "attached" : "changed";
}

function findCutOff(access: AccessComparison, id: string, direction: Direction, lost: PacketSet): ReportedHost[] {
  const moved = access.moved().get(id) ?? [];
  const among = direction === "ingress" ? "sendersTo" : "sendersAmong";
  const behind = lost.isEmpty() ? [] : access.behind(id);
  // A host that leaves a group also loses what others admit from that group, whatever the group's own rules are.
  return uniqueBy([...access[among](behind, lost), ...access[among](moved, PacketSet.ALL)], (host) => host.id);
}

function describe(
  versions: Versions,
  direction: Direction,
  manual: readonly Rule[],
  access: AccessComparison,
): PreviewedChange[] {
  const { fw, before, after } = versions;
  const { id, scope } = fw.firewall;
  const [was, is] = [before?.firewall[direction] ?? Policy.CLOSED, after?.firewall[direction] ?? Policy.CLOSED];
  const action = actionOf(versions, access.moved().has(id));
  const removesManualRules = manual.filter((rule) => rule.direction === direction).map(reportedRule);
  if (was === is && action === "changed" && removesManualRules.length === 0) return [];
  const [gained, lost] = [is.admitted.subtract(was.admitted), was.admitted.subtract(is.admitted)];
  const hosts = isServedList(fw.firewall)
    ? access.gatewaysTo(fw.firewall, lost)
    : findCutOff(access, id, direction, lost);
  const isEmpty = gained.isEmpty() && lost.isEmpty() && hosts.length + removesManualRules.length === 0;
  if (isEmpty && (action === "changed" || direction === "egress")) return [];
  const labels = peerLabels([...is.rules, ...was.rules]);
  const resource = reportedResource({ about: fw, direction, describe: () => undefined });
  const traffic = { gained: toParts(gained, labels), lost: toParts(lost, labels) };
  return [{ scope, resource, action, direction, ...traffic, hosts, removesManualRules }];
}

export function findChanges(
  before: CheckContext,
  after: CheckContext,
  manual: ReadonlyMap<string, readonly Rule[]>,
): PreviewedChange[] {
  const index = ({ firewallContexts }: CheckContext): Map<string, FirewallContext> =>
    new Map(firewallContexts.map((fw) => [scopedId(fw.firewall), fw]));
  const [earlier, later] = [index(before), index(after)];
  const access = new AccessComparison(before, after);
  return unique([...earlier.keys(), ...later.keys()]).flatMap((key) => {
    const versions = { before: earlier.get(key), after: later.get(key) };
    const fw = versions.after ?? versions.before;
    // An undeclared list counts as a firewall only while no group uses it, so it comes and goes with its first and last user.
    if (!fw || (fw.firewall.kind === "prefix-list" && !(versions.before && versions.after))) return [];
    return DIRECTIONS.flatMap((direction) => describe({ fw, ...versions }, direction, manual.get(key) ?? [], access));
  });
}
