// Code, estates and wording that several tests of `preview` share.
import { loadBaseline } from "../../shared/baseline/load.ts";
import { partPhrases } from "../../shared/model/describe/phrases.ts";
import { preview } from "../../shared/preview/preview.ts";
import { allow } from "../support/aws.ts";
import { memoryFiles } from "../support/memory.ts";
import { NOW } from "../support/scan.ts";
import { aVpc } from "../support/vpc.ts";

export const [ANY, VPC, HAND] = ["0.0.0.0/0", "10.0.0.0/16", "198.51.100.7/32"];
const OUT = `egress {\nprotocol = "-1"\nfrom_port = 0\nto_port = 0\ncidr_blocks = ["${ANY}"]\n}`;
const tcp = (port, peer) =>
  `protocol = "tcp"\nfrom_port = ${port}\nto_port = ${port}\n${peer.includes("=") ? peer : `cidr_blocks = ["${peer}"]`}`;
export const inline = (port, peer, block = "ingress") => `${block} {\n${tcp(port, peer)}\n}`;
export const bare = (name, ...body) =>
  `resource "aws_security_group" "${name}" {\nname = "${name}"\n${body.join("\n")}\n}\n`;
export const group = (name, ...body) => bare(name, ...body, OUT);
export const standalone = (port, peer) =>
  `resource "aws_security_group_rule" "p${port}" {\ntype = "ingress"\nsecurity_group_id = aws_security_group.db.id\n${tcp(port, peer)}\n}\n`;
export const tf = (...blocks) => ({ "main.tf": blocks.join("\n") });

export const estate = (rules, { groups = {}, hosts = [], ...more } = {}) =>
  aVpc({
    groups: { db: rules, app: [], ...groups },
    hosts: [{ name: "db" }, { name: "app", address: "10.0.1.20" }, ...hosts],
    ...more,
  });
export const LIVE = estate([allow("tcp/5432", VPC), allow("tcp/22", HAND)]);

export const load = (files) => loadBaseline(["main.tf" in files ? "." : Object.keys(files)[0]], memoryFiles(files));
export const describeChange = ({ action, resource, gained, lost, removesManualRules, direction }) =>
  [
    action,
    resource.name,
    ...partPhrases(gained, direction).map((text) => `+${text}`),
    ...partPhrases(lost, direction).map((text) => `-${text}`),
    ...removesManualRules.map(({ text }) => `manual ${text}`),
  ].join(" ");

/** Each is `[address, attributes]`. */
export function state(...rows) {
  const resources = rows.map(([address, attributes]) => {
    const [type, name] = address.split(".");
    return { mode: "managed", type, name, instances: [{ attributes }] };
  });
  return { "terraform.tfstate": { version: 4, terraform_version: "1.9.0", lineage: "a", resources } };
}

const previewOf = async ({ live = LIVE, code, base }) =>
  preview({ snapshots: [live], baseline: await load(code), base: base && (await load(base)), now: NOW });

export const changesOf = async (given) => (await previewOf(given)).changes.map(describeChange).sort();
export const notPreviewedOf = async (given) => (await previewOf(given)).notPreviewed.map(({ id }) => id);

/** The arguments of an NSG's rule that admits HAND. */
export const nsgRule = (priority, port, name = `rule-${priority}`) => ({
  name,
  priority,
  direction: "Inbound",
  access: "Allow",
  protocol: "Tcp",
  source_port_range: "*",
  source_address_prefix: HAND,
  destination_address_prefix: "*",
  destination_port_range: String(port),
});
export const hcl = (fields) =>
  Object.entries(fields)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");
