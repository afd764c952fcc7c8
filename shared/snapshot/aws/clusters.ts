import * as z from "zod";
import type { Firewall } from "../../model/firewall.ts";
import { kubernetesApi } from "../kubernetes-api.ts";
import { type AwsListings, list, type NetworkOf, text } from "./replies.ts";

const clusterSchema = z.object({
  name: z.string(),
  arn: text,
  tags: z.record(z.string(), z.string()).nullish(),
  resourcesVpcConfig: z
    .object({ vpcId: text, endpointPublicAccess: z.boolean().nullish(), publicAccessCidrs: list(z.string()) })
    .nullish(),
});

export function readClusters(listings: AwsListings, scope: string, networkOf: NetworkOf): Firewall[] {
  return listings.build("clusters", clusterSchema, ({ name, arn, tags, resourcesVpcConfig: access }) =>
    kubernetesApi(
      { id: arn ?? name, name, scope, networks: networkOf(access?.vpcId), tags: new Map(Object.entries(tags ?? {})) },
      // A connected cluster has no such settings, and no endpoint at AWS.
      access ? (access.endpointPublicAccess ?? true) : false,
      access?.publicAccessCidrs ?? [],
    ),
  );
}
