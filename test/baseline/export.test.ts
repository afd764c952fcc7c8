// The Terraform tests export every case that they run. These are the other formats.
import { expect, it } from "vitest";
import { exportOf, found, group, ingress, load, reportOf } from "./formats/terraform/code.ts";

const TALOS = `version: v1alpha1
machine: { type: controlplane, token: hunter2, network: { interfaces: [{ addresses: [10.5.0.2/24] }] } }
cluster: { secret: hunter2, network: { podSubnets: [10.244.0.0/16] } }
---
{ apiVersion: v1alpha1, kind: NetworkDefaultActionConfig, ingress: block }
---
apiVersion: v1alpha1
kind: NetworkRuleConfig
name: apid
portSelector: { ports: [50000, 10250-10251], protocol: tcp }
ingress: [{ subnet: 0.0.0.0/0, except: 192.0.2.0/24 }, { subnet: $ADMINS }]
`;

const SERVICE = `apiVersion: v1
kind: Service
metadata: { name: shop }
spec: { type: LoadBalancer, ports: [{ port: 443 }], loadBalancerSourceRanges: [192.0.2.0/24] }
---
{ apiVersion: v1, kind: Secret, stringData: { key: hunter2 } }
`;

it("keeps a Talos machine's firewall and none of its secrets", async () => {
  expect(await found({ "node.yaml": TALOS })).toContainEqual(expect.stringMatching(/^internet-exposure/));
  expect(await exportOf({ "node.yaml": TALOS })).not.toContain("hunter2");
});

it("keeps a Service's allowlist", async () => {
  const exported = await exportOf({ "shop.yaml": SERVICE });
  const promiseIn = async (text) =>
    (await load({ "shop.yaml": text })).services.map(({ id, services, clients, place }) => [
      id,
      services,
      clients.map(({ endpoints }) => endpoints),
      place,
    ]);

  expect(await promiseIn(exported)).toEqual(await promiseIn(SERVICE));
  expect(exported).not.toContain("hunter2");
});

it("points at the code, and exports itself unchanged", async () => {
  const code = { "main.tf": group("api", ingress(22, 'cidr_blocks = ["0.0.0.0/0"]')) };
  const exported = await exportOf({ ...code, "driftwall.yaml": "version: 1\nchecks: { internet-exposure: low }" });

  expect((await reportOf({ "e.yaml": exported })).findings).toMatchObject([
    { severity: "low", resource: { id: "aws_security_group.api" }, rules: [{ file: "main.tf", line: 3 }] },
  ]);
  expect(await exportOf({ "e.yaml": exported })).toBe(exported);
});
