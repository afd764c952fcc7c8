import { expect, it } from "vitest";
import { updateLedger } from "../../../shared/analysis/addresses/update.ts";
import { readScope } from "../../../shared/snapshot/read.ts";
import { StateError } from "../../../shared/util/versioned-document.ts";
import { AWS_SCOPE, aGateway, awsSnapshot, egress } from "../../support/aws.ts";
import { aResource, armId, armList, azureSnapshot } from "../../support/azure.ts";
import { memoryStore } from "../../support/memory.ts";
import { scanOf } from "../../support/scan.ts";

const day = (number) => new Date(Date.UTC(2030, 0, number)).toISOString();
const seeing = (ledger, snapshot, number) => updateLedger(ledger, [readScope(snapshot)], day(number));
const withGateway = (address, overrides = {}) => awsSnapshot(egress([aGateway("prod", [address], overrides)]));
const lines = (ledger) =>
  Object.values(ledger).flatMap(({ tenures }) =>
    tenures.map(({ address, owner, goneAt }) => `${address} ${owner.kind}${goneAt ? " gone" : ""}`),
  );

it("keeps when an address was first and last seen", () => {
  const ledger = [1, 2, 3].reduce((known, number) => seeing(known, withGateway("192.0.2.1"), number), {});

  expect(ledger[AWS_SCOPE].tenures).toMatchObject(
    Array(2).fill({ address: "192.0.2.1", firstSeen: day(1), lastSeen: day(3) }),
  );
});

it("lets an older reading add to the past without undoing the present", () => {
  const ledger = seeing(seeing({}, withGateway("192.0.2.2"), 5), { ...withGateway("192.0.2.1"), time: day(1) }, 6);

  expect(lines(ledger)).toEqual([
    "192.0.2.1 elastic-ip gone",
    "192.0.2.1 nat-gateway gone",
    "192.0.2.2 elastic-ip",
    "192.0.2.2 nat-gateway",
  ]);
});

it("does not grow with a gateway that is rebuilt daily, or with addresses that were never a gateway's", () => {
  const daily = (number) =>
    awsSnapshot(
      egress([aGateway("prod", ["192.0.2.1"], { NatGatewayId: `nat-${number}` })], {
        spare: [`198.51.${number >> 8}.${number & 255}`],
      }),
    );
  const after = (days) =>
    lines([...Array(days).keys()].reduce((known, number) => seeing(known, daily(number), number), {})).length;

  expect(after(300)).toBe(after(150));
});

it("records no failed gateway, no instance's own address and no dynamic public IP", () => {
  const aws = awsSnapshot([
    { NatGateways: [aGateway("prod", ["192.0.2.1"], { State: "failed" })] },
    { NetworkInterfaces: [{ NetworkInterfaceId: "eni-1", Groups: [], Association: { PublicIp: "192.0.2.2" } }] },
  ]);
  const azure = azureSnapshot([
    armList(
      "publicIPAddresses",
      aResource("publicIPAddresses", "vm", { ipAddress: "192.0.2.3", publicIPAllocationMethod: "Dynamic" }),
    ),
  ]);

  expect(seeing(seeing({}, aws, 1), azure, 1)).toEqual({});
});

it("takes the front end of an outbound rule for a gateway, and no other", () => {
  const frontend = (name) => ({
    id: armId("loadBalancers", `lb/frontendIPConfigurations/${name}`),
    properties: { publicIPAddress: { id: armId("publicIPAddresses", name) } },
  });
  const balancer = {
    frontendIPConfigurations: [frontend("out"), frontend("in")],
    outboundRules: [{ properties: { frontendIPConfigurations: [frontend("out")] } }],
  };
  const snapshot = azureSnapshot([
    armList("loadBalancers", aResource("loadBalancers", "lb", balancer)),
    armList(
      "publicIPAddresses",
      aResource("publicIPAddresses", "out", { ipAddress: "192.0.2.1" }),
      aResource("publicIPAddresses", "in", { ipAddress: "192.0.2.2" }),
    ),
  ]);

  expect(lines(seeing({}, snapshot, 1))).toEqual([
    "192.0.2.1 load-balancer",
    "192.0.2.1 public-ip",
    "192.0.2.2 public-ip",
  ]);
});

it("does not let one nameless account's files end another's gateway", () => {
  const nameless = (address, VpcId) =>
    awsSnapshot([{ NatGateways: [aGateway("prod", [address], { VpcId })] }], "aws:unknown:unknown");

  expect(lines(seeing(seeing({}, nameless("192.0.2.1", "vpc-a"), 1), nameless("192.0.2.2", "vpc-b"), 2))).toEqual([
    "192.0.2.1 nat-gateway",
    "192.0.2.2 nat-gateway",
  ]);
});

it("loses no entry when scans run at once", async () => {
  const state = memoryStore();
  const scopes = ["aws:111111111111:us-east-1", "aws:111111111111:eu-west-1", "aws:222222222222:us-east-1"];
  await Promise.all(scopes.map((scope, index) => scanOf({ ...withGateway(`192.0.2.${index}`), scope }, "", { state })));

  expect(Object.keys(JSON.parse(state.texts.get("ledger.json")).data).sort()).toEqual(scopes.toSorted());
});

it("still reports, as incomplete, when the store cannot be reached", async () => {
  const state = {
    ...memoryStore(),
    read: () => Promise.reject(new StateError("read", "memory", "ledger.json", "no route")),
  };

  expect((await scanOf(withGateway("192.0.2.1"), "", { state })).scopes).toMatchObject([
    { status: "complete" },
    { id: "state", status: "failed" },
  ]);
});
