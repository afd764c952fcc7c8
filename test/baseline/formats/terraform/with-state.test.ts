// Whatever source leaves unknown, it finds with its state all that the state finds alone.
import { describe, expect, it } from "vitest";
import { allow } from "../../../support/aws.ts";
import { aState, block, data, estate, found, group, ingress, live, resource, tcp } from "./code.ts";

const [OFFICE, OTHER, ALL] = ["192.0.2.0/24", "10.0.0.0/8", "0.0.0.0/0"];
const from = (source) => `cidr_blocks = [${source}]`;
const separate = (...lines) => resource("aws_security_group_rule.ssh", 'type = "ingress"', tcp(22), ...lines);
const OWN = "security_group_id = aws_security_group.api.id";
const dynamic = (each, source) =>
  block('dynamic "ingress"', `for_each = ${each}`, block("content", tcp(22), from(source)));

const SOURCES = {
  "an unknown source": group("api", ingress(22, from("var.p"))),
  "an unknown /24": group("api", ingress(22, from(`"\${var.p}/24"`))),
  "an unknown port": group("api", ingress("var.p", from(`"${OFFICE}"`))),
  "an unknown choice": group("api", ingress(22, from(`var.p ? "${OFFICE}" : "${OTHER}"`))),
  "a conditional block": group("api", dynamic("var.p ? [1] : []", `"${OFFICE}"`)),
  "unknown blocks": group("api", dynamic("var.p", "ingress.value")),
  "a conditional rule": group("api") + separate(OWN, "count = var.p ? 1 : 0", from(`"${OFFICE}"`)),
  "a rule of an unknown group": group("api") + separate("security_group_id = lower(var.p)", from(`"${OFFICE}"`)),
};

function files(source, recorded) {
  const rules = recorded.map((cidr) => ({ protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: [cidr] }));
  const state = aState({ "aws_security_group.api": { id: "sg-api", name: "api", ingress: rules, egress: [] } });
  return { "main.tf": `variable "p" {}\n${source}`, "terraform.tfstate": state };
}

const certain = (findings) => findings.filter((each) => !each.startsWith("reference-unresolved"));

describe.each(Object.entries(SOURCES))("%s", (_, source) => {
  it.each([[[]], [[OFFICE]]])("gives the drift of a state with %j", async (recorded) => {
    for (const sources of [[], [OFFICE], [OTHER], [OFFICE, ALL]]) {
      const cloud = estate(live("api", sources.length > 0 ? allow("tcp/22", ...sources) : []));
      const alone = await found(files(source, recorded), cloud, { paths: ["terraform.tfstate"] });
      expect(certain(await found(files(source, recorded), cloud)), sources.join()).toEqual(alone);
    }
  });

  it("gives the exposure of its state under lint", async () => {
    expect(await found(files(source, [ALL]))).toContain(`internet-exposure api: TCP 22 from ${ALL}`);
  });
});

it("calls an open rule that only the state has an exposure, and still drift", async () => {
  const code = files(group("api", ingress(22, from(`"${OFFICE}"`))), [OFFICE, OTHER, ALL]);
  expect(await found(code)).toEqual([`internet-exposure api: TCP 22 from ${ALL}`]);
  expect(await found(code, estate(live("api", allow("tcp/22", OFFICE, OTHER))))).toEqual([
    `drift-added api: TCP 22 from ${OTHER}`,
  ]);
});

it("still lints an open conditional rule that was never applied", async () => {
  const code = files(group("api", dynamic("var.p ? [1] : []", `"${ALL}"`)), []);
  expect(await found(code)).toEqual([`internet-exposure api: TCP 22 from ${ALL}`]);
});

it.each([
  ["a prefix list", "prefix_list_ids = [data.aws_ec2_managed_prefix_list.new.id]"],
  ["a gateway", from(`"\${aws_nat_gateway.new.public_ip}/32"`)],
])("lets %s that was never applied explain nothing", async (_, peer) => {
  const around = data("aws_ec2_managed_prefix_list.new", 'name = "new"') + resource("aws_nat_gateway.new");
  const cloud = estate(live("api", allow("tcp/22", "52.1.2.3/32")));
  expect(await found(files(around + group("api", ingress(22, peer)), []), cloud)).toEqual([
    "drift-added api: TCP 22 from 52.1.2.3",
    "reference-unresolved api",
  ]);
});

it("compares a group of an unknown count by its state", async () => {
  const code = files(group("api", "count = var.p", ingress(22, from("var.p"))), [OFFICE]);
  Object.assign(code["terraform.tfstate"].resources[0].instances[0], { index_key: 0 });
  expect(await found(code, estate(live("api", allow("tcp/22", OFFICE, OTHER))))).toContain(
    `drift-added api: TCP 22 from ${OTHER}`,
  );
});
