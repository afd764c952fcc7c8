import { findSnatPaths } from "../../apply/controller.ts";
import type { Simulator } from "../../changes/simulate.ts";
import { resourceOf } from "../../checks/check.ts";
import { toListener } from "../../checks/lb-common.ts";
import type { CheckResult } from "../../checks/run.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import type { Scope } from "../../model/estate.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { findServiceAllowlists } from "../../paths/allowlists.ts";
import { uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import type { FixGoal, Reason } from "../goal.ts";

export function preserveClients(result: CheckResult, scope: Scope, { context }: Simulator): FixGoal | Reason {
  const { candidate, traffic } = result;
  const balancer = scope.topology.balancers.find(({ id }) => id === resourceOf(candidate).id);
  if (!balancer || balancer.firewalls.length > 0) return "it is the balancer's own security group that admits them";
  const paths = findSnatPaths(balancer, scope, context).filter(({ listener }) =>
    toListener(listener, ADDRESSES).overlaps(traffic),
  );
  if (paths.length === 0) return "preserving client addresses would not keep them out";
  const allowlists = paths.flatMap(({ listener }) => findServiceAllowlists(context, balancer, listener));
  if (allowlists.length === 0) return "the baseline holds no Service for this balancer";
  const distinct = uniqueBy(allowlists, ({ place }) => `${place.file} ${place.line}`);
  const services = distinct.filter((each) => !each.preservesClients);
  const [first] = services;
  if (!first) return "the Service has the annotation, so it is the cluster that has to be brought into line with it";
  const admitting = `${balancer.name}: ${describeServices(traffic)} from`;
  return {
    result,
    cause: `lb-allowlist-bypassed ${first.id} ${first.place.file}`,
    title: `Preserve client addresses for Service ${first.id}`,
    changes: services.map((service) => ({ kind: "preserve", service })),
    resolves: traffic,
    loses: PacketSet.NONE,
    gains: PacketSet.NONE,
    needs: PacketSet.NONE,
    effect: {
      before: `${admitting} clients outside the Service's ranges too`,
      after: `${admitting} ${listOf(first.clients?.map(({ text }) => text) ?? [], 16)}`,
    },
    limits: [
      "The proof takes it that the controller applies the annotation, and keeps up the rules that it wrote on the targets' groups.",
      "The targets then see their clients' addresses, which their own allowlists and network policies must admit.",
    ],
  };
}
