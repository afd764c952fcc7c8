// The groups that an EMR cluster names as its managed groups, into which EMR writes rules.
import { memoiseWeak } from "../../../util/cache.ts";
import type { StackDeployment } from "./deployment.ts";
import { property } from "./evaluate.ts";
import { field } from "./node.ts";
import type { StackResource } from "./stack.ts";
import { alternatives } from "./values.ts";

const PROPERTIES = ["EmrManagedMasterSecurityGroup", "EmrManagedSlaveSecurityGroup", "ServiceAccessSecurityGroup"];

export const findEmrGroups: (deployment: StackDeployment) => ReadonlySet<StackResource> = memoiseWeak(
  (deployment: StackDeployment) => {
    const values = deployment
      .ofType("AWS::EMR::Cluster")
      .flatMap(({ properties }) =>
        PROPERTIES.flatMap((name) => alternatives(property(field(properties, "Instances"), name))),
      );
    return new Set(values.flatMap(({ value }) => (value.kind === "attribute" ? value.resource : [])));
  },
);
