// Environments are made from the same code, so they have the same names and the same addresses.
import { describe, expect, it } from "vitest";
import { allow, awsSnapshot, groups, tagList } from "../../../support/aws.ts";
import { aState, estate, found, group, ingress, live, load, resource } from "./code.ts";

const SSH = ingress(22, 'cidr_blocks = ["10.0.0.0/8"]');
const ssh = allow("tcp/22", "10.0.0.0/8");

describe("a group whose only namesake is in a VPC of another name", () => {
  const inVpc = (name, ...rules) =>
    resource("aws_vpc.main", `tags = { Name = "${name}" }`) + group("api", "vpc_id = aws_vpc.main.id", ...rules);
  const Vpcs = ["dev", "prod"].map((Name) => ({ VpcId: `vpc-${Name}`, Tags: tagList({ Name }) }));
  const withProd = (...others) => awsSnapshot([groups(live("api", ssh, { VpcId: "vpc-prod" }), ...others), { Vpcs }]);

  it("is missing if other code claims that one", async () => {
    expect(await found({ "dev/main.tf": inVpc("dev", SSH), "prod/main.tf": inVpc("prod") }, withProd())).toEqual([
      "drift-added api: TCP 22 from 10.0.0.0/8",
      "firewall-missing api",
    ]);
  });

  it("is missing if its own VPC is there", async () => {
    const snapshot = withProd(live("default", [], { VpcId: "vpc-dev" }));

    expect(await found(inVpc("dev", SSH), snapshot)).toEqual(["firewall-missing api"]);
  });

  it("is that one otherwise, as the VPC may have been renamed", async () => {
    expect(await found(inVpc("production", SSH), withProd())).toEqual([]);
  });
});

describe("states of configurations that declare the same addresses", () => {
  const code = {
    "envs/dev/main.tf": resource("aws_security_group.api", SSH),
    "envs/prod/main.tf": resource("aws_security_group.api"),
  };
  const stateOf = (name) => aState({ "aws_security_group.api": { id: `sg-${name}` } });

  it.each([
    ["envs/dev/old.json", "envs/prod/dev.json"],
    ["states/dev.tfstate", "states/network-prod.tfstate"],
  ])("are paired by their paths: %s and %s", async (dev, prod) => {
    const files = { ...code, [dev]: stateOf("dev"), [prod]: stateOf("prod") };

    expect(await found(files, estate(live("dev", ssh), live("prod")), { paths: ["envs", prod, dev] })).toEqual([]);
  });

  it("are not shared by all the folders below an include", async () => {
    const named = { ...code, "envs/dev/main.tf": group("api", SSH), "prod.tfstate": stateOf("prod") };
    const files = { ...named, "d.yaml": "version: 1\ninclude: { path: envs, state: prod.tfstate }" };

    expect(await found(files, estate(live("api", ssh), live("prod")), { paths: ["d.yaml"] })).toEqual([]);
  });

  it("are refused where the path does not tell", async () => {
    await expect(load({ ...code, "a.tfstate": stateOf("dev") }, { paths: ["envs", "a.tfstate"] })).rejects.toThrow(
      "a.tfstate: this state fits envs/dev and envs/prod alike",
    );
  });
});

it("lets no state bless a rule, even after the resource was renamed", async () => {
  const refreshed = { protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: ["10.0.0.0/8"] };
  const state = aState({ "aws_security_group.old": { id: "sg-api", name: "api", ingress: [refreshed] } });
  const files = { "infra/main.tf": group("api"), "a.tfstate": state };

  expect(await found(files, estate(live("api", ssh)), { paths: ["infra", "a.tfstate"] })).toEqual([
    "drift-added api: TCP 22 from 10.0.0.0/8",
  ]);
});
