import { expect, it } from "vitest";
import { explain } from "../../shared/paths/explain/explain.ts";
import { parseService } from "../../shared/paths/explain/query.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { aGroup, allow } from "../support/aws.ts";
import { aHubAndSpokes, idIn } from "../support/azure-hub.ts";
import { anNlb, withReplies } from "../support/front-ends.ts";
import { anAwsEstate } from "../support/hub.ts";
import { baselineOf, findingsOf, scanOf } from "../support/scan.ts";
import { flows } from "./flows/support.ts";

/** Two VPCs with no route between them. */
function onAws({ type = "vpc_endpoint", accepts = "tcp/443", admits = "10.2.0.0/16", nlb = {} }) {
  const estate = anAwsEstate({ vpcs: { app: {}, db: { ingress: [allow("tcp/5432", admits)] } } });
  const endpoint = {
    NetworkInterfaceId: "eni-link",
    InterfaceType: type,
    VpcId: "vpc-app",
    SubnetId: "subnet-app-app",
  };
  const own = [
    { NetworkInterfaces: [{ ...endpoint, PrivateIpAddress: "10.1.1.50", Groups: [{ GroupId: "sg-link" }] }] },
    { SecurityGroups: [aGroup("link", allow(accepts, "sg-app"), { VpcId: "vpc-app", OwnerId: "100000000001" })] },
  ];
  return withReplies(
    withReplies(estate, 0, own),
    1,
    anNlb("db", 2, { internal: true, targets: ["10.2.1.10"], ...nlb }),
  );
}

function onAzure(groupId: string) {
  const subnet = (place: string) => ({ id: idIn(place, `virtualNetworks/${place}/subnets/main`) });
  const part = (path: string) => ({ id: idIn("db", `loadBalancers/inner/${path}`) });
  const endpoint = {
    id: idIn("app", "networkInterfaces/link"),
    privateEndpoint: { id: idIn("app", "privateEndpoints/link") },
    ipConfigurations: [
      { privateIPAddress: "10.1.1.50", subnet: subnet("app"), privateLinkConnectionProperties: { groupId } },
    ],
  };
  const backend = { ipAddress: "10.2.1.4", virtualNetwork: { id: idIn("db", "virtualNetworks/db") } };
  const rule = { protocol: "Tcp", frontendPort: 443, backendPort: 5432, frontendIPConfiguration: part("fronts/a") };
  const balancer = {
    id: idIn("db", "loadBalancers/inner"),
    sku: { name: "Standard" },
    frontendIPConfigurations: [{ ...part("fronts/a"), privateIPAddress: "10.2.1.100", subnet: subnet("db") }],
    backendAddressPools: [{ ...part("pools/a"), loadBalancerBackendAddresses: [backend] }],
    loadBalancingRules: [{ ...part("rules/a"), ...rule, backendAddressPool: part("pools/a") }],
  };
  const estate = aHubAndSpokes({ app: { routes: [] }, db: { routes: [] } });
  return withReplies(withReplies(estate, 1, [{ value: [endpoint] }]), 2, [{ value: [balancer] }]);
}

it.each([
  ["an endpoint and a balancer", onAws({}), "unknown"],
  ["no endpoint", onAws({ type: "interface" }), "blocked"],
  ["an endpoint that is closed on the listener's port", onAws({ accepts: "tcp/25" }), "blocked"],
  ["a balancer for another port", onAws({ nlb: { targetPort: 80 } }), "blocked"],
  ["a target that refuses its balancer", onAws({ admits: "10.1.0.0/16" }), "blocked"],
  ["an endpoint for a private link service", onAzure(""), "unknown"],
  ["an endpoint for Azure Storage", onAzure("blob"), "blocked"],
])("with %s", async (_name, estate, outcome) => {
  const answer = explain("group:app", "group:db", parseService("5432"), estate.map(readScope), await baselineOf());
  const report = await scanOf(estate, flows("require group:app group:db"));

  expect(answer.outcome).toBe(outcome);
  expect(findingsOf(report, "flow-blocked")).toHaveLength(outcome === "blocked" ? 1 : 0);
});
