// The groups that an EMR cluster names as its managed groups, into which EMR writes rules.
import { memoiseWeak } from "../../util/cache.ts";
import { GROUP_TYPES } from "./deployment.ts";
import type { InstanceFinder } from "./finder.ts";

const ARGUMENTS = [
  "emr_managed_master_security_group",
  "emr_managed_slave_security_group",
  "service_access_security_group",
];

/** Their addresses. */
export const findEmrGroups: (finder: InstanceFinder) => ReadonlySet<string> = memoiseWeak((finder: InstanceFinder) => {
  const blocks = finder.managed(["aws_emr_cluster"]).flatMap((cluster) => cluster.blocks("ec2_attributes"));
  const values = blocks.flatMap((block) => ARGUMENTS.map((name) => block.get(name)));
  return new Set(values.flatMap((value) => finder.resolve(value, GROUP_TYPES)?.address ?? []));
});
